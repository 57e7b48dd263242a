#include "stopwatch.h"

#include <sprof/base/clock.h>

/* A process that has ended has no times to read, so the readings can fall. */
static u64 growth(u64 now, u64 before)
{
	return now - MIN(now, before);
}

void stopwatch_update(struct stopwatch *watch, bool is_running)
{
	struct cpu_time cpu = watch->reads_cpu_times ? target_cpu_time(watch->target) :
						       (struct cpu_time){ 0 };
	struct tool_times now = { clock_now_ns(), cpu.total_ns - cpu.kernel_ns, cpu.kernel_ns };

	if (watch->is_running) {
		watch->sum.elapsed_ns += now.elapsed_ns - watch->latest.elapsed_ns;
		watch->sum.user_ns += growth(now.user_ns, watch->latest.user_ns);
		watch->sum.system_ns += growth(now.system_ns, watch->latest.system_ns);
	}
	/* Once the target has gone, what it used since the last reading is not known. */
	watch->sum.has_cpu_times = watch->reads_cpu_times && cpu.total_ns &&
				   cpu.total_ns >= watch->latest.user_ns + watch->latest.system_ns;
	watch->latest = now;
	watch->is_running = is_running;
}
