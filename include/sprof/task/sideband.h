/*
 * Sideband records are those that are not samples: they tell of mappings, threads, kernel
 * symbols, cgroups, lost samples and throttling. The recorder and the loader both apply them
 * here, in time order, so that the two agree on what each sample's addresses mean.
 */
#pragma once

#include <sprof/base/hash.h>
#include <sprof/profile/source.h>
#include <sprof/task/task.h>

/* A decoded sideband record. Its strings point into the record. */
struct sideband {
	enum sideband_kind {
		SIDEBAND_IGNORED, /* a type that sprof has no use for */
		SIDEBAND_MMAP,
		SIDEBAND_KSYMBOL,
		SIDEBAND_COMM,
		SIDEBAND_COMMAND_LINE,
		SIDEBAND_FORK,
		SIDEBAND_EXIT,
		SIDEBAND_CGROUP,
		SIDEBAND_LOST,
		SIDEBAND_THROTTLE,
		SIDEBAND_UNTHROTTLE,
	} kind;
	union {
		struct mmap_record mmap;
		struct ksymbol_record ksymbol;
		struct comm_record comm;
		struct command_line_record command_line;
		struct task_record task;
		struct cgroup_record cgroup;
		struct lost_record lost;
		struct throttle_record throttle;
	};
};

/* Returns false if @record is malformed. */
MUST_CHECK bool sideband_decode(const struct record *record, struct sideband *sideband);

/*
 * Updates @tasks, and adds losses and throttling to @quality. The caller owns @throttled_since,
 * which starts empty and maps each throttled event's stream id to a time. Returns the mapping that
 * the record made, or NULL; it is valid until the next call.
 */
const struct mapping *sideband_apply(const struct sideband *sideband, struct task_table *tasks,
				     struct u64_map *throttled_since,
				     struct profile_quality *quality);
