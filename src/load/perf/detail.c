/* Passes samples to the observer with their records, and the other records that it asks for. */
#include <sprof/task/sideband.h>

#include "ingester.h"

struct sample_detail *sample_detail_copy(const struct sample_detail *detail)
{
	size_t end_count = 2 * detail->branch_count;
	struct sample_detail *copy = (struct sample_detail *)NEW_ARRAY(
		u8, sizeof(*copy) + end_count * sizeof(location_id) + detail->record.size);
	location_id *ends = (location_id *)(copy + 1);

	*copy = *detail;
	if (end_count)
		copy->branch_ends = memcpy(ends, detail->branch_ends, end_count * sizeof(*ends));
	copy->record.data = memcpy(ends + end_count, detail->record.data, detail->record.size);
	return copy;
}

struct error *detail_add_sample(struct ingester *ingester, const struct perf_event_attr *attr,
				const struct sample *sample, const struct profile_sample *added)
{
	struct sample_detail detail = { *ingester->sample_record, *attr,
					.position = ingester->position };
	struct profile_sample detailed = *added;
	AUTO_VEC u32_vec ends = { 0 };

	if (ingester->options.locate_branches) {
		for (size_t i = 0; i < sample->branch_count; i++) {
			struct branch branch = sample_branch(sample, i);

			vec_push(&ends, branches_locate(ingester, sample, branch.from));
			vec_push(&ends, branches_locate(ingester, sample, branch.to));
		}
		detail.branch_ends = ends.data;
		detail.branch_count = sample->branch_count;
	}
	/* The record is only lent to us, so the sample cannot wait in the backlog. */
	detailed.detail = &detail;
	TRY(backlog_add(&ingester->backlog, &detailed, &ingester->locations));
	return backlog_flush(&ingester->backlog);
}

/* Makes @origin name the thread that @record is about, where that is not the one that made it. */
static void find_subject(const struct record *record, struct record_origin *origin)
{
	struct cursor body = record_body(record);

	switch (record->type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		origin->pid = (s32)cursor_u64(&body);
		origin->tid = (s32)cursor_u32(&body);
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_NAMESPACES:
		origin->pid = (s32)cursor_u32(&body);
		origin->tid = (s32)cursor_u32(&body);
		break;
	default:
		break;
	}
}

/* As in perf, the thread has the ids of the record's maker, and the name of its subject. */
static void place_record(struct ingester *ingester, const struct sample_detail *detail,
			 struct profile_sample *shown)
{
	struct profile_thread thread = { .source = ingester->builder.source };
	struct record_origin maker, subject;

	if (!record_decode_origin(&detail->record, &detail->attr, &maker))
		return;
	subject = maker;
	find_subject(&detail->record, &subject);
	if (detail->record.type != PERF_RECORD_SAMPLE && !detail->attr.sample_id_all) {
		maker = subject;
		maker.cpu = detail->attr.sample_type & PERF_SAMPLE_CPU ? 0 : NO_ID;
	}
	/* The kernel's own mappings belong to no process. */
	if (subject.pid == -1)
		subject.pid = subject.tid = 0;
	thread.pid = maker.pid;
	thread.tid = maker.tid;
	thread.comm =
		profile_intern(ingester->builder.profile,
			       task_table_find(ingester->tasks, subject.pid, subject.tid)->comm);
	shown->key.thread = profile_intern_thread(ingester->builder.profile, &thread);
	shown->key.cpu = maker.cpu;
	shown->time = maker.time;
}

struct error *detail_show_record(struct ingester *ingester, const struct record *record)
{
	struct sample_detail detail = { *record, .is_record = true,
					.position = ingester->position };
	struct profile_sample shown = { .key = { NO_ID, NO_ID, NO_ID, NO_ID }, .detail = &detail };
	u32 event = record->type < RECORD_FIRST_TOOL_TYPE ? ingester_event_of(ingester, record) :
							    NO_ID;

	TRY(backlog_flush(&ingester->backlog));
	if (event != NO_ID) {
		detail.attr = ingester->events.data[event].attr;
		shown.key.event = ingester->events.data[event].id;
		place_record(ingester, &detail, &shown);
	}
	return builder_show_sample(&ingester->builder, &shown);
}
