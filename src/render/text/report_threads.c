#include "report_threads.h"

#include <pthread.h>
#include <stdatomic.h>

/* A round ends once a thread holds this much text, which bounds memory. */
#define ROUND_BYTES (1 * MIB)

struct job {
	part_writer *write;
	size_t count;
	atomic_size_t next;
	atomic_bool round_is_over;
	struct part {
		const struct output *text;
		size_t start, end;
	} * parts;
};

struct worker {
	struct output text;
	struct job *job;
	void *context;
	pthread_t thread;
	bool has_thread;
};

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct job *job = worker->job;
	struct output text = worker->text; /* away from the other workers' cache lines */

	text.len = 0;
	while (!job->round_is_over) {
		size_t index = job->next++, start = text.len;

		if (index >= job->count)
			break;
		job->write(worker->context, index, &text);
		job->parts[index] = (struct part){ &worker->text, start, text.len };
		if (text.len >= ROUND_BYTES)
			job->round_is_over = true;
	}
	worker->text = text;
	return NULL;
}

/* The caller is the first worker, so the work gets done even if no thread can start. */
static void run_round(struct worker *workers, size_t count)
{
	workers->job->round_is_over = false;
	for (size_t i = 1; i < count; i++)
		workers[i].has_thread =
			!pthread_create(&workers[i].thread, NULL, work, &workers[i]);
	work(workers);
	for (size_t i = 1; i < count; i++)
		if (workers[i].has_thread)
			pthread_join(workers[i].thread, NULL);
}

static void write_with_threads(size_t count, part_writer *write, void *const *contexts,
			       size_t threads, struct output *out)
{
	AUTO_FREE struct part *parts = NEW_ARRAY(struct part, count);
	AUTO_FREE struct worker *workers = NEW_ARRAY(struct worker, threads);
	struct job job = { write, count, .parts = parts };

	for (size_t i = 0; i < threads; i++)
		workers[i] = (struct worker){ output_to_memory(), &job, contexts[i] };
	for (size_t done = 0; done < count && !out->errnum;) {
		run_round(workers, threads);
		for (size_t end = MIN(job.next, count); done < end; done++)
			output_bytes(out, parts[done].text->data + parts[done].start,
				     parts[done].end - parts[done].start);
	}
	for (size_t i = 0; i < threads; i++)
		output_deinit(&workers[i].text);
}

void report_write_in_order(size_t count, part_writer *write, void *const *contexts, size_t threads,
			   struct output *out)
{
	if (threads > 1) {
		write_with_threads(count, write, contexts, threads, out);
		return;
	}
	for (size_t i = 0; i < count && !out->errnum; i++)
		write(contexts[0], i, out);
}
