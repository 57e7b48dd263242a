/* CPython's part of the walk: sprof/runtime/python.h, in pieces that the verifier takes alone. */
#pragma once

#include "support.h"

/* The state that each thread had at its last sample, by its id. A wrong one only costs a search. */
#define PYTHON_GUESSES 4096
u64 python_guesses[PYTHON_GUESSES];
/* Where each process has Python's code, by its id. Whoever uses one checks it. */
u64 python_homes[PYTHON_GUESSES];

RUNTIME_INLINE bool python_read(struct python_walk *walk UNUSED, void *to, u32 size, u64 address)
{
	/* A fault is slow. */
	return address >= settings.page_size && runtime_read(to, size, address);
}

INLINE const struct runtime_description *python_description(struct walk *walk)
{
	return &runtime_context(walk, RUNTIME_PYTHON)->description;
}

INLINE const struct python_layout *python_layout(struct walk *walk)
{
	return RUNTIME_DATA(const struct python_layout, python_description(walk));
}

VERIFIED_ALONE int python_seek_step(struct walk *walk)
{
	return RUNTIME_IS_ON(walk) && python_seek(&walk->runtimes.python, python_layout(walk));
}

VERIFIED_ALONE int python_attach_code(struct walk *walk)
{
	const struct python_code *code;
	u64 line_table, size;

	if (!RUNTIME_IS_ON(walk))
		return false;
	code = &walk->runtimes.python.code;
	if (!attachment_begin(walk, code->identity))
		return true;
	line_table = python_line_table(&walk->runtimes.python, python_layout(walk), &size);
	attachment_add(walk, code->name.address, code->name.size, code->name.width);
	attachment_add(walk, code->file.address, code->file.size, code->file.width);
	attachment_add(walk, line_table, size, code->first_line);
	return attachment_end(walk, code->identity);
}

/* Returns false at the end of the group, or of the chain. */
VERIFIED_ALONE int python_add_frame(struct walk *walk)
{
	enum python_capture capture;

	if (!RUNTIME_IS_ON(walk))
		return false;
	capture = python_capture(&walk->runtimes.python, python_layout(walk),
				 python_description(walk)->bias, &walk->runtimes.frame);
	if (capture != PYTHON_CAPTURED)
		return capture == PYTHON_SKIPPED;
	if (walk->runtimes.frame.type == PYTHON_FRAME_IDENTIFIED)
		python_attach_code(walk);
	return runtime_add_frame(walk);
}

RUNTIME_LOOP(python_seek_loop, python_seek_step)
RUNTIME_LOOP(python_frame_loop, python_add_frame)

INLINE u64 *python_guess(void)
{
	return &python_guesses[bpf_get_current_pid_tgid() % PYTHON_GUESSES];
}

INLINE u64 *python_home(void)
{
	return &python_homes[(bpf_get_current_pid_tgid() >> 32) % PYTHON_GUESSES];
}

VERIFIED_ALONE int python_begin_walk(struct walk *walk)
{
	u64 ids = bpf_get_current_pid_tgid();
	struct python_walk *python;

	if (!RUNTIME_IS_ON(walk))
		return false;
	python = &walk->runtimes.python;
	python->phase = PYTHON_DONE;
	if (*python_home() != current_mapping(walk)->mapping.start)
		*python_home() = current_mapping(walk)->mapping.start;
	if (!mapping_find(&walk->search, walk->frame.sp, 0, &walk->runtimes.stack))
		return false;
	python->stack_start = walk->frame.sp;
	python->stack_end = walk->runtimes.stack.end;
	python->is_any_thread = (u32)ids == ids >> 32;
	python_begin(python, python_layout(walk), python_description(walk)->bias, *python_guess());
	return true;
}

VERIFIED_ALONE int python_visit(struct walk *walk)
{
	struct python_walk *python;
	u64 cfa;

	if (!RUNTIME_IS_ON(walk))
		return VISIT_KEEP;
	python = &walk->runtimes.python;
	if (runtime_context(walk, RUNTIME_PYTHON)->is_new)
		python_begin_walk(walk);
	runtime_context(walk, RUNTIME_PYTHON)->is_new = false;
	if (python->phase < PYTHON_READY) {
		bpf_loop(PYTHON_STEP_LIMIT, python_seek_loop, &walk, 0);
		if (python->phase != PYTHON_READY)
			python->phase = PYTHON_DONE;
		else if (!python->is_guess)
			*python_guess() = python->thread;
	}
	if (python->phase != PYTHON_READY ||
	    (walk->rule.kind != RULE_FROM_SP && walk->rule.kind != RULE_FROM_FP) ||
	    !step_find_cfa(&walk->stack, &walk->frame, &walk->rule, &cfa) ||
	    !python_enter_group(python, walk->frame.sp, cfa))
		return VISIT_KEEP;
	bpf_loop(USER_CHAIN_LIMIT, python_frame_loop, &walk, 0);
	python_leave_group(python, python_layout(walk));
	return runtime_chain_is_full(walk) ? VISIT_DEAD_END : VISIT_KEEP;
}
