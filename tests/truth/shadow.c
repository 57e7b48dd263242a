#include "shadow.h"

#include <sprof/arch/arch.h>
#include <sprof/base/clock.h>

#include <err.h>

typedef VEC(struct resumption) resumption_vec;

static void push(struct shadow *shadow, struct resumption resumes, u64 function, bool is_signal)
{
	vec_push(&shadow->frames,
		 (struct shadow_frame){ resumes, function, shadow->top, is_signal });
	shadow->top = (u32)shadow->frames.len - 1;
}

static struct shadow_frame *top_frame(const struct shadow *shadow)
{
	return shadow->top == NO_ID ? NULL : &shadow->frames.data[shadow->top];
}

static int note_frame(Dwfl_Frame *frame, void *found)
{
	Dwarf_Addr pc, sp;

	if (!dwfl_frame_pc(frame, &pc, NULL) || dwfl_frame_reg(frame, arch_host()->sp, &sp))
		return DWARF_CB_ABORT;
	vec_push((resumption_vec *)found,
		 (struct resumption){ pc & arch_host_code_address_mask(), sp });
	return DWARF_CB_OK;
}

static void adopt_frames(struct shadow *shadow, const struct tracee *tracee)
{
	AUTO_VEC resumption_vec found = { 0 };
	Dwfl *modules = tracee_modules(tracee);

	if (dwfl_linux_proc_attach(modules, tracee->pid, true) ||
	    dwfl_getthread_frames(modules, tracee->pid, note_frame, &found))
		errx(STATUS_BROKEN, "elfutils cannot unwind the first step: %s", dwfl_errmsg(-1));
	dwfl_end(modules);
	for (size_t i = found.len; i-- > 1;)
		push(shadow, found.data[i], found.data[i - 1].pc, false);
}

/*
 * A return ends one frame, and a tail call or a switch none. The landing of an exception ends every
 * frame that the stack pointer has passed, and longjmp() brings back the stack of an earlier return.
 */
static void follow_leap(struct shadow *shadow, const struct tracee *tracee)
{
	const struct shadow_frame *top = top_frame(shadow);
	u64 place = hash_combine(hash_u64(tracee->pc), tracee->sp);
	const struct u64_map_slot *earlier = u64_map_find(&shadow->returns, place);

	if (!top || top->resumes.sp > tracee->sp)
		return;
	if (top->resumes.pc == tracee->pc) {
		shadow->top = top->parent;
		u64_map_insert(&shadow->returns, place)->value = shadow->top;
	} else if (top->resumes.sp == tracee->sp && arch_host()->link != arch_host()->pc) {
		/* With a link register, a tail call leaves the stack pointer just where it resumes. */
	} else if (earlier) {
		shadow->top = (u32)earlier->value;
	} else {
		for (; top && top->resumes.sp <= tracee->sp; top = top_frame(shadow))
			shadow->top = top->parent;
	}
}

static void follow_step(struct shadow *shadow, const struct tracee *tracee, enum step_kind kind)
{
	const struct shadow_frame *top = top_frame(shadow);

	if (kind == STEP_HANDLER)
		push(shadow, tracee_interrupted(tracee), tracee_caller(tracee).pc, true);
	if (kind == STEP_HANDLER || kind == STEP_CALL)
		push(shadow, tracee_caller(tracee), tracee->pc, false);
	else if (kind == STEP_LEAP)
		follow_leap(shadow, tracee);
	else if (kind == STEP_SYSCALL && top && top->was_interrupted &&
		 top->resumes.sp == tracee->sp)
		shadow->top = top->parent;
}

void shadow_follow(struct shadow *shadow, struct tracee *tracee, bool has_run, u64 limit)
{
	shadow->top = NO_ID;
	if (has_run)
		adopt_frames(shadow, tracee);
	while (shadow->steps.len < limit) {
		enum step_kind kind = tracee_step(tracee);

		if (kind == STEP_EXIT)
			break;
		follow_step(shadow, tracee, kind);
		vec_push(&shadow->steps,
			 (struct shadow_step){ clock_now_ns(), tracee->pc, shadow->top });
	}
}

void shadow_deinit(struct shadow *shadow)
{
	vec_deinit(&shadow->frames);
	vec_deinit(&shadow->steps);
	u64_map_deinit(&shadow->returns);
}

void shadow_stack(const struct shadow *shadow, const struct shadow_step *step, u64_vec *stack)
{
	stack->len = 0;
	vec_push(stack, step->pc);
	for (u32 frame = step->frame; frame != NO_ID; frame = shadow->frames.data[frame].parent)
		vec_push(stack, shadow->frames.data[frame].resumes.pc);
}
