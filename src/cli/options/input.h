/*
 * What every command that reads a recording shares: its options, and one call
 * that turns them into a profile and a view.
 *
 *	struct arguments { struct input_options input; ... };
 *	groups[] = { { "Output", own_options }, INPUT_GROUPS(struct arguments, input), { 0 } };
 *
 *	CLEANUP(input_deinit) struct input input = { 0 };
 *	TRY(input_open(&input, &arguments->input));
 *
 * These groups take the letters -i -f -k -c -d -S -C.
 */
#pragma once

#include "options.h"

#include <sprof/analysis/view.h>
#include <sprof/fleet/query.h>
#include <sprof/load/load.h>

#define INPUT_DEFAULT_PATH "perf.data"

/* Zeroed, it holds the defaults. */
struct input_options {
	string_vec paths; /* none stands for perf.data */
	bool force;
	const char *output; /* the -o of a command that has one; no input may be that file */

	const char *kallsyms;
	const char *vmlinux;
	const char *symfs;
	const char *unwinder;
	bool no_demangle;
	bool no_inline;
	bool runtime_internals;
	bool short_names;

	struct filter filter;
	const char *event;
	bool wall;
	struct database_options {
		const char *since, *until, *hosts;
		string_vec labels;
	} database;

	const char *ignored_callees, *parent; /* regular expressions; see analysis/callers.h */
	bool parent_is_outermost;
	bool shows_source_paths;
	bool verbose;
	bool quiet; /* input_open() prints no warnings */
	struct load_options load; /* the loader's options that the other fields do not stand for */

	/* What the command needs beyond what its options imply. */
	u32 needs_traits; /* a bit for each that some event must have been recorded with */
	bool needs_timeline;
	bool needs_cpus;
	bool needs_waits; /* their counts, lengths and wakers, and so the timeline too */
	bool needs_command_lines;
	bool needs_runs; /* as a comparison does */
	bool sorts_by_command_line; /* so it needs them, and their absence gets a warning */
	bool needs_lines; /* the file and line of each frame */
	bool needs_weight; /* an empty view is an error, as an empty graph would pass for a result */
	bool offers_events; /* it shows the other events too, so no warning names them */
	u32 ignores; /* the enum query_ignores that it does not show, which a database then sums over */
};

/* The offsets of all these tables are into struct input_options. */
extern const struct option_spec input_file_options[]; /* -i and -f */
extern const struct option_spec input_name_options[];
extern const struct option_spec input_binary_options[]; /* --symfs and --unwinder */
extern const struct option_spec input_event_options[]; /* --event and --wall */
extern const struct option_spec input_comm_cpu_options[]; /* -c and -C, which diff has its own of */
extern const struct option_spec input_filter_options[]; /* the other filters */
extern const struct option_spec input_database_options[]; /* --since, --until, --hosts, --label */

/* clang-format off */
#define INPUT_GROUPS(type, member)                                   \
	{ "Input", input_file_options, offsetof(type, member) },     \
	{ "Events", input_event_options, offsetof(type, member) },   \
	{ "Filters", input_comm_cpu_options, offsetof(type, member) }, \
	{ NULL, input_filter_options, offsetof(type, member) },      \
	{ "Database", input_database_options, offsetof(type, member) }, \
	{ "Names", input_name_options, offsetof(type, member) },     \
	{ "Binaries", input_binary_options, offsetof(type, member) }
/* clang-format on */

/* Zero-initialise, and do not move it: @view points to @profile. */
struct input {
	struct profile profile;
	struct view view; /* of the event that was asked for, or the first that has samples */
	struct notes warnings; /* already printed; kept for the browser and for exports */
};

/* Loads the inputs, with progress on a terminal and warnings on standard error, and filters them. */
MUST_CHECK struct error *input_open(struct input *input, const struct input_options *options);
/* The same for @path, whatever -i says: the other side of a comparison. */
MUST_CHECK struct error *input_open_path(struct input *input, const struct input_options *options,
					 const char *path);
/* Makes the view again, for a caller that has changed the profile. */
MUST_CHECK struct error *input_make_view(struct input *input, const struct input_options *options);
void input_deinit(struct input *input);

/* For commands that do not use input_open(): the loader's options and the view's filter. */
MUST_CHECK struct error *input_load_options(const struct input_options *options,
					    struct load_options *load);
struct filter input_filter(const struct input_options *options);
/* The event that @options choose, which may be EVENT_WALL. */
MUST_CHECK struct error *input_event(const struct input_options *options,
				     const struct profile *profile, event_id *event);
/* Loads the inputs of @options as @load says. The loader's warnings go to @load->notes. */
MUST_CHECK struct error *input_load(struct profile *profile, const struct input_options *options,
				    const struct load_options *load);

/* Warns on standard error of what the samples lack, for outputs that have no place for notes. */
void input_warn_quality(const struct input *input);
