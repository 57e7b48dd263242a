/*
 * Counts the samples that the kernel dropped without running on_sample(). It does so, and keeps
 * no count, when a sample interrupts the program of a kprobe, a tracepoint or another event, or
 * a system call on a map.
 *
 * For throttling, the kernel numbers an event's interrupts within each tick, so a gap in the
 * numbers is a dropped sample. Those at the end of a tick leave no gap: the count is never too
 * high, and is zero at rates below that of the tick.
 */
#pragma once

#include "kernel.h"

#define WATCHED_EVENTS 4
#define THROTTLED_INTERRUPTS (~0ULL)

struct skips {
	struct last_run {
		u64 event; /* its address, or 0 */
		u64 tick;
		u64 interrupt;
	} last[WATCHED_EVENTS];
	u32 unreported;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct skips);
} skips_of_cpu SEC(".maps");

INLINE struct skips *skips_get(void)
{
	u32 key = 0;

	return bpf_map_lookup_elem(&skips_of_cpu, &key);
}

/* Call on a sample of another task: only gaps between two of the target's samples count. */
INLINE void skips_forget(struct skips *skips)
{
	for (u32 i = 0; i < WATCHED_EVENTS; i++)
		skips->last[i].event = 0;
}

/* Adds the gap before this sample of @event. The events of one CPU have consecutive ids. */
INLINE void skips_count(struct skips *skips, struct perf_event *event, u64 id)
{
	struct last_run *last = &skips->last[id % WATCHED_EVENTS];
	struct last_run now = { (u64)event, BPF_CORE_READ(event, hw.interrupts_seq),
				BPF_CORE_READ(event, hw.interrupts) };
	u64 before = now.tick == last->tick ? last->interrupt : 0;

	/* After a longer pause, the program may have been detached for part of this tick. */
	if (now.event == last->event && now.tick - last->tick <= 1 && now.interrupt > before &&
	    now.interrupt != THROTTLED_INTERRUPTS)
		skips->unreported += now.interrupt - before - 1;
	*last = now;
}
