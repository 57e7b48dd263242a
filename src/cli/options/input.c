#include "input.h"

#include "cli/message.h"
#include "cli/options/read/sample_options.h"
#include "cli/overwrite.h"
#include "database_input.h"

#include <sprof/analysis/callers.h>
#include <sprof/analysis/histogram.h>
#include <sprof/analysis/quality.h>
#include <sprof/base/clock.h>
#include <sprof/base/escape.h>

#include <stdio.h>

#define PROGRESS_DELAY_NS (500 * NSEC_PER_MSEC)
#define PROGRESS_INTERVAL_NS (100 * NSEC_PER_MSEC)
#define PROGRESS_WIDTH 60
#define CLEAR_LINE "\r\033[K"

#define FIELD(member) offsetof(struct input_options, member)

const struct option_spec input_file_options[] = {
	{ 'i', "input", OPTION_STRINGS, "FILE",
	  "read this file, folder or clickhouse:// URL, or - for standard input; repeat to merge (default: perf.data)",
	  FIELD(paths) },
	{ 'f', "force", OPTION_FLAG, NULL, "read a file that belongs to another user",
	  FIELD(force) },
	{ 0 },
};

static struct error *parse_own(void *field, const char *value)
{
	*(const char **)field = value ?: "";
	return NULL;
}

const struct option_spec input_name_options[] = {
	{ 0, "own", OPTION_CALL_ATTACHED, "REGEX",
	  "charge library code to the nearest line of your own; REGEX matches your paths or functions",
	  FIELD(filter.own), parse_own },
	{ 0, "no-demangle", OPTION_FLAG, NULL, "leave C++ and Rust names mangled",
	  FIELD(no_demangle) },
	{ 0, "no-inline", OPTION_FLAG, NULL, "leave out inlined functions", FIELD(no_inline) },
	{ 0, "runtime-internals", OPTION_FLAG, NULL,
	  "keep the code of Python, Java or Node.js itself between the program's frames",
	  FIELD(runtime_internals) },
	{ 0, "short-names", OPTION_FLAG, NULL,
	  "fold template arguments, and merge what then agrees", FIELD(short_names) },
	{ 0, "kallsyms", OPTION_STRING, "FILE", "name kernel code from this copy of /proc/kallsyms",
	  FIELD(kallsyms) },
	{ 'k', "vmlinux", OPTION_STRING, "FILE", "name kernel code from this image",
	  FIELD(vmlinux) },
	{ 0 },
};

const struct option_spec input_binary_options[] = {
	{ 0, "symfs", OPTION_STRING, "DIR", "look for binaries and debug files under this folder",
	  FIELD(symfs) },
	{ 0, "unwinder", OPTION_STRING, "NAME",
	  "unwind raw stacks with builtin (default) or libunwind", FIELD(unwinder), NULL,
	  "builtin libunwind" },
	{ 0 },
};

const struct option_spec input_event_options[] = {
	{ 0, "event", OPTION_STRING, "NAME", "show this event of the recording", FIELD(event) },
	{ 0, "wall", OPTION_FLAG, NULL,
	  "add running and waiting time, in nanoseconds; needs record --off-cpu", FIELD(wall) },
	{ 0 },
};

const struct option_spec input_comm_cpu_options[] = {
	{ 'c', "comms", OPTION_STRING, "LIST", "keep threads with these names",
	  FIELD(filter.comms) },
	{ 'C', "cpu", OPTION_STRING, "LIST", "keep these CPUs, such as 0,2-3", FIELD(filter.cpus) },
	{ 0 },
};

const struct option_spec input_filter_options[] = {
	{ 0, "pid", OPTION_STRING, "LIST", "keep these processes", FIELD(filter.pids) },
	{ 0, "tid", OPTION_STRING, "LIST", "keep these threads", FIELD(filter.tids) },
	{ 0, "cgroups", OPTION_STRING, "LIST", "keep these cgroups, and those below them",
	  FIELD(filter.cgroups) },
	{ 'd', "dsos", OPTION_STRING, "LIST", "keep samples taken in these objects",
	  FIELD(filter.dsos) },
	{ 'S', "symbols", OPTION_STRING, "LIST", "keep samples taken in these functions",
	  FIELD(filter.symbols) },
	{ 0, "time", OPTION_STRING, "RANGE",
	  "keep these times: +3,+3.2 from the start, 14:05,14:06:30, START,STOP in seconds, or shares such as 0%-10% and 10%/2",
	  FIELD(filter.time) },
	{ 0, "focus", OPTION_STRING, "REGEX", "keep stacks with a function that matches",
	  FIELD(filter.focus) },
	{ 0, "ignore", OPTION_STRING, "REGEX", "drop stacks with a function that matches",
	  FIELD(filter.ignore) },
	{ 0, "max-stack", OPTION_U64, "N", "use only the N addresses of a stack nearest its leaf",
	  FIELD(filter.max_stack) },
	{ 0 },
};

