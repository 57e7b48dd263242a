/*
 * The recorder's stage that makes a recording stand alone. It gets hold of each
 * object while its process lives, and symbolizes the addresses that samples hit
 * on a thread of its own, soon after they are first seen.
 *
 * Call it from the one thread that owns the tasks. Times are on CLOCK_MONOTONIC.
 */
#pragma once

#include <sprof/task/task.h>

struct keeper;

/* An object that the samples of a file touched. */
struct kept_object {
	struct object *object; /* a reference */
	const char *path; /* for the build-id list */
	struct build_id build_id; /* may be empty */
	u64 unnamed_samples; /* those whose own address, in this object, has no name */
	struct error *why_unnamed; /* with its remedy; NULL if there are none */
};

/* Zero-initialise. */
struct keeper_result {
	byte_vec symbols; /* for the header feature, and for symbolizer_add_stored() */
	VEC(struct kept_object) objects; /* those with the most unnamed samples first */
	u64 samples;
	u64 unmapped_samples; /* those whose address lay in no known mapping */
};

void keeper_result_deinit(struct keeper_result *result);

/* @tasks and its @objects, which is a live table, must outlive the keeper. */
MUST_CHECK struct error *keeper_create(struct object_table *objects, struct task_table *tasks,
				       struct keeper **created);
void keeper_destroy(struct keeper *keeper);
DEFINE_AUTO(struct keeper, keeper_destroy)

/*
 * Completes the identity in @map: a build id, or a stamp in @generation. @time is when
 * the mapping was made, or 0 for one that was there before the recording.
 */
void keeper_identify(struct mmap_record *map, u64 time);
/* Tells of the @mapping that @map has made, whose object is attached. */
void keeper_note_mapping(struct keeper *keeper, const struct mapping *mapping,
			 const struct mmap_record *map);

/* Tells of a sample that is written, with its finished chain if it has one. */
void keeper_note_sample(struct keeper *keeper, const struct sample *sample);

/*
 * Waits for the addresses that are still pending, and fills @result for the samples
 * since the last call. The keeper then starts afresh, for the next file.
 */
void keeper_finish(struct keeper *keeper, struct keeper_result *result);
