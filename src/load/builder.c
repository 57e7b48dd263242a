#include "builder.h"

#include <sprof/base/limits.h>
#include <sprof/base/parse.h>

struct builder builder_begin(struct profile *profile, const struct load_options *options,
			     const char *path)
{
	profile_offer_locations(profile);
	vec_push(&profile->sources,
		 (struct profile_source){ .path = profile_intern(profile, path),
					  .thread_source = (u32)profile->sources.len });
	return (struct builder){
		.profile = profile,
		.options = options,
		.source = (u32)profile->sources.len - 1,
		.first_tick = profile->timeline.len,
	};
}

void builder_share_threads(struct builder *builder, const char *boot_id,
			   struct recording_setup setup)
{
	struct profile_source *source = builder_source(builder);

	source->boot_id = profile_intern(builder->profile, boot_id);
	if (!source->boot_id || builder->options->keep_timeline || builder->options->observe)
		return;
	for (u32 i = 0; i < builder->source; i++) {
		const struct profile_source *earlier = &builder->profile->sources.data[i];

		if (earlier->boot_id == source->boot_id && earlier->host == source->host &&
		    memcmp(&earlier->quality.setup, &setup, sizeof(setup)) == 0) {
			source->thread_source = earlier->thread_source;
			return;
		}
	}
}

void builder_add_header_line(struct builder *builder, const char *text, bool verbose, bool brief)
{
	struct header_line line = { profile_intern(builder->profile, text), verbose, brief };

	vec_push(&builder_source(builder)->header, line);
}

/* The length of "cycles:u" in "cycles:uppp", and of "cycles" in "cycles:P". */
static size_t length_without_precision(const char *name)
{
	const char *modifiers = strrchr(name, ':');
	size_t length = strlen(name);

	if (!modifiers || modifiers[1 + strspn(modifiers + 1, "ukhHGpP")])
		return length;
	while (name[length - 1] == 'p' || name[length - 1] == 'P')
		length--;
	return length - (name[length - 1] == ':');
}

static event_id find_alike_event(const struct profile *profile, str_id name_id)
{
	const char *name = profile_text(profile, name_id);
	size_t length = length_without_precision(name);
	event_id alike = NO_ID;

	for (event_id id = 0; id < profile->events.len; id++) {
		const struct profile_event *event = &profile->events.data[id];
		const char *known = profile_text(profile, event->name);

		if (event->name == name_id)
			return id;
		if (alike == NO_ID && event->samples && length_without_precision(known) == length &&
		    memcmp(known, name, length) == 0)
			alike = id;
	}
	return alike;
}

event_id builder_intern_event(struct builder *builder, const struct profile_event *event)
{
	struct profile *profile = builder->profile;
	event_id id = builder->source ? find_alike_event(profile, event->name) : NO_ID;

	if (id == NO_ID)
		id = profile_intern_event(profile, event);
	profile->events.data[id].has_stacks |= event->has_stacks;
	return id;
}

location_id builder_add_named_location(struct builder *builder, object_id object, u64 offset,
				       const char *name, u32 function_flags)
{
	struct profile *profile = builder->profile;
	location_id location = profile_add_location(profile, object, offset, false);
	struct profile_function function = {
		.start = offset,
		.object = object,
		.name = profile_intern(profile, name),
		.flags = function_flags,
	};
	struct profile_frame frame = { profile_intern_function(profile, &function) };

	profile_set_frames(profile, location, &frame, 1);
	return profile_share_location(profile, location);
}

void builder_name_location(struct builder *builder, location_id location,
			   const struct symbol_answer *answer)
{
	struct profile *profile = builder->profile;
	struct profile_frame frames[LIMIT_INLINE_DEPTH + 1];
	const u32 count = MIN(answer->frame_count, (u32)ARRAY_SIZE(frames));

	for (u32 i = 0; i < count; i++) {
		const struct symbol_frame *frame = &answer->frames[answer->frame_count - count + i];
		struct profile_function function = {
			.object = profile->locations.data[location].object,
			.name = profile_intern(profile, frame->name),
			.flags = FUNCTION_INLINED,
		};

		if (i == count - 1) {
			function.start = answer->start;
			function.size = answer->size;
			function.flags = answer->unnamed ? FUNCTION_UNNAMED : 0;
		}
		frames[i] = (struct profile_frame){ profile_intern_function(profile, &function),
						    profile_intern(profile, frame->file),
						    frame->line };
	}
	profile_set_frames(profile, location, frames, count);
}

