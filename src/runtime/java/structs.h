/* HotSpot's description of its own structures, which it exports for debuggers. */
#pragma once

#include "runtime/runtime.h"

#include <sprof/base/hash.h>

/* The variables that say where the two tables are, and how their entries are laid out. */
enum vm_export {
	VM_FIELDS,
	VM_FIELD_STRIDE,
	VM_FIELD_TYPE,
	VM_FIELD_NAME,
	VM_FIELD_IS_STATIC,
	VM_FIELD_OFFSET,
	VM_FIELD_ADDRESS,
	VM_TYPES,
	VM_TYPE_STRIDE,
	VM_TYPE_NAME,
	VM_TYPE_SIZE,
	VM_EXPORTS,
};

/* Zero-initialise. */
struct vm_structs {
	struct u64_map values; /* by the hash of a name */
	VEC(struct vm_stub {
		u64 variable; /* holds the address of the stub's entry */
		char name[64];
	}) stubs;
	bool has_missed; /* vm_value() was asked for what is not there */
};

/* Gives the file's own address of each export. */
MUST_CHECK bool vm_find_exports(struct elf_file *elf, u64 addresses[VM_EXPORTS]);

/* Replaces @structs with what the process has. Its constructors may not have filled it in yet. */
void vm_structs_read(struct vm_structs *structs, struct target_memory *memory,
		     const u64 addresses[VM_EXPORTS], u64 bias);
void vm_structs_deinit(struct vm_structs *structs);

/* A name is "Type", for its size, or "Type::field", for its offset or, if static, its address. */
bool vm_has(const struct vm_structs *structs, const char *name);
/* The value of the first of @names, which "|" separates, that is there; otherwise 0. */
u64 vm_value(struct vm_structs *structs, const char *names);
