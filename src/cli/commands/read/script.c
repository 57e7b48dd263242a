#include "cli/browse.h"
#include "cli/command.h"
#include "cli/event_files.h"
#include "cli/message.h"
#include "cli/options/read/refusals.h"
#include "cli/options/read/sample_options.h"
#include "cli/options/read/script_options.h"
#include "cli/output_file.h"
#include "cli/overwrite.h"

#include <sprof/analysis/quality.h>
#include <sprof/profile/sample_queue.h>
#include <sprof/render/report.h>
#include <sprof/render/script.h>

/* The recorder writes the elapsed part of each wait once a second, so none comes this late. */
#define LIVE_DELAY_NS (5 * NSEC_PER_SEC)

struct arguments {
	struct input_options input;
	struct script_options script;
	struct record_options records;
	const char *last_functions;
	bool header, header_only, verbose_header;
	bool shows_kernel_path;
	bool splits_events;
};

struct printer {
	const struct arguments *arguments;
	struct profile profile;
	struct notes notes;
	struct output_file file;
	struct matcher *matcher;
	struct script *script;
	VEC(struct event_use) uses; /* by event */
	struct sample_fields seen;
	size_t headers_written;
	size_t events_seen;
	u64 delay_ns;
	struct sample_queue held;
	struct event_files event_files;
	bool saw_branches;
};

static struct error *parse_fields(void *field, const char *value)
{
	return script_fields_parse(field, value);
}

#define FIELD(member) offsetof(struct arguments, member)

static const struct option_spec options[] = {
	{ 'F', "fields", OPTION_CALL, "LIST",
	  "print these, such as comm,tid,time,ip,sym, or add and drop with + and -; the manual lists them",
	  FIELD(script.fields), parse_fields, SCRIPT_FIELD_CHOICES },
	{ 'G', "hide-call-graph", OPTION_FLAG, NULL, "print only the sampled address",
	  FIELD(script.hide_stacks) },
	{ 0, "ns", OPTION_FLAG, NULL, "print times to the nanosecond", FIELD(script.nanoseconds) },
	{ 0, "reltime", OPTION_FLAG, NULL, "print times since the first sample",
	  FIELD(script.relative_time) },
	{ 0, "deltatime", OPTION_FLAG, NULL, "print times since the sample before",
	  FIELD(script.delta_time) },
	{ 'L', "Latency", OPTION_FLAG, NULL,
	  "print the thread's name and the CPU in narrow columns", FIELD(script.narrow_heading) },
	{ 0, "stop-bt", OPTION_STRING, "LIST", "end each stack at the first of these functions",
	  FIELD(last_functions) },
	{ 0, "max-blocks", OPTION_U64, "N",
	  "list the instructions of only N blocks for brstackinsn", FIELD(script.max_blocks) },
	{ 0, "show-kernel-path", OPTION_FLAG, NULL,
	  "print the path of --vmlinux for [kernel.kallsyms]", FIELD(shows_kernel_path) },
	{ 0, "per-event-dump", OPTION_FLAG, NULL, "write each event's samples to INPUT.EVENT.dump",
	  FIELD(splits_events) },
	{ 'a', "all-cpus", OPTION_CALL_FLAG, NULL,
	  "print the samples of every CPU, as is the default", 0, option_is_default },
	{ 0, "merge-callchains", OPTION_CALL_FLAG, NULL,
	  "join deferred user stacks to their samples, as is always done", 0, option_is_default },
	{ 0, "header", OPTION_FLAG, NULL, "start with the recording's header", FIELD(header) },
	{ 0, "header-only", OPTION_FLAG, NULL, "print only the header", FIELD(header_only) },
	{ 'I', "show-info", OPTION_FLAG, NULL, "print the header, with the machine's topology",
	  FIELD(verbose_header) },
	{ 'o', "output", OPTION_STRING, "FILE", "write to this file, not to standard output",
	  FIELD(input.output) },
	{ 0 },
};

static void printer_deinit(struct printer *printer)
{
	struct profile_sample sample;

	while (sample_queue_take(&printer->held, UINT64_MAX, &sample))
		free((void *)sample.detail);
	event_files_deinit(&printer->event_files);
	output_file_deinit(&printer->file);
	message_notes(&printer->notes);
	if (printer->script)
		script_destroy(printer->script);
	if (printer->matcher)
		matcher_destroy(printer->matcher);
	vec_deinit(&printer->uses);
	sample_queue_deinit(&printer->held);
	profile_deinit(&printer->profile);
}

/* Each input may bring events of its own. */
static struct error *choose_events(struct printer *printer)
{
	const struct input_options *input = &printer->arguments->input;
	event_id event;

