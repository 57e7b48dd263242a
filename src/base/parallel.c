#include <sprof/base/parallel.h>
#include <sprof/base/work_queue.h>

#include <sched.h>

struct slice_job {
	struct job job;
	struct slice slice;
	void (*run)(void *context, struct slice slice);
	void *context;
};

size_t parallel_slice_count(size_t count, size_t least)
{
	size_t most = MIN(count / least, MOST_SLICES);
	cpu_set_t cpus;

	if (most < 2)
		return 1;
	/* The call fails only where there are more CPUs than the set holds. */
	return sched_getaffinity(0, sizeof(cpus), &cpus) ? most :
							   MIN(most, (size_t)CPU_COUNT(&cpus));
}

static void run_slice(void *argument)
{
	const struct slice_job *job = argument;

	job->run(job->context, job->slice);
}

void parallel_run(size_t count, size_t slices, void (*run)(void *context, struct slice slice),
		  void *context)
{
	CLEANUP(work_queue_deinit) struct work_queue queue = { "sprof-slices", slices - 1 };
	struct slice_job jobs[MOST_SLICES];

	for (size_t i = 1; i < slices; i++) {
		jobs[i] = (struct slice_job){ { run_slice, &jobs[i] },
					      { i, count * i / slices, count * (i + 1) / slices },
					      run,
					      context };
		work_queue_add(&queue, &jobs[i].job);
	}
	run(context, (struct slice){ 0, 0, count / slices });
	work_queue_wait_all(&queue);
}
