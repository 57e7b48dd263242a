/* The tables of one thread in the Firefox Profiler's format, which keeps each as its columns. */
#include "firefox.h"
#include "render/flame/palette.h"

#define RESOURCE_TYPE_LIBRARY "1"
#define WHOLE_SAMPLE 1e6 /* in millionths */

/* Distinct rows of a few numbers each, where NO_ID stands for null. */
struct table {
	u32 width;
	u32_vec cells;
	struct hash_index index;
};

enum {
	STACK_PREFIX,
	STACK_FRAME,
	STACK_CATEGORY,
	STACK_WIDTH
};
enum {
	FRAME_FUNCTION,
	FRAME_LINE,
	FRAME_INLINE_DEPTH,
	FRAME_CATEGORY,
	FRAME_WIDTH
};
enum {
	FUNCTION_NAME,
	FUNCTION_RESOURCE,
	FUNCTION_FILE,
	FUNCTION_WIDTH
};
enum {
	RESOURCE_LIBRARY,
	RESOURCE_NAME,
	RESOURCE_WIDTH
};

struct tables {
	const struct extract *extract;
	struct table stacks, frames, functions, resources;
	struct strpool strings;
	struct u64_map known_frames; /* from an index into profile.frames, to its row plus one */
};

static u32 table_length(const struct table *table)
{
	return (u32)(table->cells.len / table->width);
}

static const u32 *table_row(const struct table *table, u32 id)
{
	return &table->cells.data[(size_t)id * table->width];
}

static u32 table_intern(struct table *table, const u32 *row)
{
	size_t size = table->width * sizeof(*row);
	u64 hash = hash_bytes(row, size);

	hash_index_for_each(id, &table->index, hash)
		if (memcmp(table_row(table, id), row, size) == 0)
			return id;
	hash_index_add(&table->index, hash, table_length(table));
	vec_append(&table->cells, row, table->width);
	return table_length(table) - 1;
}

static void table_deinit(struct table *table)
{
	vec_deinit(&table->cells);
	hash_index_deinit(&table->index);
}

static u32 copy_text(struct tables *tables, str_id id)
{
	return strpool_intern(&tables->strings, profile_text(tables->extract->profile, id));
}

static enum firefox_category category_of(const struct profile_function *function,
					 enum code_kind kind)
{
	if (function->flags & FUNCTION_TRUNCATED)
		return CATEGORY_OTHER;
	return kind == CODE_KERNEL ? CATEGORY_KERNEL :
	       kind == CODE_JIT	   ? CATEGORY_JIT :
				     CATEGORY_USER;
}

static u32 add_frame(struct tables *tables, const struct profile_frame *frame, u32 inline_depth)
{
	const struct profile *profile = tables->extract->profile;
	const struct profile_function *function = &profile->functions.data[frame->function];
	const struct profile_object *object = &profile->objects.data[function->object];
	u32 resource[] = { tables->extract->objects.new_ids[function->object],
			   copy_text(tables, object->name) };
	u32 name = copy_text(tables, function->name);
	u32 file = frame->file ? copy_text(tables, frame->file) : NO_ID;
	u32 row[] = { name, table_intern(&tables->resources, resource), file };

	return table_intern(&tables->frames,
			    (u32[]){ table_intern(&tables->functions, row), frame->line ?: NO_ID,
				     inline_depth, category_of(function, object->kind) });
}

/* A wait ends in a frame that names its state, and gives the graphs its colour. */
static u32 add_wait_frame(struct tables *tables, enum thread_state state)
{
	AUTO_FREE char *name = string_format("[%s]", palette[tint_of_state(state, false)].label);
	u32 function[] = { strpool_intern(&tables->strings, name), NO_ID, NO_ID };

	return table_intern(&tables->frames,
			    (u32[]){ table_intern(&tables->functions, function), NO_ID, 0,
				     state == STATE_BLOCKED ? CATEGORY_BLOCKED :
							      CATEGORY_RUNNABLE });
}

static u32 extend_stack(struct tables *tables, u32 prefix, u32 frame)
{
	u32 category = table_row(&tables->frames, frame)[FRAME_CATEGORY];

	return table_intern(&tables->stacks, (u32[]){ prefix, frame, category });
}

static u32 add_stack(struct tables *tables, const struct view_row *row)
{
	const struct profile *profile = tables->extract->profile;
	u32 depth, stack = NO_ID;
	const location_id *locations = view_row_locations(tables->extract->view, row, &depth);

	while (depth--) {
		const struct profile_location *location =
			&profile->locations.data[locations[depth]];

		for (u32 level = 0; level < location->frame_count; level++) {
			u32 frame = location->first_frame + location->frame_count - 1 - level;
			u64 *known = &u64_map_insert(&tables->known_frames, frame)->value;

			if (!*known)
				*known = add_frame(tables, &profile->frames.data[frame], level) + 1;
			stack = extend_stack(tables, stack, (u32)*known - 1);
		}
	}
	if (row->key.state != STATE_RUNNING)
		stack = extend_stack(tables, stack, add_wait_frame(tables, row->key.state));
	return stack;
}

