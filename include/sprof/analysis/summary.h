/*
 * The facts of `sprof summary`: what ran, where the time of the user's own code went, and which
 * stretches of time differ from the rest. docs/summary.md has the rules.
 *
 * Load the profile with source lines and its timeline.
 */
#pragma once

#include <sprof/analysis/view.h>

/* The most that a summary keeps of programs, of functions and of lines. */
#define SUMMARY_MAX_ROWS 10
#define SUMMARY_MAX_PATHS 4
#define SUMMARY_MAX_STRETCHES 3

/* An index into summary.names. */
typedef u32 name_id;

/* The functions of one object whose names agree without their template arguments. */
struct summary_name {
	const char *text;
	const char *object; /* empty for a task, and where the input names no objects */
	bool is_own;
	bool is_kernel;
	bool is_unnamed; /* @text is made of an offset */
	bool is_task; /* it names a program or a thread */
};

/* The programs, or the threads, by their names. */
struct summary_tasks {
	VEC(struct summary_task {
		name_id name;
		u64 weight;
	}) largest;
	size_t count;
};

/* A function or a source line. */
struct summary_place {
	name_id function;
	const char *file; /* of a line */
	u32 line;
	u64 self; /* in the user's code, this includes the library code that it calls */
	u64 total; /* of a function: with all that it calls */
	name_id callee; /* the library function that has the most of @self, or NO_ID */
	u64 callee_weight;
};

typedef VEC(struct summary_place) summary_place_vec;

/* No sample is on two paths. */
struct summary_path {
	u32_vec steps; /* of name_id, from the root */
	u64 weight;
	bool goes_on; /* some of the weight is in functions that the last step calls */
};

enum stretch_kind {
	STRETCH_FUNCTION, /* a function ran far more than it does in the rest */
	STRETCH_PAUSE, /* nothing ran */
};

/* Nanoseconds from the start of the recording, rounded outwards to milliseconds. */
struct summary_span {
	u64 start;
	u64 end;
};

struct summary_stretch {
	enum stretch_kind kind;
	struct summary_span span; /* the first of @spans that is about as long as the largest */
	VEC(struct summary_span) spans; /* each time that it happened, in order */
	name_id function; /* of a pause: where the wait was, or else the last sample before it */
	name_id caller; /* the user's nearest function, if @function is not theirs; or NO_ID */
	name_id program; /* NO_ID unless there are several */
	bool is_in_wait; /* @function is that of a recorded wait */
	/* The samples in @span and outside all of @spans, and those of them that have @function. */
	u64 samples, function_samples;
	u64 other_samples, other_function_samples;
	double cpus, other_cpus; /* likewise, how many CPUs it keeps busy; 0 if that is not known */
	bool differs_in_rate; /* and not in its share: the program did more of the same */
};

enum stretch_search {
	SEARCH_DONE,
	SEARCH_NO_TIMES,
	SEARCH_SEVERAL_INPUTS,
	SEARCH_TOO_SHORT,
};

struct summary {
	const struct view *view;
	VEC(struct summary_name) names;
	struct strpool texts;

	u64 duration_ns; /* from the first sample to the last, summed over inputs; 0 if not known */
	u32 process_count; /* 0 where the input does not say */
	u32 thread_count;
	/* These two leave out the idle task, and are the base of every share. */
	u64 samples;
	u64 weight;
	u64 own_weight; /* with the user's code anywhere on the stack */
	/* The running samples, in nanoseconds if @has_cpu_time, and otherwise in the view's unit. */
	u64 user, kernel, idle;
	bool has_cpu_time;
	bool tells_kernel; /* the input would show a sample in the kernel as such */
	bool names_objects;
	bool has_several_programs; /* that matter, so paths and stretches name theirs */
	bool counts_samples; /* false for folded stacks, whose counts may be of anything */
	bool follows_frame_pointers; /* some stacks were not unwound, and may lack callers unmarked */
	bool has_short_names; /* a name has lost its template arguments */

	/* Each of these has the largest first. */
	struct summary_tasks programs, threads;
	summary_place_vec own_functions;
	summary_place_vec other_functions; /* of the samples that have none of the user's code */
	summary_place_vec lines; /* the user's; or anyone's, if no sample has the user's code */
	VEC(struct summary_path) paths;
	VEC(struct summary_stretch) stretches;
	enum stretch_search search;
};

struct summary_input {
	const struct view *view; /* with whole stacks: see filter.keeps_frames */
	const struct filter *filter; /* of both views */
	const struct view *waits; /* of the event OFF_CPU_EVENT_NAME; may be NULL */
	struct own_code *own;
};

/* Borrows the views of @input. */
MUST_CHECK struct error *summary_init(struct summary *summary, const struct summary_input *input);
/* Accepts a zeroed one. */
void summary_deinit(struct summary *summary);

/* The half width of the 95% confidence interval of a share, at its widest, in percent.
 * It is 0 if the number of samples is 0 or not known, or if the view has waits, which are measured and not sampled. */
double summary_margin(const struct summary *summary);

/* "+3.001,+3.204", as --time takes it. The caller frees it. */
NEVER_NULL char *summary_span_text(struct summary_span span);

static inline const struct summary_name *summary_name(const struct summary *summary, name_id id)
{
	return &summary->names.data[id];
}
