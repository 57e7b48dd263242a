#include <sprof/base/limits.h>
#include <sprof/base/parse.h>

#include "lines.h"
#include "stacks.h"

void text_stacks_deinit(struct text_stacks *stacks)
{
	strpool_deinit(&stacks->texts);
	vec_deinit(&stacks->frames);
	strpool_deinit(&stacks->groups);
	vec_deinit(&stacks->group_locations);
	u64_map_deinit(&stacks->functions);
	u64_map_deinit(&stacks->unnamed_objects);
	vec_deinit(&stacks->stack);
	vec_deinit(&stacks->locations);
	demangler_deinit(&stacks->demangler,
			 stacks->builder ? stacks->builder->options->notes : NULL);
}

u64 text_take_offset(char *name, bool decimal)
{
	char *plus = strrchr(name, '+');
	size_t length = plus ? strlen(plus + 1) : 0;
	u64 offset = 0;

	if (!length || plus == name)
		return 0;
	if (string_starts_with(plus, "+0x") ?
		    parse_hex(plus + 1, &offset) != length :
		    !decimal || !text_to_number(plus + 1, length, &offset))
		return 0;
	*plus = '\0';
	return offset;
}

char *text_take_object(char *text)
{
	size_t length = strlen(text), depth = 0;

	if (!length || text[length - 1] != ')')
		return NULL;
	for (size_t at = length; at--;) {
		depth += text[at] == ')';
		if (text[at] != '(' || --depth)
			continue;
		/* With nothing between, the brackets hold a function's parameters. */
		if (at && text[at - 1] != ' ' && text[at - 1] != '\t')
			return NULL;
		text[length - 1] = '\0';
		text_trim_end(text, at);
		return text + at + 1;
	}
	return NULL;
}

bool text_take_source_line(char *text, struct text_frame *frame)
{
	char *colon = strrchr(text, ':');
	u64 line;

	if (!colon || !text_to_number(colon + 1, strlen(colon + 1), &line) || line > UINT32_MAX)
		return false;
	*colon = '\0';
	if (text[0] && strcmp(text, "??") != 0) {
		frame->file = text;
		frame->line = (u32)line;
	}
	return true;
}

static void explain_unnamed(struct text_stacks *stacks, object_id object)
{
	struct profile *profile = stacks->builder->profile;
	struct unnamed_reason reason = { object };

	if (u64_map_insert(&stacks->unnamed_objects, object)->value++)
		return;
	reason.cause = profile_intern(profile, "the text has no names for them");
	reason.remedy = profile_intern(profile, "give sprof the recording itself, if there is one");
	vec_push(&builder_source(stacks->builder)->unnamed, reason);
}

static str_id intern_name(struct text_stacks *stacks, const char *name)
{
	const struct builder *builder = stacks->builder;
	const struct load_options *options = builder->options;
	AUTO_FREE char *shown = symbol_display_name(&stacks->demangler, name, !options->no_demangle,
						    options->short_names);

	return profile_intern(builder->profile, shown);
}

/* As in other tools' flame graphs, code with no name goes by its object: "[libfoo.so]". */
static str_id name_after_object(struct profile *profile, object_id object)
{
	const char *name = profile_text(profile, profile->objects.data[object].name);
	AUTO_FREE char *bracketed = string_format("[%s]", name);

	return profile_intern(profile, name[0] == '[' ? name : bracketed);
}

static struct parsed_frame parse_frame(struct text_stacks *stacks, const char *text)
{
	struct parsed_frame parsed = { .alone = NO_ID };
	AUTO_FREE char *copy = string_copy(text);
	struct text_frame frame = { 0 };
	u64 address;

	stacks->parse(copy, &frame);
	if (!frame.name || !frame.name[0])
		frame.name = UNKNOWN_NAME;
	parsed.object = builder_intern_object(stacks->builder, frame.object, NULL, frame.kind,
					      frame.address);
	parsed.name = strcmp(frame.name, UNKNOWN_NAME) == 0 ?
			      name_after_object(stacks->builder->profile, parsed.object) :
			      intern_name(stacks, frame.name);
	parsed.address = frame.address;
	parsed.file = profile_intern(stacks->builder->profile, frame.file);
	parsed.line = frame.line;
	/* Some versions of perf print an offset that takes in the load address. */
	parsed.offset = frame.offset < GIB ? frame.offset : 0;
	if (strcmp(frame.name, TRUNCATED_NAME) == 0) {
		parsed.flags = FUNCTION_TRUNCATED;
	} else if (frame.is_inlined) {
		parsed.flags = FUNCTION_INLINED;
	} else if (frame.is_unnamed || strcmp(frame.name, UNKNOWN_NAME) == 0 ||
		   (string_starts_with(frame.name, "0x") &&
		    parse_hex(frame.name, &address) == strlen(frame.name))) {
		parsed.flags = FUNCTION_UNNAMED;
		explain_unnamed(stacks, parsed.object);
	}
	return parsed;
}

bool text_stacks_knows(const struct text_stacks *stacks, const char *text)
{
	hash_index_for_each(id, &stacks->texts.index, hash_bytes(text, strlen(text)))
		if (strcmp(strpool_text(&stacks->texts, id), text) == 0)
			return true;
	return false;
}

