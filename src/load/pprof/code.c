#include "code.h"

#include <sprof/base/limits.h>
#include <sprof/base/parse.h>

/* Where a location lies. */
struct place {
	const struct pprof_mapping *mapping;
	object_id object;
	u64 offset;
};

void pprof_code_deinit(struct pprof_code *code)
{
	vec_deinit(&code->locations);
	u64_map_deinit(&code->names);
	u64_map_deinit(&code->explained);
	demangler_deinit(&code->demangler, code->builder->options->notes);
	auto_symbolizer_destroy(&code->symbolizer);
	auto_object_table_destroy(&code->objects);
}

/* As in pprof itself, a mapping that the file does not list counts as none. */
static struct place find_place(struct pprof_code *code, const Pprof__Location *message)
{
	static const struct pprof_mapping none;
	const struct pprof_file *file = code->file;
	const struct u64_map_slot *slot = u64_map_find(&file->mapping_by_id, message->mapping_id);
	struct place place = { slot ? &file->mappings.data[slot->value] : &none,
			       .offset = message->address };

	place.object = builder_intern_object(code->builder, pprof_text(file, place.mapping->path),
					     pprof_text(file, place.mapping->build_id), CODE_USER,
					     message->address);
	if (code->builder->profile->objects.data[place.object].kind == CODE_USER &&
	    place.offset >= place.mapping->start)
		place.offset += place.mapping->file_offset - place.mapping->start;
	return place;
}

/* Takes ownership of @reason. */
static void explain(struct pprof_code *code, object_id object, struct error *reason)
{
	struct profile *profile = code->builder->profile;

	if (!u64_map_insert(&code->explained, object)->value++)
		vec_push(&builder_source(code->builder)->unnamed,
			 (struct unnamed_reason){ object, profile_intern(profile, reason->message),
						  profile_intern(profile, reason->remedy) });
	error_destroy(reason);
}

static struct error *create_symbolizer(struct pprof_code *code)
{
	const struct load_options *options = code->builder->options;
	const struct symbol_options symbols = {
		.no_demangle = options->no_demangle,
		.no_inlines = options->no_inline,
		.lines = options->source_lines,
		.short_names = options->short_names,
	};

	code->objects = object_table_create(&(struct object_table_options){ options->symfs });
	/* Nothing tells where the profile was made, so only a build id can vouch for a file. */
	object_table_set_origin(code->objects, &(struct object_origin){ .other_host = true });
	return symbolizer_create(&symbols, options->notes, &code->symbolizer);
}

/* Some profilers store only addresses, and leave the names to whoever has the binaries. */
static struct error *symbolize(struct pprof_code *code, const struct place *place,
			       location_id location)
{
	const char *path = pprof_text(code->file, place->mapping->path);
	struct symbol_query query = { .offset = place->offset };
	struct symbol_answer answer;

	if (!code->symbolizer)
		TRY(create_symbolizer(code));
	query.object = object_table_intern_file(code->objects, path,
						pprof_text(code->file, place->mapping->build_id));
	symbolizer_lookup(code->symbolizer, &query, &answer);
	builder_name_location(code->builder, location, &answer);
	if (answer.unnamed && !u64_map_find(&code->explained, place->object))
		explain(code, place->object, symbolizer_explain(code->symbolizer, query.object));
	object_unref(query.object);
	return NULL;
}

static struct error *add_unnamed(struct pprof_code *code, const struct place *place,
				 location_id *location)
{
	struct profile *profile = code->builder->profile;
	AUTO_FREE char *name = NULL;

	if (place->mapping->path && profile->objects.data[place->object].kind == CODE_USER) {
		*location = profile_add_location(profile, place->object, place->offset, false);
		TRY(symbolize(code, place, *location));
		*location = profile_share_location(profile, *location);
		return NULL;
	}
	name = string_format("0x%llx", place->offset);
	*location = builder_add_named_location(code->builder, place->object, place->offset, name,
					       FUNCTION_UNNAMED);
	explain(code, place->object, error_new("the pprof profile has no names for them"));
	return NULL;
}

