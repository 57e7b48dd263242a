#include "other_clock.h"

#include <sprof/event/own_record.h>

struct other_clock *other_clock_create(clockid_t clock, const struct record_stream *stream)
{
	struct other_clock *created = NEW(struct other_clock);

	clock_map_init(&created->map, clock);
	vec_append(&created->events, stream->events, stream->event_count);
	vec_for_each(event, &created->events)
		event->attr.clockid = clock;
	return created;
}

void other_clock_destroy(struct other_clock *clock)
{
	if (!clock)
		return;
	clock_map_deinit(&clock->map);
	vec_deinit(&clock->events);
	vec_deinit(&clock->encoded);
	free(clock);
}

static void convert_at(struct other_clock *clock, size_t offset)
{
	u64 time;

	if (offset + sizeof(time) > clock->encoded.len)
		return;
	memcpy(&time, clock->encoded.data + offset, sizeof(time));
	time = clock_map_convert(&clock->map, time);
	memcpy(clock->encoded.data + offset, &time, sizeof(time));
}

struct record other_clock_convert(struct other_clock *clock, const struct record *record)
{
	const size_t body = sizeof(struct perf_event_header);
	size_t origin = record->size - record_origin_size(&clock->events.data[0].attr);
	struct cursor wait = { 0 };
	bool is_wait = own_record_identify(record, &wait) == OWN_RECORD_WAIT;

	if (record->type >= RECORD_FIRST_TOOL_TYPE && !is_wait)
		return *record;
	clock->encoded.len = 0;
	vec_append(&clock->encoded, record->data, record->size);
	/* A wait's record begins with its time, and an origin with the pid and the tid. */
	convert_at(clock, is_wait ? record->size - wait.left : origin + 2 * sizeof(u32));
	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
		convert_at(clock, body + offsetof(struct task_record, time));
	else if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE)
		convert_at(clock, body + offsetof(struct throttle_record, time));
	return record_view(clock->encoded.data, clock->encoded.len);
}
