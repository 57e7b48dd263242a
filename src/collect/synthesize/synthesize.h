/* Records of what existed before the recording began, as the kernel would have made them. */
#pragma once

#include "collect/layout.h"

/* Where the records go. Each gets the time @time. */
struct synthesis {
	byte_vec *to;
	const struct perf_event_attr *attr;
	u64 time;
};

/* The threads of @pid, their names, and its executable mappings. False if these are unreadable. */
bool synthesize_process(const struct synthesis *synthesis, u32 pid);

/* The kernel's own code. False if this user may not know where it is. */
bool synthesize_kernel(const struct synthesis *synthesis);

/* The modules that have been loaded since the last call with @known, which starts empty. */
void synthesize_modules(const struct synthesis *synthesis, struct u64_map *known);

/* The BPF programs that are loaded. Only an administrator may list them. */
void synthesize_bpf_programs(const struct synthesis *synthesis);

/* Parses a line of /proc/PID/maps, which @map then points into. */
MUST_CHECK bool synthesize_parse_mapping(char *line, struct mmap_record *map);

static inline struct record_origin synthesis_origin(const struct synthesis *synthesis, s32 pid,
						    s32 tid)
{
	return (struct record_origin){ .time = synthesis->time, .pid = pid, .tid = tid };
}
