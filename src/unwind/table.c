#include <sprof/unwind/table.h>

#include "source.h"

#include <sprof/base/hash.h>

#define PAGE_BYTES (1ULL << TABLE_PAGE_BITS)

struct builder {
	struct unwind_table *table;
	size_t word_limit;
	VEC(struct unwind_rule) rules;
	struct hash_index rule_index;
	u64 offset; /* up to which rows have been written */
	u32 last_rule;
};

static void builder_deinit(struct builder *builder)
{
	vec_deinit(&builder->rules);
	hash_index_deinit(&builder->rule_index);
}

static u32 intern_rule(struct builder *builder, const struct unwind_rule *rule)
{
	u64 halves[2], hash;

	memcpy(halves, rule, sizeof(halves));
	hash = hash_combine(hash_u64(halves[0]), halves[1]);
	hash_index_for_each(id, &builder->rule_index, hash)
		if (memcmp(&builder->rules.data[id], rule, sizeof(*rule)) == 0)
			return id;
	hash_index_add(&builder->rule_index, hash, (u32)builder->rules.len);
	vec_push(&builder->rules, *rule);
	return (u32)builder->rules.len - 1;
}

/* Makes @rule hold from where the rows stand up to the file offset @end. */
static void add_rows(struct builder *builder, const struct unwind_rule *rule, u64 end)
{
	struct unwind_table *table = builder->table;
	u32 number = intern_rule(builder, rule);

	while (builder->offset < end) {
		u64 page = builder->offset / PAGE_BYTES;
		u32 within = (u32)(builder->offset % PAGE_BYTES);

		if (!within)
			table->words.data[page - table->layout.first_page] = (u32)table->words.len;
		if (!within || number != builder->last_rule)
			vec_push(&table->words, within << TABLE_RULE_BITS | number);
		builder->last_rule = number;
		builder->offset = MIN(end, (page + 1) * PAGE_BYTES);
	}
}

static bool fits(const struct builder *builder)
{
	return builder->rules.len < 1U << TABLE_RULE_BITS &&
	       builder->table->words.len + (builder->rules.len + 1) * TABLE_RULE_WORDS <=
		       builder->word_limit;
}

static void add_segment(struct builder *builder, struct rule_source *source,
			const struct elf_segment *segment)
{
	u64 end = segment->offset + segment->size, bias = segment->address - segment->offset;

	add_rows(builder, &(struct unwind_rule){ RULE_NONE }, segment->offset);
	while (builder->offset < end && fits(builder)) {
		struct rule_query query = { builder->offset + bias, end + bias };

		rule_source_query(source, &query);
		add_rows(builder, &query.rule, query.end - bias);
	}
}

/* Lays out the index over the executable segments. False if they are absurd. */
static bool lay_out(struct builder *builder, const elf_segment_vec *segments)
{
	struct unwind_table *table = builder->table;
	u64 first = UINT64_MAX, end = 0;

	vec_for_each(segment, segments) {
		if (!segment->executable)
			continue;
		if (segment->offset > UINT32_MAX || segment->size > UINT32_MAX ||
		    segment->address > INT64_MAX)
			return false;
		first = MIN(first, segment->offset / PAGE_BYTES);
		end = MAX(end, ALIGN_UP(segment->offset + segment->size, PAGE_BYTES) / PAGE_BYTES);
	}
	first = MIN(first, end);
	table->layout = (struct table_layout){ (u32)first, (u32)(end - first) };
	vec_resize(&table->words, table->layout.page_count + 1ULL, 0);
	builder->offset = first * PAGE_BYTES;
	return true;
}

struct error *unwind_table_build(struct object *object, size_t word_limit, u64 code_limit,
				 struct unwind_table *table)
{
	AUTO(rule_source_destroy) struct rule_source *source = rule_source_create(object);
	CLEANUP(builder_deinit) struct builder builder = { table, word_limit };
	struct table_layout *layout = &table->layout;

	if (!source || rule_source_arch(source)->word_size != sizeof(u64) ||
	    !lay_out(&builder, rule_source_segments(source)))
		return error_new("%s is no 64-bit program that can be read", object->key.path);
	code_set_budget(rule_source_code(source), code_limit);
	vec_for_each(segment, rule_source_segments(source))
		if (segment->executable)
			add_segment(&builder, source, segment);
	add_rows(&builder, &(struct unwind_rule){ RULE_NONE },
		 ((u64)layout->first_page + layout->page_count) * PAGE_BYTES);
	if (!fits(&builder))
		return error_new("the unwind table of %s is too large", object->key.path);

	table->is_partial = code_exceeded_budget(rule_source_code(source));
	table->words.data[layout->page_count] = (u32)table->words.len;
	layout->rules = (u32)ALIGN_UP(table->words.len, TABLE_RULE_WORDS);
	vec_resize(&table->words, layout->rules, 0);
	vec_append(&table->words, (const u32 *)builder.rules.data,
		   builder.rules.len * TABLE_RULE_WORDS);
	return NULL;
}

void unwind_table_deinit(struct unwind_table *table)
{
	vec_deinit(&table->words);
}
