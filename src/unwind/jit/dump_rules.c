#include "dump_rules.h"

#include "unwind/cfi_rule.h"

#include <sprof/base/clock.h>
#include <sprof/base/file.h>
#include <sprof/object/frame_index.h>
#include <sprof/object/jitdump.h>

#include <sys/stat.h>

/* A long file is read over several samples, so that none of them waits for long. */
#define RECORDS_PER_ADVANCE 2048
/* Beyond these, a function's frames are ignored, and all rules are forgotten. */
#define FRAMES_SIZE_LIMIT MIB
#define SPAN_LIMIT (256 * KIB)
/* The frames count their addresses as if they followed the code, with this alignment. */
#define FRAMES_ALIGNMENT 8

struct dump_rules {
	const struct arch *arch;
	int fd;
	u64 offset; /* of the next record; 0 before the header */
	u64 time; /* of the last advance */
	bool use_times;
	bool is_behind;
	bool are_needed;
	byte_vec frames; /* the .eh_frame of the next load */
	span_vec spans; /* sorted and disjoint */
};

struct dump_rules *dump_rules_create(int fd, const struct arch *arch)
{
	struct dump_rules *rules = NEW(struct dump_rules);

	*rules = (struct dump_rules){ arch, fd, .use_times = true };
	return rules;
}

void dump_rules_destroy(struct dump_rules *rules)
{
	if (!rules)
		return;
	close(rules->fd);
	vec_deinit(&rules->frames);
	vec_deinit(&rules->spans);
	free(rules);
}

/* The record's data is an .eh_frame and then its header. */
static void read_frames(struct dump_rules *rules, struct jitdump_record *record)
{
	const u64 fields = 3 * sizeof(u64);
	u64 size = cursor_u64(&record->body), header_size = cursor_u64(&record->body);

	rules->frames.len = 0;
	if (record->body_size < fields || size > record->body_size - fields ||
	    header_size >= size || size > FRAMES_SIZE_LIMIT)
		return;
	size -= header_size;
	if (!file_read_at(rules->fd, vec_extend(&rules->frames, size), size,
			  record->body_offset + fields))
		rules->frames.len = 0;
}

static void add_function(struct dump_rules *rules, struct cfi_reader *reader, span_vec *spans)
{
	bool has_frame_pointer = false;

	while (cfi_reader_next(reader)) {
		struct unwind_rule rule = cfi_rule(reader);

		has_frame_pointer |= rule.kind == RULE_FROM_FP;
		if (rule.kind != RULE_COMPLEX)
			spans_add(spans, reader->start, reader->end, rule);
	}
	rules->are_needed |= !has_frame_pointer;
}

static void describe_code(struct dump_rules *rules, const struct jitdump_code *code,
			  span_vec *spans)
{
	const u64 address = code->start + ALIGN_UP(code->end - code->start, FRAMES_ALIGNMENT);
	const struct cfi_section section = { rules->frames.data, rules->frames.len, address, true,
					     rules->arch };
	AUTO(frame_index_destroy)
	struct frame_index *index = frame_index_from_section(&(struct frame_section){
		FRAME_EH, section.data, section.size, address, rules->arch->word_size });
	struct cfi_reader reader;
	struct frame_range range;

	cfi_reader_init(&reader, &section);
	for (size_t i = 0; i < frame_index_count(index); i++) {
		if (!frame_index_get(index, i, &range))
			continue;
		/* A sole FDE is that of the code, though CPython miscounts its address. */
		if (frame_index_count(index) == 1)
			range = (struct frame_range){ code->start, code->end, range.position };
		if (range.start >= (spans->len ? vec_last(spans).end : code->start) &&
		    range.end <= code->end &&
		    cfi_reader_open(&reader, range.position, range.start, range.end))
			add_function(rules, &reader, spans);
	}
}

/* Puts @added in place of all the spans that @code overlaps. */
static void replace_spans(span_vec *spans, const struct jitdump_code *code, const span_vec *added)
{
	size_t first = vec_rank(spans, end, code->start);
	size_t rest = vec_rank(spans, start, code->end - 1), rest_count = spans->len - rest;

	if (first == rest && !added->len)
		return;
	vec_reserve(spans, first + added->len + rest_count);
	memmove(spans->data + first + added->len, spans->data + rest,
		rest_count * sizeof(struct span));
	spans->len = first;
	vec_append(spans, added->data, added->len);
	spans->len += rest_count;
}

static void apply_record(struct dump_rules *rules, struct jitdump_record *record)
{
	AUTO_VEC span_vec added = { 0 };
	struct jitdump_code code;

	if (record->type == JITDUMP_UNWINDING)
		read_frames(rules, record);
	if (!jitdump_take_code(record, &code) || code.start >= code.end)
		return;
	if (record->type == JITDUMP_CODE_LOAD && rules->frames.len) {
		describe_code(rules, &code, &added);
		rules->frames.len = 0;
	}
	if (rules->spans.len > SPAN_LIMIT)
		rules->spans.len = 0;
	replace_spans(&rules->spans, &code, &added);
}

void dump_rules_advance(struct dump_rules *rules, u64 time)
{
	struct jitdump_record record;
	struct stat status;

	if (time == rules->time || fstat(rules->fd, &status) ||
	    (!rules->offset && !jitdump_read_header(rules->fd, &rules->offset, &rules->use_times)))
		return;
	rules->time = time;
	rules->is_behind = false;
	for (u32 count = 0; count < RECORDS_PER_ADVANCE; count++) {
		u64 next = rules->offset;

		if (!jitdump_read_record(rules->fd, (u64)status.st_size, &next, &record))
			return;
		/* A runtime on another clock gives times at which it cannot have written. */
		if (rules->use_times && record.time > time && record.time <= clock_now_ns())
			return;
		apply_record(rules, &record);
		rules->offset = next;
	}
	rules->is_behind = true;
}

bool dump_rules_find(const struct dump_rules *rules, u64 address, struct unwind_rule *rule)
{
	struct rule_query query = { address, UINT64_MAX };

	if (rules->is_behind || !spans_query(&rules->spans, &query))
		return false;
	*rule = query.rule;
	return true;
}

bool dump_rules_are_needed(const struct dump_rules *rules)
{
	return rules->are_needed;
}
