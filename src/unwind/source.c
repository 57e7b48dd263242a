#include "source.h"

#include "cfi_rule.h"
#include "go_table.h"
#include "stubs.h"

/*
 * V8's builtins are megabytes without an FDE, which would take seconds to analyse. They keep frame
 * pointers, and runtime/node_frame.h knows their leaves. No other gap in its file is this large.
 */
#define V8_BUILTINS_LEAST_SIZE (512 * KIB)
#define V8_SYMBOL "v8dbg_SmiTag"

struct rule_source {
	struct object *object;
	const struct arch *arch;
	elf_segment_vec segments;
	span_vec stubs;
	struct span entry_point;
	struct go_table *go;
	struct frames *eh_frame;
	struct frames *debug_frame;
	bool tried_debug_file;
	bool holds_v8;
	struct code *code;
};

static bool load(struct rule_source *source, struct elf_file *file)
{
	const elf_segment_vec *segments = elf_file_segments(file);
	u64 address;

	source->arch = arch_by_elf_machine(elf_file_machine(file));
	if (!source->arch || source->arch->word_size != elf_file_word_size(file))
		return false;
	vec_append(&source->segments, segments->data, segments->len);
	stubs_describe(file, source->arch, source->object->key.kind == OBJECT_VDSO, &source->stubs);
	source->entry_point = stubs_entry_point(file);
	source->code = code_create(source->object, file, source->arch, source->entry_point.start);
	source->holds_v8 = elf_file_find_export(file, V8_SYMBOL, &address);
	source->go = go_table_create(file, source->arch);
	source->eh_frame = frames_create(file, FRAME_EH, source->arch);
	source->tried_debug_file = source->go;
	if (!source->go)
		source->debug_frame = frames_create(file, FRAME_DEBUG, source->arch);
	return elf_file_release(file);
}

struct rule_source *rule_source_create(struct object *object)
{
	AUTO(elf_file_close) struct elf_file *file = NULL;
	AUTO(error_destroy) struct error *error = elf_file_open(object, &file);
	AUTO(rule_source_destroy) struct rule_source *source = NEW(struct rule_source);

	source->object = object;
	return !error && load(source, file) ? TAKE(source) : NULL;
}

void rule_source_destroy(struct rule_source *source)
{
	if (!source)
		return;
	vec_deinit(&source->segments);
	vec_deinit(&source->stubs);
	code_destroy(source->code);
	go_table_destroy(source->go);
	frames_destroy(source->eh_frame);
	frames_destroy(source->debug_frame);
	free(source);
}

const struct arch *rule_source_arch(const struct rule_source *source)
{
	return source->arch;
}

const elf_segment_vec *rule_source_segments(const struct rule_source *source)
{
	return &source->segments;
}

struct code *rule_source_code(const struct rule_source *source)
{
	return source->code;
}

static size_t frames_size(const struct frames *frames)
{
	const struct frame_index *index = frames ? frames_index(frames) : NULL;

	return index ? frame_index_section(index)->size + frame_index_count(index) * sizeof(u64) :
		       0;
}

size_t rule_source_size(const struct rule_source *source)
{
	return sizeof(struct cfi_reader) + source->stubs.cap * sizeof(struct span) +
	       (source->go ? go_table_size(source->go) : 0) + frames_size(source->eh_frame) +
	       frames_size(source->debug_frame);
}

static struct frames *debug_frame(struct rule_source *source)
{
	if (!source->debug_frame && !source->tried_debug_file) {
		AUTO(elf_file_close) struct elf_file *file = NULL;
		AUTO(error_destroy)
		struct error *error = elf_file_open_debug(source->object, &file);

		source->tried_debug_file = true;
		if (!error)
			source->debug_frame = frames_create(file, FRAME_DEBUG, source->arch);
	}
	return source->debug_frame;
}

/* Answers for an address that no FDE covers. */
static void query_gap(struct rule_source *source, struct rule_query *query)
{
	bool can_derive = source->arch->word_size == sizeof(u64);
	u64 start = 0, end = UINT64_MAX;

	if (source->eh_frame)
		frames_narrow_gap(source->eh_frame, query->address, &start, &end);
	if (source->debug_frame)
		frames_narrow_gap(source->debug_frame, query->address, &start, &end);
	if (source->go)
		go_table_narrow_gap(source->go, query->address, &start, &end);
	if (source->holds_v8 && start && end != UINT64_MAX && start < end &&
	    end - start >= V8_BUILTINS_LEAST_SIZE)
		return;
	if (can_derive && start < end && code_query(source->code, start, end, query))
		return;
	if (!span_query(&source->entry_point, query) && can_derive)
		query->rule = RULE_OF_DEAD_END;
}

/* Not every compiler says that a program's first function has no caller. A vDSO's has one. */
static bool is_entry_point(const struct rule_source *source, const struct cfi_reader *row)
{
	return row->fde_start == source->entry_point.start &&
	       source->object->key.kind == OBJECT_FILE;
}

struct rule_origin rule_source_query(struct rule_source *source, struct rule_query *query)
{
	struct rule_origin origin = { 0 };

	query->rule = (struct unwind_rule){ .kind = RULE_NONE };
	if (spans_query(&source->stubs, query) || (source->go && go_table_query(source->go, query)))
		return origin;
	if (source->eh_frame)
		origin.row = frames_seek(source->eh_frame, query);
	if (!origin.row && debug_frame(source))
		origin.row = frames_seek(source->debug_frame, query);
	if (origin.row) {
		query->rule = cfi_rule(origin.row);
		code_correct_landing(source->code, origin.row, query);
		if (is_entry_point(source, origin.row))
			query->rule = (struct unwind_rule){ .kind = RULE_OUTERMOST };
	} else if (source->eh_frame && frames_is_after_clone(source->eh_frame, query)) {
		query->rule.kind = RULE_COMPLEX;
		origin.after_clone = true;
	} else {
		query_gap(source, query);
	}
	return origin;
}
