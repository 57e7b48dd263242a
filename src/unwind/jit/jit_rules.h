/*
 * The rules of JIT code in running processes: from the unwind records of a jitdump, and from the
 * code of a trampoline. Zero-initialise the state, which owns the files that it opens.
 */
#pragma once

#include <sprof/base/hash.h>
#include <sprof/task/task.h>
#include <sprof/unwind/machine.h>

/* Each holds a descriptor. Beyond this many, the one that was used longest ago is dropped. */
#define JIT_DUMP_LIMIT 32

struct jit_rules {
	struct jit_dump {
		s32 pid;
		u64 address; /* where the process maps it, ... */
		u64 serial; /* ... as this object, which tells it from a successor with its pid */
		u64 last_use;
		struct dump_rules *rules;
		bool is_known_needed;
	} dumps[JIT_DUMP_LIMIT];
	u32 dump_count;
	struct u64_map code; /* eight bytes, by a hash of their address and object */
};

/* The sample whose frames are asked about. */
struct jit_moment {
	const struct address_space *space;
	const struct record_origin *origin;
};

void jit_rules_deinit(struct jit_rules *jit);

/* Opens the file of @mapping if it is a jitdump. */
void jit_rules_note_mapping(struct jit_rules *jit, const struct mapping *mapping,
			    const struct record_origin *origin);
/* True once for a process, when it has described code that keeps no frame pointer. */
bool jit_rules_become_needed(struct jit_rules *jit, struct jit_moment moment);
/* The rule of @frame, which lies in the JIT code @object. It may be RULE_NONE. */
struct unwind_rule jit_rules_find(struct jit_rules *jit, struct jit_moment moment,
				  const struct object *object, const struct step_machine *machine,
				  const struct step_frame *frame);
