/* The line that starts a sample in perf script's output, with any choice of its fields. */
#pragma once

#include <sprof/base/types.h>

struct text_span {
	const char *at;
	size_t length;
};

/* "comm pid/tid [cpu] time: period event: rest". It points into the line. */
struct heading {
	struct text_span comm;
	struct text_span event;
	s32 pid; /* -1 where the line has none, as is @tid */
	s32 tid;
	u32 cpu; /* or NO_ID */
	bool has_time;
	bool has_period;
	u64 time;
	u64 period;
	const char *rest;
};

/* Returns false unless @line has a time, or an event after a thread. */
bool heading_parse(const char *line, struct heading *heading);
/* For a line that frames follow, and which has neither. */
void heading_parse_bare(const char *line, struct heading *heading);
