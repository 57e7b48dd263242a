/* The text of `script`: each sample as it is loaded, in perf's layout. */
#pragma once

#include <sprof/analysis/own.h>
#include <sprof/base/output.h>

enum script_field {
	FIELD_COMM = 1 << 0,
	FIELD_PID = 1 << 1,
	FIELD_TID = 1 << 2,
	FIELD_CPU = 1 << 3,
	FIELD_TIME = 1 << 4,
	FIELD_PERIOD = 1 << 5,
	FIELD_EVENT = 1 << 6,
	FIELD_TRACE = 1 << 7,
	FIELD_ADDR = 1 << 8,
	FIELD_IP = 1 << 9,
	FIELD_SYM = 1 << 10,
	FIELD_SYMOFF = 1 << 11,
	FIELD_DSO = 1 << 12,
	FIELD_SRCLINE = 1 << 13,
	FIELD_CGROUP = 1 << 14,
};

#define SCRIPT_FIELD_CHOICES \
	"comm pid tid cpu time period event trace addr ip sym symoff dso srcline cgroup"

/* Zeroed, it stands for the defaults, which depend on what each sample has. */
struct script_fields {
	u32 added, removed;
	bool replaces_defaults;
};

/* Takes "comm,time" or, to change the defaults, "+pid,-dso". */
MUST_CHECK struct error *script_fields_parse(struct script_fields *fields, const char *text);

struct script_options {
	struct script_fields fields;
	u64 max_stack; /* 0 for all */
	struct own_code *own; /* borrowed; if it is not NULL, stacks show only the user's code */
	bool hide_stacks;
	bool nanoseconds;
	bool relative_time; /* since the first sample */
	bool delta_time; /* since the sample before */
};

struct script;

/* Borrows all three. @profile may grow between samples. */
NEVER_NULL struct script *script_create(const struct profile *profile,
					const struct script_options *options, struct output *out);
void script_destroy(struct script *script);
DEFINE_AUTO(struct script, script_destroy)

/* Fails if a field was asked for that @sample lacks. */
MUST_CHECK struct error *script_write(struct script *script, const struct profile_sample *sample);