static str_id shown_name(struct pprof_code *code, const struct pprof_function *function)
{
	const struct load_options *options = code->builder->options;
	const str_id raw = options->no_demangle ? function->linkage_name ?: function->name :
			   function->name	?:
						  function->linkage_name;
	struct u64_map_slot *slot = u64_map_insert(&code->names, raw);

	if (!slot->value) {
		AUTO_FREE char *shown = symbol_display_name(
			&code->demangler, raw ? pprof_text(code->file, raw) : UNKNOWN_NAME,
			!options->no_demangle, options->short_names);

		slot->value = profile_intern(code->builder->profile, shown);
	}
	return (str_id)slot->value;
}

static u32 host_flags(const char *name)
{
	const char *offset = strstr(name, "+0x");
	u64 address;

	if (strcmp(name, TRUNCATED_NAME) == 0)
		return FUNCTION_TRUNCATED;
	/* An export of sprof's has "libfoo.so+0x1a20" or "0x1a20" for code with no name. */
	offset = offset ? offset + 1 : name;
	if (strcmp(name, UNKNOWN_NAME) == 0 ||
	    (string_starts_with(offset, "0x") && parse_hex(offset, &address) == strlen(offset)))
		return FUNCTION_UNNAMED | FUNCTION_NO_START;
	return FUNCTION_NO_START;
}

static struct error *make_frame(struct pprof_code *code, const struct place *place,
				const Pprof__Line *line, bool is_inlined,
				struct profile_frame *frame)
{
	const struct u64_map_slot *slot =
		u64_map_find(&code->file->function_by_id, line->function_id);
	struct profile *profile = code->builder->profile;
	struct profile_function function = { .object = place->object };
	const struct pprof_function *stored;

	if (!slot)
		return pprof_damaged("a location refers to a function that it lacks");
	stored = &code->file->functions.data[slot->value];
	function.name = shown_name(code, stored);
	function.flags = is_inlined ? FUNCTION_INLINED :
				      host_flags(profile_text(profile, function.name));
	if (function.flags & FUNCTION_UNNAMED)
		explain(code, place->object, error_new("the pprof profile has no names for them"));
	*frame = (struct profile_frame){ profile_intern_function(profile, &function),
					 profile_intern(profile,
							pprof_text(code->file, stored->file)),
					 line->number <= UINT32_MAX ? (u32)line->number : 0 };
	return NULL;
}

static struct error *add_location(struct pprof_code *code, const Pprof__Location *message,
				  location_id *location)
{
	struct profile *profile = code->builder->profile;
	const struct place place = find_place(code, message);
	struct profile_frame frames[LIMIT_INLINE_DEPTH] = { 0 };
	size_t count = message->n_lines;

	if (!count)
		return add_unnamed(code, &place, location);
	if (count > LIMIT_INLINE_DEPTH)
		return error_new("a location has more inlined calls than the limit of %u",
				 LIMIT_INLINE_DEPTH);
	for (size_t i = 0; i < count; i++)
		TRY(make_frame(code, &place, message->lines[i], i + 1 < count, &frames[i]));
	/* Without inlined frames, the line that matters is still that of the instruction itself. */
	if (code->builder->options->no_inline) {
		frames[0].function = frames[count - 1].function;
		count = 1;
	}
	*location = profile_add_location(profile, place.object, place.offset, false);
	profile_set_frames(profile, *location, frames, count);
	*location = profile_share_location(profile, *location);
	return NULL;
}

struct error *pprof_code_locate(struct pprof_code *code, u64 id, location_id *location)
{
	const struct u64_map_slot *slot = u64_map_find(&code->file->location_by_id, id);
	AUTO_MESSAGE Pprof__Location *message = NULL;
	location_id *known;

	if (!slot)
		return pprof_damaged("a sample refers to a location that it lacks");
	vec_resize(&code->locations, code->file->locations.len, 0xff);
	known = &code->locations.data[slot->value];
	if (*known == NO_ID) {
		TRY(pprof_decode(&pprof__location__descriptor,
				 code->file->locations.data[slot->value], &message));
		TRY(add_location(code, message, known));
	}
	*location = *known;
	return NULL;
}

location_id pprof_code_nowhere(struct pprof_code *code)
{
	if (!code->nowhere_plus_one)
		code->nowhere_plus_one =
			builder_add_named_location(code->builder,
						   builder_unknown_object(code->builder, CODE_USER),
						   0, UNKNOWN_NAME, FUNCTION_NO_START) +
			1;
	return code->nowhere_plus_one - 1;
}
