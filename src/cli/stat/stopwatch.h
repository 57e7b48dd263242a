/* The time for which `stat` has been counting, and the CPU time that its target used meanwhile. */
#pragma once

#include <sprof/collect/counters.h>

/* Set @target, which is borrowed, and zero the rest. */
struct stopwatch {
	const struct target *target;
	bool reads_cpu_times; /* that is slow, so it is done only if an event asks for it */
	bool is_running;
	struct tool_times sum;
	struct tool_times latest; /* the readings that @sum is complete up to */
};

/* Brings @sum up to date, and then starts or stops the watch. */
void stopwatch_update(struct stopwatch *watch, bool is_running);
