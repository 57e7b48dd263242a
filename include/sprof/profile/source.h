/* What a profile knows of one input, apart from its samples. The profile owns all of it. */
#pragma once

#include <sprof/base/strpool.h>

/* Why a stack is truncated. Recordings store counts in this order, so new causes go last. */
enum cut_cause {
	CUT_UNEXPLAINED, /* its last frame has a rule, which led to no caller */
	CUT_COPY_SIZE,
	CUT_OUTSIDE_COPY, /* on another stack, or past a page that was not present */
	CUT_NO_RULES,
	CUT_NO_BINARY,
	CUT_NO_MAPPING,
	CUT_JIT,
	CUT_IN_BPF, /* the walk there stopped, further up the stack than a copy would reach */
	CUT_FRAME_POINTER,
	CUT_PRECISE,
	CUT_RETURN_PROBE,
	CUT_RUNTIME_FRAME, /* a language runtime's frame led to no caller that could be proved */
	CUT_RUNTIME_DEPTH, /* a runtime's frames filled the chain of a walk in BPF */
	CUT_CAUSES
};

/* Recordings store these bits. */
enum setup_flags {
	SETUP_KNOWN = 1 << 0, /* without it, the next five are not known */
	SETUP_ROOT = 1 << 1,
	SETUP_HAS_BPF = 1 << 2,
	SETUP_LACKS_BPF = 1 << 3, /* and being root would not bring it */
	SETUP_PER_THREAD = 1 << 4, /* --per-thread */
	SETUP_KERNEL_REFUSED = 1 << 5, /* the kernel is left out, though the user did not ask */
	SETUP_FIXED_PERIOD = 1 << 6,
	SETUP_UNWOUND_BY_READER = 1 << 7, /* never stored */
};

/* How a recording was made, which decides the remedies that are open to its maker. */
struct recording_setup {
	u32 flags;
	u32 copy_size; /* 0 if no stacks were copied */
};

/* What the recorder knew to be missing. Zero also stands for "not known". */
struct profile_quality {
	u64 lost_samples;
	u64 throttled_ns; /* CPU time for which the kernel stopped sampling */
	u64 throttle_count;
	u64 target_cpu_ns; /* CPU time that the target used while it was recorded */
	u64 target_kernel_ns; /* the part of it spent in the kernel */
	bool kernel_excluded; /* only user space was sampled */
	bool walked_in_bpf;
	u64 skipped_samples; /* a lower bound on those dropped as they interrupted other BPF code */
	u64 others_lost; /* lost samples of shared CPUs that were attributed to other tasks */
	u64 lost_with_room; /* of the lost samples, those that no full buffer explains */
	/* One period for each thread that ended with an event of its own: the most that can escape. */
	u64 ended_periods_ns;
	struct recording_setup setup;
	u64 cuts[CUT_CAUSES]; /* the truncated stacks, by cause */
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
	SOURCE_PPROF,
	SOURCE_DATABASE,
};

struct profile_source {
	str_id path;
	str_id host;
	str_id arch;
	str_id command_line;
	str_id boot_id; /* of the kernel that was recorded; may be empty */
	/*
	 * The source that its threads are listed under: itself, or an earlier recording of the same
	 * boot, if the profile has no times that would tell the two apart.
	 */
	u32 thread_source;
	enum source_kind kind;
	u64 run_command; /* tells commands apart, if it holds whole runs of one; otherwise 0 */
	u64 code_address_mask; /* strips the host's signed return addresses; 0 if not known */
	u64 captured_at; /* seconds since 1970, or 0 */
	u64 first_time; /* of its samples; both 0 where they have no times */
	u64 last_time;
	/* Added to a sample's time, it gives nanoseconds since 1970. It may have wrapped around. */
	u64 clock_offset;
	bool has_clock_offset;
	struct profile_quality quality;
	VEC(struct header_line) header;
	VEC(struct record_count) record_counts;
	VEC(struct unnamed_reason) unnamed;
};