struct filter input_filter(const struct input_options *options)
{
	struct filter filter = options->filter;

	filter.merge_names |= options->short_names;
	filter.all_core_types |= options->event ? !strchr(options->event, '/') :
						  !options->offers_events;
	return filter;
}

struct error *input_load_options(const struct input_options *options, struct load_options *load)
{
	*load = options->load;
	load->symfs = options->symfs;
	load->kallsyms = options->kallsyms;
	load->vmlinux = load->ignore_vmlinux ? NULL : options->vmlinux;
	load->no_demangle = options->no_demangle;
	load->no_inline = options->no_inline;
	load->runtime_internals = options->runtime_internals;
	load->short_names = options->short_names;
	load->source_lines = options->needs_lines || options->filter.own;
	load->keep_timeline = options->needs_timeline || options->needs_waits ||
			      filter_uses_times(&options->filter);
	load->keep_waits = options->needs_waits;
	load->keep_command_lines = options->needs_command_lines || options->sorts_by_command_line;
	load->keep_runs = options->needs_runs;
	load->keep_cpus = options->needs_cpus || options->filter.cpus;
	load->force = options->force;
	if (options->unwinder && strcmp(options->unwinder, "libunwind") == 0)
		load->unwinder = UNWIND_LIBUNWIND;
	else if (options->unwinder && strcmp(options->unwinder, "builtin") != 0)
		return error_remedy(error_new("unknown unwinder '%s'", options->unwinder),
				    "choose builtin or libunwind");
	if (options->event && options->wall)
		return error_new("--event and --wall exclude each other");
	return filter_check(&options->filter);
}

struct error *input_event(const struct input_options *options, const struct profile *profile,
			  event_id *event)
{
	*event = EVENT_WALL;
	return options->wall ? NULL : view_find_event(profile, options->event, event);
}

/* One line on standard error, which a short load never shows. */
struct progress_line {
	u64 next_ns;
	bool is_shown;
};

static void show_progress(void *context, const struct load_progress *progress)
{
	struct progress_line *line = context;
	u64 now = clock_now_ns();
	AUTO_FREE char *activity = NULL;
	CLEANUP(output_deinit) struct output out = output_to_fd(STDERR_FILENO, "standard error");

	if (now < line->next_ns)
		return;
	line->next_ns = now + PROGRESS_INTERVAL_NS;
	line->is_shown = true;
	/* A line that wraps could not be erased. */
	activity = string_copy_n(progress->activity, PROGRESS_WIDTH);
	output_string(&out, CLEAR_LINE "sprof: ");
	escape_text(&out, activity);
	if (progress->total)
		output_format(&out, ": %.0f%%",
			      100 * (double)progress->done / (double)progress->total);
	else
		output_format(&out, ": %llu MB", progress->done / MIB);
	error_destroy(output_flush(&out));
}

static struct error *load_path(struct profile *profile, const char *path,
			       const struct input_options *options, const struct load_options *load)
{
	if (database_is_url(path))
		return database_input_load(profile, path, options, load);
	TRY(database_input_refuse(options));
	return load_profile(profile, &path, 1, load);
}

struct error *input_load(struct profile *profile, const struct input_options *options,
			 const struct load_options *load)
{
	struct progress_line line = { clock_now_ns() + PROGRESS_DELAY_NS };
	struct load_options watched = *load;
	struct error *error;

	profile->shows_source_paths = options->shows_source_paths;
	/* An observer prints as it goes, which is progress enough. */
	if (!load->observe && isatty(STDERR_FILENO)) {
		watched.progress = show_progress;
		watched.progress_context = &line;
	}
	error = load_path(profile, options->paths.len ? options->paths.data[0] : INPUT_DEFAULT_PATH,
			  options, &watched);
	for (size_t i = 1; !error && i < options->paths.len; i++)
		error = load_path(profile, options->paths.data[i], options, &watched);
	if (line.is_shown)
		fputs(CLEAR_LINE, stderr);
	if (options->verbose)
		input_tell_sources(profile);
	return error ?: overwrite_check_binaries(options->output, profile);
}

static struct error *note_other_events(const struct view *view)
{
	const struct profile *profile = view->profile;
	CLEANUP(output_deinit) struct output others = output_to_memory();
	bool has_waits = false;

