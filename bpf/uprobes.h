/* A return probe replaces a return address by that of a trampoline. The kernel keeps the true one. */
#pragma once

#include "kernel.h"

#include <sprof/arch/step.h>

/* The kernel's limit on the probed calls that a thread is in. */
#define PROBED_CALL_LIMIT 64

struct probed_calls {
	u64 trampoline; /* at the start of a page that the kernel maps; 0 if there is none */
	u64 innermost; /* a struct return_instance */
};

INLINE void probed_calls_begin(struct probed_calls *calls, struct task_struct *task)
{
	calls->trampoline = 0;
	if (!bpf_core_field_exists(task->utask) || !task->utask)
		return;
	calls->trampoline = BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr);
	calls->innermost = (u64)BPF_CORE_READ(task, utask, return_instances);
}

INLINE bool probed_calls_hold(const struct probed_calls *calls, u64 pc)
{
	return calls->trampoline && pc - calls->trampoline < settings.page_size;
}

/* Gives its true address to a @frame in the trampoline's page. Fails if a probe is running there. */
VERIFIED_ALONE int probed_calls_restore(const struct probed_calls *calls, struct step_frame *frame)
{
	struct return_instance *call;
	u64 sp_at_entry;

	if (!bpf_core_type_exists(struct return_instance) || !calls || !frame || frame->is_exact)
		return false;
	call = (struct return_instance *)calls->innermost;
	sp_at_entry = frame->sp - (settings.machine.link ? 0 : sizeof(u64));
	for (int i = 0; i < PROBED_CALL_LIMIT && call; i++) {
		if (BPF_CORE_READ(call, stack) == sp_at_entry) {
			frame->pc = BPF_CORE_READ(call, orig_ret_vaddr);
			return true;
		}
		call = BPF_CORE_READ(call, next);
	}
	return false;
}