static bool is_module(const char *name)
{
	return string_ends_with(name, ".ko") || strstr(name, ".ko.");
}

static enum code_kind infer_kind(const char *name, u64 address)
{
	/* perf ends a stack that it cannot unwind with an address of all ones. */
	if (address >= KERNEL_ADDRESSES && address != ~0ULL && strcmp(name, "[vsyscall]") != 0)
		return CODE_KERNEL;
	if (string_starts_with(name, "[kernel.") || string_starts_with(name, "vmlinux") ||
	    is_module(name))
		return CODE_KERNEL;
	if ((string_starts_with(name, "perf-") && string_ends_with(name, ".map")) ||
	    string_starts_with(name, "jitted-"))
		return CODE_JIT;
	return CODE_USER;
}

object_id builder_intern_object(struct builder *builder, const char *path, const char *build_id,
				enum code_kind kind, u64 address)
{
	const char *shown = path && path[0] ? path : UNKNOWN_NAME;
	const char *slash = strrchr(shown, '/'), *name = slash && slash[1] ? slash + 1 : shown;
	AUTO_FREE char *module =
		is_module(name) ? string_format("[%.*s]", (int)strcspn(name, "."), name) : NULL;
	struct profile_object object = {
		.name = profile_intern(builder->profile, module ?: name),
		.path = profile_intern(builder->profile, shown),
		.build_id = profile_intern(builder->profile, build_id),
		.arch = builder_source(builder)->arch,
		.kind = kind == CODE_USER ? infer_kind(name, address) : kind,
	};

	return profile_intern_object(builder->profile, &object);
}

object_id builder_unknown_object(struct builder *builder, enum code_kind kind)
{
	str_id name = profile_intern(builder->profile, UNKNOWN_NAME);

	return profile_intern_object(builder->profile,
				     &(struct profile_object){ name, name, .kind = kind });
}

location_id builder_add_truncated_root(struct builder *builder)
{
	return builder_add_named_location(builder, builder_unknown_object(builder, CODE_USER), 0,
					  TRUNCATED_NAME, FUNCTION_TRUNCATED);
}

void builder_count_sample(struct builder *builder, const struct profile_sample *sample, u64 count)
{
	const struct load_options *options = builder->options;
	struct profile_source *source = builder_source(builder);
	struct profile *profile = builder->profile;
	struct bucket_key key = sample->key;
	u32 bucket;

	if (!options->keep_cpus)
		key.cpu = NO_ID;
	bucket = profile_add_samples(profile, &key, count, sample->weight);
	builder->samples += count;
	builder->ticks_are_unordered |= sample->time < source->last_time;
	source->last_time = MAX(source->last_time, sample->time);
	if (sample->time && (sample->time < source->first_time || !source->first_time))
		source->first_time = sample->time;
	if (options->keep_timeline)
		vec_push(&profile->timeline, (struct profile_tick){ sample->time, sample->weight,
								    bucket, sample->wait });
}

struct error *builder_show_sample(struct builder *builder, const struct profile_sample *sample)
{
	const struct load_options *options = builder->options;

	return options->observe ? options->observe(options->context, builder->profile, sample) :
				  NULL;
}

static int compare_ticks(const void *left, const void *right)
{
	const struct profile_tick *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->bucket, b->bucket);
}

void builder_sync(struct builder *builder)
{
	struct profile *profile = builder->profile;

	if (builder->ticks_are_unordered && profile->timeline.len > builder->first_tick)
		qsort(profile->timeline.data + builder->first_tick,
		      profile->timeline.len - builder->first_tick, sizeof(struct profile_tick),
		      compare_ticks);
	builder->ticks_are_unordered = false;
}

void load_tell_progress(const struct load_options *options, const char *activity, u64 done,
			u64 total)
{
	if (options->progress)
		options->progress(options->progress_context,
				  &(struct load_progress){ activity, done, total });
}
