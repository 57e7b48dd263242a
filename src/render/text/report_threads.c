#include "report_threads.h"

#include <sprof/base/work_queue.h>

#include <stdatomic.h>

/* A round ends once a thread holds this much text, which bounds memory. */
#define ROUND_BYTES (1 * MIB)

struct round {
	part_writer *write;
	size_t count;
	atomic_size_t next;
	atomic_bool is_over;
	struct part {
		const struct output *text;
		size_t start, end;
	} * parts;
};

struct worker {
	struct output text;
	struct round *round;
	void *context;
	struct job job;
};

static void work(void *argument)
{
	struct worker *worker = argument;
	struct round *round = worker->round;
	struct output text = worker->text; /* away from the other workers' cache lines */

	text.len = 0;
	while (!round->is_over) {
		size_t index = round->next++, start = text.len;

		if (index >= round->count)
			break;
		round->write(worker->context, index, &text);
		round->parts[index] = (struct part){ &worker->text, start, text.len };
		if (text.len >= ROUND_BYTES)
			round->is_over = true;
	}
	worker->text = text;
}

void report_write_in_order(size_t count, part_writer *write, void *const *contexts, size_t threads,
			   struct output *out)
{
	AUTO_FREE struct part *parts = NEW_ARRAY(struct part, threads > 1 ? count : 0);
	AUTO_FREE struct worker *workers = NEW_ARRAY(struct worker, threads);
	CLEANUP(work_queue_deinit) struct work_queue queue = { "sprof-report", threads - 1 };
	struct round round = { write, count, .parts = parts };

	if (threads == 1) {
		for (size_t i = 0; i < count && !out->errnum; i++)
			write(contexts[0], i, out);
		return;
	}
	for (size_t i = 0; i < threads; i++)
		workers[i] = (struct worker){
			output_to_memory(), &round, contexts[i], { work, &workers[i] }
		};
	for (size_t done = 0; done < count && !out->errnum; round.is_over = false) {
		for (size_t i = 0; i < threads; i++)
			work_queue_add(&queue, &workers[i].job);
		work_queue_wait_all(&queue);
		for (size_t end = MIN(round.next, count); done < end; done++)
			output_bytes(out, parts[done].text->data + parts[done].start,
				     parts[done].end - parts[done].start);
	}
	for (size_t i = 0; i < threads; i++)
		output_deinit(&workers[i].text);
}
