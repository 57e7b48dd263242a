/*
 * The hook by which a language runtime takes part in the walk of a stack copy, and the sampled
 * thread as the walk sees it. bpf/runtimes/visit.h is its counterpart in the kernel.
 */
#pragma once

#include <sprof/arch/visit_result.h>
#include <sprof/task/frames.h>
#include <sprof/unwind/machine.h>

/* One native frame, before it is added to the chain. */
struct walk_visit {
	const struct arch *arch;
	const struct step_machine *machine;
	const struct registers *registers; /* as sampled, by their DWARF numbers */
	struct step_memory *stack; /* for step_read_stack() */
	const struct mapping *mapping;
	const struct unwind_rule *rule;
	struct step_frame *frame;
	u64_vec *chain;
	bool is_leaf; /* a walk may come back to its leaf, and start again */
};

struct walk_hook {
	enum visit_result (*visit)(void *context, const struct walk_visit *visit);
	void *context;
};
