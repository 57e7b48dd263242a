/*
 * What differs between versions of V8. Its exported v8dbg_ constants give the numbers of types, but
 * not all the offsets, so those are in a table with a row for each version.
 */
#pragma once

#include "runtime/runtime.h"

#include <sprof/runtime/node_frame.h>

RUNTIME_INLINE bool node_read(struct target_memory *memory, u64 address, void *to, u32 size)
{
	return target_read(memory, address, to, size);
}

struct node_thread {
	const struct registers *registers;
};

RUNTIME_INLINE u64 node_register(struct node_thread *thread, u32 number)
{
	return register_is_known(thread->registers, number) ? thread->registers->value[number] : 0;
}

/* A bytecode has three sizes, as its operands may be made wide or extra wide by a prefix. */
#define BYTECODE_SCALES 3

struct node_version {
	u8 node, v8_major, v8_minor;
	/* Offsets, as in struct node_layout. */
	u8 function_shared, shared_name, shared_script, shared_flags, scope_locals;
	u8 bytecode_positions, bytecode_start;
	u8 interpreter_data_bytecode;
	/* A Code object describes instructions, which follow a header that points back at it. */
	u8 header_size;
	u8 code_data; /* deoptimization data, or the bytecode of baseline code */
	u8 code_positions; /* source positions, or the bytecode offsets of baseline code */
	u8 code_header; /* 0 if the Code is itself the header */
	u8 code_flags, code_size;
	u8 safepoint_count; /* in their table */
	/* Indexes in deoptimization data. */
	u8 data_literals, data_number, data_shared, data_inlinings;
	u8 bytecode_count;
	bool scope_has_raw_flags; /* and not a small integer */
	bool positions_have_flags; /* below each code offset, in place of its sign */
	/* How many operands each opcode of a translation has, as digits. May be NULL. */
	const char *translation_operands;
};

struct node_file {
	struct runtime_file base;
	const struct node_version *version;
	u32 code_type, header_type, interpreter_data_type;
	u32 baseline_kind; /* those of Maglev and TurboFan follow it */
	bool has_bytecode_sizes;
	u8 bytecode_sizes[BYTECODE_SCALES * 256];
};

extern const struct node_version node_versions[];
extern const size_t node_version_count;

/* Sets the version of @file, and the offsets in its description. */
void node_describe_version(struct node_file *file, const struct node_version *version);
/* The inspect() of the runtime, for a struct node_file. */
MUST_CHECK struct error *node_inspect(struct runtime_file *file, struct elf_file *elf);
