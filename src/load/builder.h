/* The steps of filling a profile that all loaders share. A builder borrows the profile. */
#pragma once

#include <sprof/load/load.h>
#include <sprof/symbol/symbol.h>

#define UNKNOWN_NAME "[unknown]"
#define TRUNCATED_NAME "[truncated]"
#define GAP_NAME "[omitted]"
/* Kernels of 64 bits lie from here up. */
#define KERNEL_ADDRESSES 0xffff000000000000ULL

/* Adds one source's samples. */
struct builder {
	struct profile *profile;
	const struct load_options *options;
	u32 source;
	size_t first_tick;
	u64 samples;
	bool ticks_are_unordered;
};

/* Adds a source. @options must outlive the builder. */
struct builder builder_begin(struct profile *profile, const struct load_options *options,
			     const char *path);

static inline struct profile_source *builder_source(const struct builder *builder)
{
	return &builder->profile->sources.data[builder->source];
}

/*
 * Lists the source's threads under an earlier recording that was made in the same way during the
 * same boot, so that rotated files share their buckets. Call it once the source has its host.
 */
void builder_share_threads(struct builder *builder, const char *boot_id,
			   struct recording_setup setup);

void builder_add_header_line(struct builder *builder, const char *text, bool verbose, bool brief);

/* Returns the id of @event. An earlier source's event that differs only in precision is reused. */
event_id builder_intern_event(struct builder *builder, const struct profile_event *event);

/* Adds a location in @object with the one frame @name. */
location_id builder_add_named_location(struct builder *builder, object_id object, u64 offset,
				       const char *name, u32 function_flags);
/* Gives @location the frames that the symbolizer found. */
void builder_name_location(struct builder *builder, location_id location,
			   const struct symbol_answer *answer);
/*
 * For an input that has only the @path of an object. Unless @kind says otherwise, the path and an
 * @address in the object tell whose code it is. @path and @build_id may be NULL.
 */
object_id builder_intern_object(struct builder *builder, const char *path, const char *build_id,
				enum code_kind kind, u64 address);
object_id builder_unknown_object(struct builder *builder, enum code_kind kind);
location_id builder_add_truncated_root(struct builder *builder);

/* Counts @sample as @count samples. */
void builder_count_sample(struct builder *builder, const struct profile_sample *sample, u64 count);
/* Passes a counted and symbolized @sample to load_options.observe, if that is set. */
MUST_CHECK struct error *builder_show_sample(struct builder *builder,
					     const struct profile_sample *sample);

/* Puts the timeline in order. More samples may follow. */
void builder_sync(struct builder *builder);

void load_tell_progress(const struct load_options *options, const char *activity, u64 done,
			u64 total);
