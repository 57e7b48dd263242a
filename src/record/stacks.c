#include "stacks.h"

/* Covers all but the deepest stacks, and the kernel copies only the part that is in use. */
#define DEFAULT_COPY_SIZE (32 * KIB)

struct stacks {
	struct stack_options options;
	struct task_table *tasks;
	struct unwinder *unwinder;
	struct stack_counts counts;
	u64_vec chain;
};

struct error *stacks_create(const struct stack_options *options,
			    struct object_table *objects UNUSED, struct task_table *tasks,
			    struct notes *notes UNUSED, struct stacks **created)
{
	struct unwinder *unwinder;
	struct stacks *stacks;

	if (options->mode == STACKS_BPF)
		return error_new("this build cannot walk stacks in BPF");
	TRY(unwinder_create(arch_host(), options->backend, &unwinder));
	stacks = NEW(struct stacks);
	*stacks = (struct stacks){ *options, tasks, unwinder };
	stacks->counts.mode = options->mode == STACKS_AUTO ? STACKS_DWARF : options->mode;
	*created = stacks;
	return NULL;
}

void stacks_destroy(struct stacks *stacks)
{
	if (!stacks)
		return;
	unwinder_destroy(stacks->unwinder);
	vec_deinit(&stacks->chain);
	free(stacks);
}

struct stack_needs stacks_needs(const struct stacks *stacks)
{
	struct stack_needs needs = { .callchain = stacks->counts.mode != STACKS_NONE,
				     .program_fd = -1 };

	if (stacks->counts.mode == STACKS_DWARF) {
		needs.exclude_user_callchain = true;
		needs.user_registers = arch_sample_registers(arch_host());
		needs.copy_size = stacks->options.copy_size ? stacks->options.copy_size :
							      DEFAULT_COPY_SIZE;
	}
	return needs;
}

struct error *stacks_attach(struct stacks *stacks UNUSED, struct collector *collector UNUSED,
			    const struct stack_targets *targets UNUSED)
{
	return NULL;
}

void stacks_note_mapping(struct stacks *stacks UNUSED, const struct mapping *mapping UNUSED)
{
}

bool stacks_finish_sample(struct stacks *stacks, u32 *event UNUSED, struct sample *sample)
{
	const struct task *task;

	if (stacks->counts.mode != STACKS_DWARF)
		return true;
	task = task_table_find(stacks->tasks, sample->origin.pid, sample->origin.tid);
	stacks->counts.from_copies++;
	stacks->counts.truncated +=
		!unwind_sample(stacks->unwinder, task->space, sample, &stacks->chain);
	sample->chain = stacks->chain.data;
	sample->chain_length = stacks->chain.len;
	return true;
}

struct stack_counts stacks_counts(const struct stacks *stacks)
{
	return stacks->counts;
}
