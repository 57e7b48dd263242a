/* What a profile knows of one input, apart from its samples. The profile owns all of it. */
#pragma once

#include <sprof/base/strpool.h>

/* What the recorder knew to be missing. Zero also stands for "not known". */
struct profile_quality {
	u64 lost_samples;
	u64 throttled_ns; /* CPU time for which the kernel stopped sampling */
	u64 throttle_count;
	u64 target_cpu_ns; /* CPU time that the target used while it was recorded */
	u64 target_kernel_ns; /* the part of it spent in the kernel */
	bool kernel_excluded; /* only user space was sampled */
	bool walked_in_bpf;
	u64 skipped_samples; /* at least so many were dropped as they could not run the walker */
	u64 others_lost; /* lost samples of shared CPUs that were put down to other tasks */
};

/* A line of `report --header`, without its "# ". */
struct header_line {
	str_id text;
	bool verbose; /* shown only with -I */
	bool brief; /* shown only without -I */
};

/* A line of `report --stats`. */
struct record_count {
	str_id name; /* "SAMPLE", "MMAP2" */
	u64 count;
};

/* Why addresses in an object have no names, as the symbolizer tells it. */
struct unnamed_reason {
	u32 object; /* index into profile.objects */
	str_id cause;
	str_id remedy; /* may be empty */
};

enum source_kind {
	SOURCE_RECORDING,
	SOURCE_STREAM, /* a recording in the form for pipes */
	SOURCE_TEXT,
};

struct profile_source {
	str_id path;
	str_id host;
	str_id arch;
	str_id command_line;
	enum source_kind kind;
	u64 code_address_mask; /* strips the host's signed return addresses; 0 if not known */
	u64 captured_at; /* seconds since 1970, or 0 */
	u64 first_time; /* of its samples; both 0 where they have no times */
	u64 last_time;
	struct profile_quality quality;
	VEC(struct header_line) header;
	VEC(struct record_count) record_counts;
	VEC(struct unnamed_reason) unnamed;
};
