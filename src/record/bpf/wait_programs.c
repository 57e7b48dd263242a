/* The walker's programs that follow threads off the CPU. */
#include "programs.h"

#include <sprof/base/file.h>
#include <sprof/object/kallsyms.h>

#include <errno.h>

/* A message for every possible thread. */
#define SLEEPERS_SIZE_LIMIT ((size_t)PID_LIMIT * sizeof(struct sleeper_message))

/* On x86 the section starts with the entries of exceptions, which a thread causes itself. */
#ifdef __x86_64__
#define FIRST_INTERRUPT_ENTRY "asm_common_interrupt"
#else
#define FIRST_INTERRUPT_ENTRY "__irqentry_text_start"
#endif

/* This only saves work. The reader knows the interrupts that it misses by their names. */
static void find_interrupt_entries(struct walker_state *state)
{
	struct kernel_range entries =
		kallsyms_running_range(FIRST_INTERRUPT_ENTRY, "__irqentry_text_end");

	if (!entries.start || entries.end < entries.start)
		return;
	state->interrupt_entries = entries.start;
	state->interrupt_entries_size = entries.end - entries.start;
}

struct error *bpf_walker_attach_waits(struct bpf_walker *walker)
{
	struct walker_bpf *programs = walker->programs;

	find_interrupt_entries(&programs->bss->state);
	TRY(bpf_walker_attach(programs->progs.list_sleepers, &programs->links.list_sleepers));
	TRY(bpf_walker_attach(programs->progs.sweep_waits, &programs->links.sweep_waits));
	TRY(bpf_walker_attach(programs->progs.on_waking, &programs->links.on_waking));
	TRY(bpf_walker_attach(programs->progs.on_wakeup, &programs->links.on_wakeup));
	return bpf_walker_attach(programs->progs.on_switch, &programs->links.on_switch);
}

/* Runs an iterator's program on every task, and gives what it wrote. */
static struct error *visit_tasks(const struct bpf_link *iterator, byte_vec *output)
{
	AUTO_CLOSE int fd = bpf_iter_create(bpf_link__fd(iterator));

	if (fd < 0)
		return error_errno(errno, "cannot go through the kernel's tasks");
	return file_read_fd(fd, "the kernel's tasks", SLEEPERS_SIZE_LIMIT, output);
}

struct error *bpf_walker_list_sleepers(struct bpf_walker *walker, sleeper_vec *sleepers)
{
	AUTO_VEC byte_vec output = { 0 };

	walker->programs->bss->state.waits_enabled = true;
	TRY(visit_tasks(walker->programs->links.list_sleepers, &output));
	sleepers->len = 0;
	vec_append(sleepers, output.data, output.len / sizeof(struct sleeper_message));
	return NULL;
}

struct error *bpf_walker_sweep_waits(struct bpf_walker *walker)
{
	AUTO_VEC byte_vec output = { 0 };

	return visit_tasks(walker->programs->links.sweep_waits, &output);
}
