/* What the parts of the module for HotSpot share. A struct java_process owns all that is in it. */
#pragma once

#include "structs.h"

#include <sprof/arch/instruction.h>
#include <sprof/runtime/java_vm.h>

struct java_file {
	struct runtime_file base;
	u64 exports[VM_EXPORTS];
};

/* What naming needs besides struct java_layout. A field that the version lacks is 0. */
struct java_name_layout {
	u16 symbol_length, symbol_body;
	u16 const_flags, const_words;
	u16 pool_source_index, class_source_index;
	u16 nmethod_pcs, nmethod_pcs_end, nmethod_scopes, nmethod_metadata;
	u16 nmethod_null_checks, nmethod_null_checks_end;
	u16 immutable_data, immutable_size, mutable_data, mutable_size, relocation_size;
	bool excludes_zero; /* no byte of a compressed number is 0 */
};

/* When something was at its address for certain. */
struct java_tenure {
	u64 since;
	u64 until;
};

/* What walks of copies have found; see copy.c. */
struct java_sightings {
	u64 counters; /* the address of the pointer to the VM's performance counters */
	u64 frees; /* changes whenever classes or code may have been freed */
	u64 quiet_since; /* when it was first seen to have its present value */
	u64 watched_at;
	bool has_sweeper; /* which frees code, and which no counter shows */
	byte_vec scratch;
	struct u64_map segments, starts; /* indices of blobs, by part of the code and by address */
	VEC(struct blob_sighting {
		struct java_blob blob;
		struct java_tenure tenure;
	}) blobs;
	struct u64_map addresses; /* indices of methods */
	VEC(struct method_sighting {
		struct java_method method;
		struct java_tenure tenure;
	}) methods;
};

/* Copies of what has been named, which outlast the originals; see names.c. */
struct java_names {
	struct u64_map methods; /* by identity */
	struct u64_map compiled; /* by compile id */
	size_t size;
	struct decoder *decoder;
};

struct java_process {
	struct runtime_process base;
	struct vm_structs structs;
	u32 attempts; /* at reading them */
	u32 interpreter_size; /* as the last attempt found it */
	struct java_name_layout layout;
	u64 uncommon_trap; /* the entry of that stub, once a call of it has been met */
	struct java_walk walk;
	struct step_memory *stack; /* of the walk in hand */
	struct java_sightings sightings;
	struct java_names names;
};

static inline struct java_process *java_process_of(struct java_walk *walk)
{
	return (struct java_process *)((char *)walk - offsetof(struct java_process, walk));
}

RUNTIME_INLINE bool java_read(struct java_walk *walk, u64 address, void *to, u32 size)
{
	return target_read(&java_process_of(walk)->base.memory, address, to, size);
}

/* Sets both layouts from the structs. Returns false if those lack a field. */
MUST_CHECK bool java_find_layout(struct java_process *process, u32 version);
/* Finds the heaps of code, and the places in them. Returns false if they are not all there. */
MUST_CHECK bool java_find_code(struct java_process *process);
/* The bytes of the interpreter that the VM has generated so far. */
u32 java_interpreter_size(struct java_process *process);

enum visit_result java_visit(struct runtime_process *base, const struct walk_visit *visit);
/* Looks whether anything has been freed since the last look. */
void java_watch_frees(struct java_process *process);
void java_sightings_deinit(struct java_sightings *sightings);

enum naming java_name(struct runtime_process *base, const struct runtime_frame *frame,
		      struct frame_namer *namer);
void java_names_deinit(struct java_names *names);