	printer->uses.len = 0;
	vec_resize(&printer->uses, printer->profile.events.len, 0);
	if (!input->event && !input->wall) {
		vec_for_each(use, &printer->uses)
			use->is_used = true;
		return NULL;
	}
	TRY(input_event(input, &printer->profile, &event));
	return view_use_events(&printer->profile, event, input_filter(input).all_core_types,
			       printer->uses.data);
}

static void write_new_headers(struct printer *printer)
{
	const struct arguments *arguments = printer->arguments;

	if (arguments->header || arguments->header_only || arguments->verbose_header)
		report_write_header(&printer->profile, printer->headers_written,
				    arguments->verbose_header, &printer->file.out);
	printer->headers_written = printer->profile.sources.len;
}

static struct error *write_sample(struct printer *printer, struct profile_sample sample)
{
	const struct event_use *use;

	if (unlikely(sample.detail)) {
		/* As in perf, only the filter on CPUs applies to other records. */
		if (sample.detail->is_record)
			return sample.key.cpu == NO_ID ||
					       matcher_takes_cpu(printer->matcher, sample.key.cpu) ?
				       script_write_record(printer->script, &sample) :
				       NULL;
		printer->saw_branches |=
			!!(sample.detail->attr.sample_type & PERF_SAMPLE_BRANCH_STACK);
	}
	if (unlikely(printer->uses.len < printer->profile.events.len))
		TRY(choose_events(printer));
	use = &printer->uses.data[sample.key.event];
	if (!use->is_used)
		return NULL;
	printer->seen.cpus |= sample.key.cpu != NO_ID;
	printer->seen.cgroups |= printer->profile.threads.data[sample.key.thread].cgroup != 0;
	printer->seen.times |= sample.time != 0;
	if (!matcher_takes_cpu(printer->matcher, sample.key.cpu) ||
	    !matcher_takes_time(printer->matcher, sample.key.thread, sample.time) ||
	    !matcher_takes_key(printer->matcher, &sample.key))
		return NULL;
	if (use->sample_ns)
		sample.weight = use->sample_ns;
	if (unlikely(printer->arguments->splits_events)) {
		struct output *out;

		TRY(event_files_choose(&printer->event_files, &printer->profile, &sample, &out));
		script_set_output(printer->script, out);
	}
	TRY(script_write(printer->script, &sample));
	script_set_output(printer->script, &printer->file.out);
	/* There is no point in loading the rest once nothing can be written. */
	return printer->file.out.errnum ? output_flush(&printer->file.out) : NULL;
}

static struct error *write_held(struct printer *printer, u64 until)
{
	struct profile_sample sample;

	while (sample_queue_take(&printer->held, until, &sample)) {
		struct error *error = write_sample(printer, sample);

		free((void *)sample.detail);
		TRY(error);
	}
	return NULL;
}

/* How long a sample is held, in case an earlier one follows or a filter needs the last. */
static u64 choose_delay(const struct printer *printer)
{
	const string_vec *paths = &printer->arguments->input.paths;
	bool may_be_live = paths->len == 1 && strcmp(paths->data[0], "-") == 0;

	if (printer->arguments->records.dump)
		return 0;
	if (matcher_needs_all_times(printer->matcher))
		return UINT64_MAX;
	vec_for_each(event, &printer->profile.events)
		if (event->is_off_cpu)
			return may_be_live ? LIVE_DELAY_NS : UINT64_MAX;
	return 0;
}

static struct error *observe(void *context, const struct profile *profile,
			     const struct profile_sample *sample)
{
	struct printer *printer = context;
	struct profile_sample held;

	if (unlikely(printer->headers_written < profile->sources.len)) {
		TRY(write_held(printer, UINT64_MAX));
		write_new_headers(printer);
	}
	if (unlikely(printer->events_seen < profile->events.len)) {
		printer->events_seen = profile->events.len;
		printer->delay_ns = choose_delay(printer);
	}
	if (!printer->delay_ns)
		return write_sample(printer, *sample);
	held = *sample;
	held.detail = sample->detail ? sample_detail_copy(sample->detail) : NULL;
	sample_queue_add(&printer->held, &held);
	return sample->time > printer->delay_ns ?
		       write_held(printer, sample->time - printer->delay_ns) :
		       NULL;
}

static struct error *write_samples(struct printer *printer, const struct load_options *load)
{
	struct error *failure = input_load(&printer->profile, &printer->arguments->input, load);
	struct error *unwritten = write_held(printer, UINT64_MAX);

