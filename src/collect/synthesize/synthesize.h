/* Synthesizes the kernel's records for tasks and code that predate the recording. */
#pragma once

#include "collect/layout.h"

/* Where the records go. Each gets the time @time. */
struct synthesis {
	byte_vec *to;
	const struct perf_event_attr *attr;
	u64 time;
	bool omits_code; /* synthesize_process() gives only threads and names */
};

/* Appends the threads, names and executable mappings of @pid. False if they are unreadable. */
bool synthesize_process(const struct synthesis *synthesis, u32 pid);

/* Each appends records of @pid that only other tools have a use for. */
void synthesize_data_mappings(const struct synthesis *synthesis, u32 pid);
void synthesize_namespaces(const struct synthesis *synthesis, u32 pid);

/* Appends the mapping of the kernel's image. False if its address is hidden from this user. */
bool synthesize_kernel(const struct synthesis *synthesis);

/* Appends the modules loaded since the last call with @known, which starts empty. */
void synthesize_modules(const struct synthesis *synthesis, struct u64_map *known);

/* Appends the loaded BPF programs. Only an administrator may list them. */
void synthesize_bpf_programs(const struct synthesis *synthesis);

/* Parses a line of /proc/PID/maps, which @map then points into. */
MUST_CHECK bool synthesize_parse_mapping(char *line, struct mmap_record *map);

static inline struct record_origin synthesis_origin(const struct synthesis *synthesis, s32 pid,
						    s32 tid)
{
	return (struct record_origin){ .time = synthesis->time, .pid = pid, .tid = tid };
}
