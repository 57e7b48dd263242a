/* The line that starts a sample in perf script's output, up to the name of its event. */
#pragma once

#include "words.h"

/* "VM: VCPU: comm pid/tid [cpu] misc tod time: period event: rest". It points into the line. */
struct heading {
	struct text_span comm;
	struct text_span event;
	s32 pid; /* -1 where the line has none, as is @tid */
	s32 tid;
	u32 cpu; /* or NO_ID */
	bool has_time;
	bool has_period;
	bool has_guest; /* machine_pid or vcpu */
	u64 time; /* the time of day, if the line has only that */
	u64 period;
	const char *rest; /* with its padding; see fields.h */
};

/*
 * Any of the fields may be missing, so every line gives some @heading. Returns whether the line is
 * surely a heading: it has a time, or an event after a number.
 */
bool heading_parse(const char *line, struct heading *heading);
/* Like heading_parse(), for a line known to have perf's padding, however short it is. */
bool heading_parse_padded(const char *line, struct heading *heading);