	if (failure && unwritten)
		error_destroy(unwritten);
	TRY(failure ?: unwritten);
	TRY(matcher_check_times(printer->matcher));
	notes_add(&printer->notes,
		  filter_note_times(&printer->arguments->input.filter, &printer->profile));
	write_new_headers(printer);
	TRY(event_files_close(&printer->event_files));
	if (script_fields_named(&printer->arguments->script.fields) & BRANCH_FIELDS &&
	    printer->profile.buckets.len && !printer->saw_branches)
		notes_add(&printer->notes,
			  error_remedy(error_new("the samples have no branch stacks to print"),
				       "record with -b"));
	/* A recorder that writes into our pipe leaves its warnings to us. */
	if (profile_is_from(&printer->profile, SOURCE_STREAM))
		quality_describe_profile(&printer->profile, &printer->notes);
	else
		quality_describe_recordings(&printer->profile, &printer->notes);
	if (!printer->profile.buckets.len)
		return NULL;
	printer->seen.are_from_text = profile_is_from(&printer->profile, SOURCE_TEXT);
	printer->seen.are_from_pprof = profile_is_from(&printer->profile, SOURCE_PPROF);
	return filter_check_fields(&printer->arguments->input.filter, &printer->seen);
}

/* Samples come with their details only if something needs them, as that is slower. */
static void ask_for_details(const struct arguments *arguments, struct load_options *load)
{
	u64 fields = script_fields_named(&arguments->script.fields);

	load->records = record_options_types(&arguments->records);
	load->keep_file_order |= arguments->records.dump;
	load->details = fields & DETAIL_FIELDS || arguments->script.fields.differ_by_type;
	load->locate_branches = fields & BRANCH_FIELDS;
	load->shows_call_entry = !arguments->script.hide_stacks &&
				 !(fields & (INSTRUCTION_FIELDS | FIELD_SRCCODE));
	load->source_lines |= !!(fields & (FIELD_SRCLINE | FIELD_SRCCODE));
}

static struct error *run(struct invocation *call)
{
	struct arguments *arguments = call->arguments;
	const struct filter *filter = &arguments->input.filter;
	CLEANUP(printer_deinit) struct printer printer = { arguments };
	AUTO(error_destroy) struct error *error = NULL;
	AUTO(matcher_destroy) struct matcher *last_frames = NULL;
	AUTO(code_reader_destroy) struct code_reader *code = NULL;
	struct annotation_options code_options = browse_annotation_options(&arguments->input);
	struct load_options load;

	if (arguments->script.relative_time && arguments->script.delta_time)
		return error_new("--reltime and --deltatime exclude each other");
	if (arguments->splits_events && arguments->input.output)
		return error_new("--per-event-dump and --output exclude each other");
	arguments->script.kernel_path = arguments->shows_kernel_path ? arguments->input.vmlinux :
								       NULL;
	arguments->script.dumps_records = arguments->records.dump;
	arguments->script.max_stack = filter->max_stack;
	TRY(overwrite_check_options(&arguments->input));
	TRY(input_load_options(&arguments->input, &load));
	load.depth = arguments->header_only ? LOAD_HEADER : LOAD_EVERYTHING;
	load.keep_timeline = load.keep_cpus = false;
	load.notes = &printer.notes;
	load.observe = observe;
	load.context = &printer;
	ask_for_details(arguments, &load);

	if (arguments->last_functions)
		TRY(matcher_create(&(struct filter){ .symbols = arguments->last_functions },
				   &printer.profile, &last_frames));
	if (load.details)
		TRY(code_reader_create(&code_options, &printer.profile, &printer.notes, &code));
	arguments->script.last_frames = last_frames;
	arguments->script.code = code;
	TRY(matcher_create(filter, &printer.profile, &printer.matcher));
	arguments->script.own = matcher_own_code(printer.matcher);
	TRY(output_file_open(&printer.file, arguments->input.output, OUTPUT_PAGED));
	load.output_fd = printer.file.out.fd;
	printer.script = script_create(&printer.profile, &arguments->script, &printer.file.out);
	error = write_samples(&printer, &load);
	if (!error || printer.file.out.errnum)
		return output_file_close(&printer.file);
	/* Show the samples up to the fault, and not up to the end of some buffer. */
	error_destroy(output_flush(&printer.file.out));
	return TAKE(error);
}

static const struct option_group groups[] = {
	{ "Output", options },
	{ "Records", script_record_options, FIELD(records) },
	INPUT_GROUPS(struct arguments, input),
	{ "Samples", input_sample_options, FIELD(input) },
	INPUT_PERF_GROUPS(struct arguments, input),
	{ 0 },
};

static const struct example examples[] = {
	{ "sprof script", "every sample with its stack, as perf script prints it" },
	{ "sprof script -F +pid -o profile.txt", "the same with process ids, for other viewers" },
	{ "sprof script -G -F time,ip,sym --reltime", "one line for each sample" },
	{ "sprof script -F ip,brstacksym", "the branches that led to each sample, from record -b" },
	{ 0 },
};

const struct command command_script = {
	.name = "script",
	.summary = "print each sample of a recording, in time order",
	.groups = groups,
	.refusals = OPTION_REFUSALS(script_refusals, itrace_refusals, stitch_refusals),
	.examples = examples,
	COMMAND_ARGUMENTS(struct arguments),
	.run = run,
};
