/* Decoding samples, and the identifying fields that other records share with them. */
#include <sprof/event/record.h>

#include "record_bits.h"

#define WORD sizeof(u64)
#define HEADER_SIZE sizeof(struct perf_event_header)

static size_t words_of(u64 flags)
{
	size_t words = 0;

	for (; flags; flags &= flags - 1)
		words++;
	return words;
}

/* Word @index of the body, counted from its end if @from_end, or 0 if there is none. */
static u64 word_at(const struct record *record, size_t index, bool from_end)
{
	u64 word = 0;

	if (HEADER_SIZE + (index + 1) * WORD <= record->size)
		memcpy(&word,
		       record->data + (from_end ? record->size - (index + 1) * WORD :
						  HEADER_SIZE + index * WORD),
		       WORD);
	return word;
}

u64 record_event_id(const struct record *record, const struct perf_event_attr *attr)
{
	bool trails = record->type != PERF_RECORD_SAMPLE;
	u64 type = attr->sample_type;
	u64 passed = trails ?
			     PERF_SAMPLE_CPU | PERF_SAMPLE_STREAM_ID :
			     PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;

	if (trails && !attr->sample_id_all)
		return 0;
	if (type & PERF_SAMPLE_IDENTIFIER)
		return word_at(record, 0, trails);
	return type & PERF_SAMPLE_ID ? word_at(record, words_of(type & passed), trails) : 0;
}

u64 record_time(const struct record *record, const struct perf_event_attr *attr)
{
	bool trails = record->type != PERF_RECORD_SAMPLE;
	u64 passed = PERF_SAMPLE_IDENTIFIER |
		     (trails ? PERF_SAMPLE_CPU | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_ID :
			       PERF_SAMPLE_IP | PERF_SAMPLE_TID);

	if (!(attr->sample_type & PERF_SAMPLE_TIME) || (trails && !attr->sample_id_all))
		return 0;
	return word_at(record, words_of(attr->sample_type & passed), trails);
}

static inline u64 word_if(struct cursor *in, u64 present)
{
	return present ? cursor_u64(in) : 0;
}

/* Reads the fields from the thread to the CPU. Only samples have an address among them. */
static inline void read_origin(struct cursor *in, u64 type, struct sample *sample)
{
	struct record_origin *origin = &sample->origin;

	if (type & PERF_SAMPLE_TID) {
		origin->pid = (s32)cursor_u32(in);
		origin->tid = (s32)cursor_u32(in);
	}
	origin->time = word_if(in, type & PERF_SAMPLE_TIME);
	sample->address = word_if(in, type & PERF_SAMPLE_ADDR);
	if (type & PERF_SAMPLE_ID)
		origin->id = cursor_u64(in);
	sample->stream_id = word_if(in, type & PERF_SAMPLE_STREAM_ID);
	if (type & PERF_SAMPLE_CPU)
		origin->cpu = (u32)cursor_u64(in);
}