struct error *text_stacks_push(struct text_stacks *stacks, const char *text, size_t length)
{
	str_id id;

	if (length > LIMIT_NAME_LENGTH)
		return error_new("a frame is longer than the limit of %llu bytes",
				 LIMIT_NAME_LENGTH);
	if (stacks->stack.len == LIMIT_STACK_DEPTH)
		return error_new("a stack is deeper than the limit of %u frames",
				 LIMIT_STACK_DEPTH);
	id = length ? strpool_intern_n(&stacks->texts, text, length) :
		      strpool_intern(&stacks->texts, UNKNOWN_NAME);
	if (id > stacks->frames.len)
		vec_push(&stacks->frames, parse_frame(stacks, strpool_text(&stacks->texts, id)));
	vec_push(&stacks->stack, id - 1);
	return NULL;
}

struct error *text_stacks_extend(struct text_stacks *stacks, const char *text, size_t length)
{
	str_id latest = stacks->stack.data[--stacks->stack.len] + 1;
	AUTO_FREE char *joined =
		string_format("%s\n%.*s", strpool_text(&stacks->texts, latest), (int)length, text);

	return text_stacks_push(stacks, joined, strlen(joined));
}

/* Addresses differ between processes, so a function keeps the start that it first had. */
static function_id intern_function(struct text_stacks *stacks, const struct parsed_frame *frame)
{
	u64 key = (u64)frame->object << 32 | frame->name;
	struct u64_map_slot *slot = u64_map_find(&stacks->functions, key);
	struct profile_function function = {
		.start = frame->address - MIN(frame->address, frame->offset),
		.object = frame->object,
		.name = frame->name,
		.flags = frame->flags & ~(u32)FUNCTION_INLINED,
	};

	if (!slot) {
		slot = u64_map_insert(&stacks->functions, key);
		slot->value = profile_intern_function(stacks->builder->profile, &function);
	}
	return (function_id)slot->value;
}

/* The last of the @count frames holds the others, even if the text calls it inlined too. */
static location_id add_location(struct text_stacks *stacks, const u32 *members, size_t count)
{
	const struct parsed_frame *host = &stacks->frames.data[members[count - 1]];
	struct profile *profile = stacks->builder->profile;
	struct profile_frame frames[LIMIT_INLINE_DEPTH] = { 0 };
	function_id function = intern_function(stacks, host);
	location_id location =
		profile_add_location(profile, host->object,
				     profile->functions.data[function].start + host->offset, false);

	for (size_t i = 0; i + 1 < count; i++) {
		struct profile_function inlined = {
			.object = host->object,
			.name = stacks->frames.data[members[i]].name,
			.flags = FUNCTION_INLINED,
		};

		frames[i].function = profile_intern_function(profile, &inlined);
	}
	frames[count - 1].function = function;
	for (size_t i = 0; i < count; i++) {
		frames[i].file = stacks->frames.data[members[i]].file;
		frames[i].line = stacks->frames.data[members[i]].line;
	}
	profile_set_frames(profile, location, frames, count);
	return profile_share_location(profile, location);
}

static location_id intern_location(struct text_stacks *stacks, const u32 *members, size_t count)
{
	struct parsed_frame *host = &stacks->frames.data[members[count - 1]];
	str_id group;

	if (count == 1 || stacks->builder->options->no_inline) {
		if (host->alone == NO_ID)
			host->alone = add_location(stacks, &members[count - 1], 1);
		return host->alone;
	}
	group = strpool_intern_n(&stacks->groups, (const char *)members, count * sizeof(*members));
	if (group > stacks->group_locations.len)
		vec_push(&stacks->group_locations, add_location(stacks, members, count));
	return stacks->group_locations.data[group - 1];
}

/* How many of the @count frames at @members lie at one address. */
static size_t group_size(const struct text_stacks *stacks, const u32 *members, size_t count)
{
	const struct parsed_frame *frames = stacks->frames.data;
	size_t size = 1;

	while (size < MIN(count, LIMIT_INLINE_DEPTH) &&
	       frames[members[size - 1]].flags & FUNCTION_INLINED &&
	       frames[members[size]].address == frames[members[0]].address)
		size++;
	return size;
}

struct error *text_stacks_add_sample(struct text_stacks *stacks, struct profile_sample *sample,
				     u64 count)
{
	struct profile *profile = stacks->builder->profile;
	const struct profile_event *event = &profile->events.data[sample->key.event];

	if (event->weight + sample->weight < event->weight || event->samples + count < count)
		return error_new("the counts add up to more than 64 bits can hold");
	if (!stacks->stack.len)
		TRY(text_stacks_push(stacks, "", 0));
	sample->ip = stacks->frames.data[stacks->stack.data[0]].address;
	stacks->locations.len = 0;
	for (size_t at = 0, size; at < stacks->stack.len; at += size) {
		const u32 *members = stacks->stack.data + at;

		size = group_size(stacks, members, stacks->stack.len - at);
		vec_push(&stacks->locations, intern_location(stacks, members, size));
	}
	stacks->stack.len = 0;
	sample->key.stack =
		profile_intern_stack(profile, stacks->locations.data, (u32)stacks->locations.len);
	builder_count_sample(stacks->builder, sample, count);
	return builder_show_sample(stacks->builder, sample);
}
