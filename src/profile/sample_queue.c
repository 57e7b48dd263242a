#include <sprof/base/heap.h>
#include <sprof/profile/sample_queue.h>

void sample_queue_deinit(struct sample_queue *queue)
{
	vec_for_each(queued, &queue->heap)
		free((void *)queued->sample.trace);
	vec_deinit(&queue->heap);
	free(TAKE(queue->last_trace));
}

void sample_queue_add(struct sample_queue *queue, const struct profile_sample *sample)
{
	struct queued_sample queued = { sample->time, queue->arrivals++, *sample };

	queued.sample.trace = sample->trace ? string_copy(sample->trace) : NULL;
	heap_push(&queue->heap, queued);
}

bool sample_queue_take(struct sample_queue *queue, u64 time, struct profile_sample *sample)
{
	if (!queue->heap.len || queue->heap.data[0].time > time)
		return false;
	*sample = queue->heap.data[0].sample;
	free(queue->last_trace);
	queue->last_trace = (char *)sample->trace;
	queue->heap.data[0] = queue->heap.data[--queue->heap.len];
	heap_sift_down(&queue->heap);
	return true;
}
