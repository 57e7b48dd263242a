/*
 * The fields that every event of a collector has, so that the id and the time
 * of any record can be found without knowing its event.
 */
#pragma once

#include <sprof/base/hash.h>
#include <sprof/event/record.h>

#include <time.h>

#define LAYOUT_FIELDS                                                                   \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_CPU)

/* How a sample begins. */
struct sample_head {
	struct perf_event_header header;
	u64 id;
	u64 ip;
	s32 pid;
	s32 tid;
	u64 time;
};

/* How any other record ends. */
struct record_tail {
	s32 pid;
	s32 tid;
	u64 time;
	u32 cpu;
	u32 reserved;
	u64 id;
};

/* No record is shorter, of either form. */
#define LAYOUT_MIN_SIZE sizeof(struct sample_head)
_Static_assert(LAYOUT_MIN_SIZE == sizeof(struct perf_event_header) + sizeof(struct record_tail),
	       "one check of the size serves both forms");

static inline void layout_apply(struct perf_event_attr *attr)
{
	attr->size = sizeof(*attr);
	attr->sample_type |= LAYOUT_FIELDS;
	attr->sample_type &= ~(u64)(PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID);
	attr->sample_id_all = 1;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
}

/* Where and when the record at @data was made. A sample's CPU is not filled in. */
static inline struct record_origin layout_origin(const u8 *data)
{
	struct sample_head head;
	struct record_tail tail;

	memcpy(&head, data, sizeof(head));
	if (head.header.type == PERF_RECORD_SAMPLE)
		return (struct record_origin){ head.time, head.id, head.pid, head.tid, NO_ID };
	memcpy(&tail, data + head.header.size - sizeof(tail), sizeof(tail));
	return (struct record_origin){ tail.time, tail.id, tail.pid, tail.tid, tail.cpu };
}

/* The events and channels that write to the rings. It must not change while they are drained. */
struct event_table {
	VEC(struct event_description) list;
	struct u64_map index_of_id;
};

static inline u32 event_table_find(const struct event_table *table, u64 id)
{
	const struct u64_map_slot *slot = u64_map_find(&table->index_of_id, id);

	return slot ? (u32)slot->value : NO_ID;
}

static inline void event_table_deinit(struct event_table *table)
{
	vec_for_each(event, &table->list) {
		free(event->name);
		vec_deinit(&event->ids);
	}
	vec_deinit(&table->list);
	u64_map_deinit(&table->index_of_id);
}
