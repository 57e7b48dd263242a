/*
 * The way from Go's system stack back to the goroutine that it works for, through the runtime's
 * g and m structures. Their pointers to each other are checked, so an unknown layout gives no frame.
 */
#pragma once

#include "kernel.h"

#include <sprof/arch/go_switch.h>
#include <sprof/arch/step.h>

/* The DWARF numbers of the registers in which Go code keeps its g. */
#define GO_G_REGISTER_X86 14
#define GO_G_REGISTER_ARM64 28
/* The word of m.curg. It is one later in the releases that have the field gobuf.ret. */
#define GO_M_CURG 23
/* How far below the saved top of the system stack these two put their stack pointers. */
#define GO_MORESTACK_DEPTH 16
#define GO_ASMCGOCALL_DEPTH 80
/* Where asmcgocall() saves the goroutine's depth and then the g: at 0 in newer releases. */
#define GO_OLD_CGO_SLOTS 40
#define ARM64_CALL_SIZE 4

/* The start of a g. */
struct go_g {
	u64 stack_low;
	u64 stack_high;
	u64 unused[4];
	u64 m;
	u64 sp; /* this and the rest are g.sched, where it resumes */
	u64 pc;
	u64 g_and_context[2];
	u64 link_and_fp[3]; /* after gobuf.ret, if there is one */
};

struct go_thread {
	u64 g_register;
	struct go_g system; /* m.g0 */
	struct go_g current; /* m.curg, or zeros */
	bool has_ret;
};

/* Gives 0 for an address that cannot be read. */
INLINE u64 go_word(u64 address)
{
	u64 word = 0;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

/* Leaves zeros in @g unless there is one at @address that runs on @m. */
INLINE bool go_read_g(struct go_g *g, u64 address, u64 m)
{
	if (address && !bpf_probe_read_user(g, sizeof(*g), (void *)address) && g->m == m)
		return true;
	*g = (struct go_g){ 0 };
	return false;
}

/* Returns the m of the g at @address, and reads its g0. Returns 0 if that is no g. */
INLINE u64 go_find_m(struct go_thread *thread, u64 address)
{
	u64 m = address ? go_word(address + __builtin_offsetof(struct go_g, m)) : 0;

	return m && go_read_g(&thread->system, go_word(m), m) ? m : 0;
}

/* On x86_64 most programs also keep their g in the last word of thread-local storage. */
INLINE u64 go_local_g(void)
{
	struct task_struct___x86 *task = (void *)bpf_get_current_task();

	if (!bpf_core_field_exists(task->thread.fsbase))
		return 0;
	return go_word(BPF_CORE_READ(task, thread.fsbase) - sizeof(u64));
}

/* In C code, the register may hold something else. */
INLINE bool go_read_thread(struct go_thread *thread)
{
	u64 m = go_find_m(thread, thread->g_register) ?: go_find_m(thread, go_local_g());

	if (!m)
		return false;
	thread->has_ret = !go_read_g(&thread->current, go_word(m + GO_M_CURG * sizeof(u64)), m);
	if (thread->has_ret)
		go_read_g(&thread->current, go_word(m + (GO_M_CURG + 1) * sizeof(u64)), m);
	return true;
}

/* Returns the stack pointer that asmcgocall() will go back to, by its @slots at @sp, or 0. */
INLINE u64 go_saved_by_cgo_call(struct go_g *g, u64 sp, u64 slots)
{
	u64 depth = go_word(sp + slots), address = go_word(sp + slots + sizeof(u64));

	/* Called on the system stack, it saves no g, and the stack pointer itself. */
	if (!address)
		return depth > sp && depth - sp <= GO_ASMCGOCALL_DEPTH ? depth : 0;
	/* A depth stays true when a call back into Go moves the stack. */
	if (bpf_probe_read_user(g, sizeof(*g), (void *)address) || !g->m ||
	    g->g_and_context[0] != address || depth > g->stack_high - g->stack_low)
		return 0;
	return g->stack_high - depth;
}

/* morestack() does not return. The function that called it resumes from the goroutine's g. */
INLINE void go_resume(const struct go_thread *thread, struct step_frame *frame, bool is_arm64)
{
	const u64 *saved = thread->current.link_and_fp;

	/* That function has no frame yet, so on arm64 it is as if stopped at its call. */
	*frame = (struct step_frame){
		.pc = thread->current.pc - (is_arm64 ? ARM64_CALL_SIZE : 0),
		.sp = thread->current.sp,
		.link = thread->has_ret ? saved[1] : saved[0],
		.fp = thread->has_ret ? saved[2] : saved[1],
		.is_exact = is_arm64,
		.has_link = is_arm64,
		.has_fp = true,
	};
}

/*
 * For a @frame whose @rule is that of a switch. Returns true if it has made @frame the caller's.
 * Otherwise it leaves both ready for an ordinary step.
 */
VERIFIED_ALONE int go_leave_system_stack(struct go_thread *thread, struct step_frame *frame,
					 struct unwind_rule *rule)
{
	const bool is_arm64 = settings.machine.link;
	u64 depth, saved;
	u8 function;
	bool is_known;

	if (!thread || !frame || !rule)
		return false;
	function = rule->flags & RULE_GO_SWITCH;
	is_known = go_read_thread(thread);
	if (is_known && frame->sp >= thread->current.stack_low &&
	    frame->sp < thread->current.stack_high)
		return false;
	if (function == GO_ASMCGOCALL && !frame->is_exact) {
		saved = go_saved_by_cgo_call(&thread->current, frame->sp, 0) ?:
				go_saved_by_cgo_call(&thread->current, frame->sp, GO_OLD_CGO_SLOTS);
		if (saved)
			frame->sp = saved;
		else
			go_switch_fall_back(rule, is_arm64);
		return false;
	}
	depth = function == GO_ASMCGOCALL ? GO_ASMCGOCALL_DEPTH :
		function == GO_MORESTACK  ? GO_MORESTACK_DEPTH :
					    0;
	if (!is_known || thread->system.sp - frame->sp > depth) {
		/* Called on the system stack, systemstack() only jumps to its function. */
		if (!is_known || function != GO_SYSTEMSTACK || !frame->is_exact)
			go_switch_fall_back(rule, is_arm64);
	} else if (!thread->current.sp) {
		/* The goroutine was preempted, and the scheduler has let go of it. */
		*rule = function == GO_MORESTACK ? (struct unwind_rule){ RULE_OUTERMOST } :
						   RULE_OF_DEAD_END;
	} else if (function == GO_MORESTACK) {
		go_resume(thread, frame, is_arm64);
		return true;
	} else {
		frame->sp = thread->current.sp;
	}
	return false;
}
