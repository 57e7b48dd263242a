#include "passed_records.h"

/* The thread and its count, which is all of a READ record when read_format is 0. */
#define COUNT_RECORD_SIZE (2 * sizeof(u32) + sizeof(u64))

void passed_records_describe(const struct passed_records *passed, struct perf_event_attr *attr,
			     bool is_first)
{
	attr->namespaces = is_first && passed->wanted.namespaces;
	attr->mmap_data = is_first && passed->wanted.data_mappings;
	if (!passed->wanted.user_registers || (attr->sample_type & PERF_SAMPLE_STACK_USER))
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER;
	attr->sample_regs_user = passed->wanted.user_registers;
}

static bool is_wanted(const struct sampling_extras *wanted, const struct record *record)
{
	switch (record->type) {
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return wanted->switches;
	case PERF_RECORD_MMAP2:
		return wanted->data_mappings && (record->misc & PERF_RECORD_MISC_MMAP_DATA);
	case PERF_RECORD_NAMESPACES:
	case PERF_RECORD_READ:
		return true;
	default:
		return false;
	}
}

bool passed_records_encode(const struct passed_records *passed, const struct collected *next,
			   const struct perf_event_attr *attr, u64 id, byte_vec *to)
{
	struct record_origin origin = next->sample.origin;
	struct cursor body = record_body(&next->record);
	size_t size = body.left - COLLECTED_ORIGIN_SIZE;
	u32 type = next->record.type;

	if (!is_wanted(&passed->wanted, &next->record))
		return false;
	/* A command may be sampled on whole CPUs, but its recording tells of no other task. */
	if (type == PERF_RECORD_SWITCH_CPU_WIDE && !passed->shows_other_tasks) {
		type = PERF_RECORD_SWITCH;
		size = 0;
	} else if (type == PERF_RECORD_READ) {
		size = MIN(size, COUNT_RECORD_SIZE);
	}
	origin.id = id;
	record_encode_other(to, attr, &origin, type, next->record.misc, body.at, size);
	return true;
}