static size_t time_words(u64 format)
{
	return words_of(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
}

static size_t counter_words(u64 format)
{
	return 1 + words_of(format & (PERF_FORMAT_ID | FORMAT_LOST));
}

static struct cursor read_counters(struct cursor *in, u64 format)
{
	struct cursor all = *in;
	u64 count = format & PERF_FORMAT_GROUP ? cursor_u64(in) : 1;

	cursor_array(in, time_words(format), WORD);
	cursor_array(in, count, counter_words(format) * WORD);
	all.left -= in->left;
	return all;
}

bool sample_counter(const struct sample *sample, const struct perf_event_attr *attr, size_t index,
		    struct sample_counter *counter)
{
	struct cursor in = sample->counters;
	u64 format = attr->read_format;

	if (!(format & PERF_FORMAT_ID))
		return false;
	if (format & PERF_FORMAT_GROUP) {
		cursor_array(&in, 1 + time_words(format) + index * counter_words(format), WORD);
		counter->value = cursor_u64(&in);
	} else {
		counter->value = cursor_u64(&in);
		cursor_array(&in, time_words(format), WORD);
		if (index)
			return false;
	}
	counter->id = cursor_u64(&in);
	return !in.failed;
}

static void read_branches(struct cursor *in, u64 branch_type, struct sample *sample)
{
	sample->branch_count = cursor_u64(in);
	word_if(in, branch_type & BRANCH_HW_INDEX);
	sample->branches = cursor_array(in, sample->branch_count, BRANCH_ENTRY_WORDS * WORD);
	if (branch_type & BRANCH_COUNTERS)
		cursor_array(in, sample->branch_count, WORD);
}

static const unaligned_u64 *read_registers(struct cursor *in, u64 mask, u64 *abi)
{
	*abi = cursor_u64(in);
	return *abi ? cursor_array(in, words_of(mask), WORD) : NULL;
}

static void read_stack(struct cursor *in, struct sample *sample)
{
	u64 size = cursor_u64(in), filled;

	if (!size)
		return;
	sample->stack = cursor_bytes(in, size);
	filled = cursor_u64(in);
	sample->stack_size = MIN(filled, size);
}

static bool read_cgroup(const struct perf_event_attr *attr, struct sample *sample)
{
	struct sample_extras extras;
	bool is_whole = sample_decode_extras(sample, attr, &extras);

	sample->cgroup = extras.cgroup;
	return is_whole;
}

static void clear_sample(struct sample *sample)
{
	static const struct sample empty = { .origin = { .pid = -1, .tid = -1, .cpu = NO_ID } };

	*sample = empty;
}

bool record_decode_sample(const struct record *record, const struct perf_event_attr *attr,
			  struct sample *sample)
{
	struct cursor in = record_body(record);
	u64 type = attr->sample_type;

	clear_sample(sample);
	sample->misc = record->misc;
	sample->origin.id = word_if(&in, type & PERF_SAMPLE_IDENTIFIER);
	sample->ip = word_if(&in, type & PERF_SAMPLE_IP);
	read_origin(&in, type, sample);
	if (type & PERF_SAMPLE_PERIOD)
		sample->period = cursor_u64(&in);
	else
		sample->period = attr->freq ? 1 : MAX(attr->sample_period, 1);
	if (type & PERF_SAMPLE_READ)
		sample->counters = read_counters(&in, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		sample->chain_length = cursor_u64(&in);
		sample->chain = cursor_array(&in, sample->chain_length, WORD);
	}
	if (type & PERF_SAMPLE_RAW) {
		sample->raw_size = cursor_u32(&in);
		sample->raw = cursor_bytes(&in, sample->raw_size);
	}
	if (type & PERF_SAMPLE_BRANCH_STACK)
		read_branches(&in, attr->branch_sample_type, sample);
	if (type & PERF_SAMPLE_REGS_USER) {
		sample->regs = read_registers(&in, attr->sample_regs_user, &sample->regs_abi);
		sample->regs_mask = sample->regs_abi ? attr->sample_regs_user : 0;
	}
	if (type & PERF_SAMPLE_STACK_USER)
		read_stack(&in, sample);
	sample->extras = in.at;
	sample->extras_size = in.left;
	if (type & PERF_SAMPLE_CGROUP)
		return !in.failed && read_cgroup(attr, sample);
	if (attr_has_cgroup_as_stream(attr))
		sample->cgroup = sample->stream_id;
	return !in.failed;
}

size_t record_origin_size(const struct perf_event_attr *attr)
{
	u64 fields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
		     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;

	return attr->sample_id_all ? words_of(attr->sample_type & fields) * WORD : 0;
}

bool record_decode_origin(const struct record *record, const struct perf_event_attr *attr,
			  struct record_origin *origin)
{
	struct cursor in = record_body(record);
	u64 type = attr->sample_type;
	struct sample sample;

	clear_sample(&sample);
	if (record->type == PERF_RECORD_SAMPLE) {
		sample.origin.id = word_if(&in, type & PERF_SAMPLE_IDENTIFIER);
		word_if(&in, type & PERF_SAMPLE_IP);
		read_origin(&in, type, &sample);
	} else if (attr->sample_id_all) {
		/* In a record that is too short this wraps around, and fails the cursor. */
		cursor_bytes(&in, in.left - record_origin_size(attr));
		read_origin(&in, type & ~(u64)PERF_SAMPLE_ADDR, &sample);
		if (type & PERF_SAMPLE_IDENTIFIER)
			sample.origin.id = cursor_u64(&in);
	}
	*origin = sample.origin;
	return !in.failed;
}