	for (event_id id = 0; id < profile->events.len; id++) {
		const struct profile_event *event = &profile->events.data[id];

		if (id == view->event || !event->samples ||
		    (view->adds_core_types &&
		     view_is_core_cycles(profile_text(profile, event->name))))
			continue;
		output_format(&others, "%s%s", others.len ? ", " : "",
			      profile_text(profile, event->name));
		has_waits |= event->is_off_cpu;
	}
	if (!others.len)
		return NULL;
	return error_remedy(error_new("this shows %s only; the recording also has %s", view->name,
				      output_text(&others)),
			    "choose with --event NAME%s",
			    has_waits ? ", or add running and waiting time with --wall" : "");
}

static struct error *note_no_samples(const struct view *view, bool of_any_event)
{
	u64 recorded = 0;

	vec_for_each(event, &view->profile->events)
		recorded += event->samples;
	if (!recorded)
		return error_new("the recording has no samples");
	if (view->samples || of_any_event)
		return NULL;
	return error_new("no sample of %s passes the filters", view->name);
}

static struct error *note_no_own_code(const struct view *view, const char *pattern)
{
	if (!view->own || !view->rows.len)
		return NULL;
	vec_for_each(row, &view->rows)
		if (own_code_nearest(view->own, row->key.stack) != NO_ID)
			return NULL;
	return error_remedy(error_new("--own changes nothing, as no sample of %s has code that %s",
				      view->name, pattern[0] ? "matches" : "looks like your own"),
			    "name your source folder, binary or functions with --own=REGEX");
}

static struct error *note_no_command_lines(const struct profile *profile)
{
	vec_for_each(thread, &profile->threads)
		if (thread->command_line)
			return NULL;
	if (profile_is_from(profile, SOURCE_DATABASE))
		return error_new("a database has no command lines, so names stand in for them");
	return error_remedy(error_new("the input has no command lines, so names stand in for them"),
			    "record with this sprof, and without --no-cmdline");
}

struct error *input_make_view(struct input *input, const struct input_options *options)
{
	struct filter filter = input_filter(options);
	event_id event;

	view_deinit(&input->view);
	TRY(input_event(options, &input->profile, &event));
	return view_init(&input->view, &input->profile, event, &filter);
}

static struct error *load_and_view(struct input *input, const struct input_options *options)
{
	struct load_options load;

	TRY(overwrite_check_options(options));
	TRY(input_load_options(options, &load));
	load.notes = &input->warnings;
	TRY(input_load(&input->profile, options, &load));
	TRY(traits_check_recorded(&input->profile, options->needs_traits));
	if (options->ignored_callees)
		TRY(error_context(callers_drop_callees(&input->profile, options->ignored_callees),
				  "--ignore-callees"));
	if (options->parent)
		TRY(error_context(callers_mark_parents(&input->profile, options->parent,
						       options->parent_is_outermost),
				  "--parent"));
	/* Nothing more will be added, and a large profile's views can use the memory. */
	hash_index_deinit(&input->profile.stack_index);
	hash_index_deinit(&input->profile.bucket_index);
	hash_index_deinit(&input->profile.location_index);
	TRY(input_make_view(input, options));
	if (options->sorts_by_command_line && input->view.samples)
		notes_add(&input->warnings, note_no_command_lines(&input->profile));
	if (!input->view.whole_samples)
		notes_add(&input->warnings, filter_note_times(&options->filter, &input->profile));
	notes_add(&input->warnings, note_no_own_code(&input->view, options->filter.own));
	if (!options->event && !options->wall && !options->offers_events)
		notes_add(&input->warnings, note_other_events(&input->view));
	notes_add(&input->warnings, note_no_samples(&input->view, options->offers_events));
	return NULL;
}

struct error *input_open(struct input *input, const struct input_options *options)
{
	struct error *error = load_and_view(input, options);

	for (size_t i = 0; !options->quiet && i < input->warnings.list.len; i++)
		message_warning(input->warnings.list.data[i]);
	if (error || !options->needs_weight || input->view.weight)
		return error;
	return error_new("nothing was written, as %s", input->view.samples ?
							       "the samples have no weight" :
							       "there are no samples to show");
}

struct error *input_open_path(struct input *input, const struct input_options *options,
			      const char *path)
{
	struct input_options one = *options;

	one.paths = (string_vec){ &path, 1, 1 };
	one.needs_weight = false;
	one.needs_runs = true;
	return input_open(input, &one);
}

void input_deinit(struct input *input)
{
	view_deinit(&input->view);
	profile_deinit(&input->profile);
	notes_deinit(&input->warnings);
}

void input_warn_quality(const struct input *input)
{
	struct notes notes = { 0 };

	quality_describe_view(&input->view, &notes);
	message_notes(&notes);
}