static void write_id(struct json *json, u32 id, const char *none)
{
	if (id == NO_ID)
		json_literal(json, NULL, none);
	else
		json_unsigned(json, NULL, id);
}

/*
 * The profiler weighs in time or in samples. Counts of events become fractions
 * of a mean sample, which keeps both the number of samples and the report's shares.
 */
static void write_samples(struct json *json, struct tables *tables, const struct moment *first,
			  const struct moment *end)
{
	const struct view *view = tables->extract->view;
	bool is_time = view->unit == UNIT_NANOSECONDS;
	double scale =
		is_time ? 1 : WHOLE_SAMPLE * (double)view->samples / (double)MAX(view->weight, 1);

	json_open_object(json, "samples");
	json_unsigned(json, "length", (u64)(end - first));
	json_open_array(json, "stack");
	for (const struct moment *moment = first; moment < end; moment++)
		write_id(json, add_stack(tables, moment->row), "null");
	json_close_array(json);
	json_open_array(json, "time");
	for (const struct moment *moment = first; moment < end; moment++)
		json_millionths(json, NULL, moment->time);
	json_close_array(json);
	json_string(json, "weightType", is_time ? "tracing-ms" : "samples");
	json_open_array(json, "weight");
	for (const struct moment *moment = first; moment < end; moment++)
		json_millionths(json, NULL, (u64)MIN((double)moment->weight * scale, 0x1p63));
	json_close_array(json);
	json_close_object(json);
}

/* A column of the file: cell @index of each row, or @none where that is NO_ID or there is none. */
struct column {
	const char *key;
	const char *none;
	u32 index;
};

static const struct column stack_columns[] = {
	{ "prefix", "null", STACK_PREFIX },
	{ "frame", "null", STACK_FRAME },
	{ "category", "null", STACK_CATEGORY },
	{ "subcategory", "0", NO_ID },
	{ 0 },
};

static const struct column frame_columns[] = {
	{ "func", "null", FRAME_FUNCTION },
	{ "line", "null", FRAME_LINE },
	{ "inlineDepth", "0", FRAME_INLINE_DEPTH },
	{ "category", "null", FRAME_CATEGORY },
	{ "subcategory", "0", NO_ID },
	{ "address", "-1", NO_ID },
	{ "nativeSymbol", "null", NO_ID },
	{ "innerWindowID", "null", NO_ID },
	{ "implementation", "null", NO_ID },
	{ "column", "null", NO_ID },
	{ 0 },
};

static const struct column function_columns[] = {
	{ "name", "null", FUNCTION_NAME },     { "resource", "-1", FUNCTION_RESOURCE },
	{ "fileName", "null", FUNCTION_FILE }, { "isJS", "false", NO_ID },
	{ "relevantForJS", "false", NO_ID },   { "lineNumber", "null", NO_ID },
	{ "columnNumber", "null", NO_ID },     { 0 },
};

static const struct column resource_columns[] = {
	{ "lib", "null", RESOURCE_LIBRARY },
	{ "name", "null", RESOURCE_NAME },
	{ "host", "null", NO_ID },
	{ "type", RESOURCE_TYPE_LIBRARY, NO_ID },
	{ 0 },
};

static void write_table(struct json *json, const char *key, const struct table *table,
			const struct column *columns)
{
	u32 length = table_length(table);

	json_open_object(json, key);
	json_unsigned(json, "length", length);
	for (const struct column *column = columns; column->key; column++) {
		json_open_array(json, column->key);
		for (u32 id = 0; id < length; id++)
			write_id(json,
				 column->index == NO_ID ? NO_ID :
							  table_row(table, id)[column->index],
				 column->none);
		json_close_array(json);
	}
	json_close_object(json);
}

void firefox_write_tables(struct json *json, const struct extract *extract,
			  const struct moment *first, const struct moment *end)
{
	struct tables tables = {
		.extract = extract,
		.stacks.width = STACK_WIDTH,
		.frames.width = FRAME_WIDTH,
		.functions.width = FUNCTION_WIDTH,
		.resources.width = RESOURCE_WIDTH,
	};

	write_samples(json, &tables, first, end);
	write_table(json, "stackTable", &tables.stacks, stack_columns);
	write_table(json, "frameTable", &tables.frames, frame_columns);
	write_table(json, "funcTable", &tables.functions, function_columns);
	write_table(json, "resourceTable", &tables.resources, resource_columns);
	json_literal(
		json, "nativeSymbols",
		"{\"length\":0,\"libIndex\":[],\"address\":[],\"name\":[],\"functionSize\":[]}");
	json_literal(json, "markers",
		     "{\"length\":0,\"data\":[],\"name\":[],\"startTime\":[],\"endTime\":[],"
		     "\"phase\":[],\"category\":[]}");
	json_open_array(json, "stringArray");
	for (str_id id = 0; id < strpool_count(&tables.strings); id++)
		json_string(json, NULL, strpool_text(&tables.strings, id));
	json_close_array(json);

	table_deinit(&tables.stacks);
	table_deinit(&tables.frames);
	table_deinit(&tables.functions);
	table_deinit(&tables.resources);
	strpool_deinit(&tables.strings);
	u64_map_deinit(&tables.known_frames);
}
