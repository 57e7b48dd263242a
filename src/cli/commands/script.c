#include "cli/command.h"
#include "cli/message.h"
#include "cli/options/input.h"
#include "cli/output_file.h"
#include "cli/overwrite.h"

#include <sprof/analysis/quality.h>
#include <sprof/render/report.h>
#include <sprof/render/script.h>

struct arguments {
	struct input_options input;
	struct script_options script;
	bool header, header_only, verbose_header;
};

struct session {
	const struct arguments *arguments;
	struct profile profile;
	struct notes notes;
	struct output_file file;
	struct matcher *matcher;
	struct script *script;
	VEC(struct event_use) uses; /* by event */
	struct sample_fields seen;
	size_t headers_written;
	/* Samples wait here if a filter needs to know when the recording ends. */
	bool holds_samples;
	VEC(struct profile_sample) held;
	struct arena traces;
};

static struct error *parse_fields(void *field, const char *value)
{
	return script_fields_parse(field, value);
}

#define FIELD(member) offsetof(struct arguments, member)

static const struct option_spec options[] = {
	{ 'F', "fields", OPTION_CALL, "LIST",
	  "print these, or add and drop with + and -: " SCRIPT_FIELD_CHOICES, FIELD(script.fields),
	  parse_fields, SCRIPT_FIELD_CHOICES },
	{ 'G', "hide-call-graph", OPTION_FLAG, NULL, "print only the sampled address",
	  FIELD(script.hide_stacks) },
	{ 0, "ns", OPTION_FLAG, NULL, "print times to the nanosecond", FIELD(script.nanoseconds) },
	{ 0, "reltime", OPTION_FLAG, NULL, "print times since the first sample",
	  FIELD(script.relative_time) },
	{ 0, "deltatime", OPTION_FLAG, NULL, "print times since the sample before",
	  FIELD(script.delta_time) },
	{ 0, "header", OPTION_FLAG, NULL, "start with the recording's header", FIELD(header) },
	{ 0, "header-only", OPTION_FLAG, NULL, "print only the header", FIELD(header_only) },
	{ 'I', "show-info", OPTION_FLAG, NULL, "print the header, with the machine's topology",
	  FIELD(verbose_header) },
	{ 'o', "output", OPTION_STRING, "FILE", "write to this file, not to standard output",
	  FIELD(input.output) },
	{ 0 },
};

static void session_deinit(struct session *session)
{
	output_file_deinit(&session->file);
	message_notes(&session->notes);
	if (session->script)
		script_destroy(session->script);
	if (session->matcher)
		matcher_destroy(session->matcher);
	vec_deinit(&session->uses);
	vec_deinit(&session->held);
	arena_deinit(&session->traces);
	profile_deinit(&session->profile);
}

/* Each input may bring events of its own. */
static struct error *choose_events(struct session *session)
{
	const struct input_options *input = &session->arguments->input;
	event_id event;

	session->uses.len = 0;
	vec_resize(&session->uses, session->profile.events.len, 0);
	if (!input->event && !input->wall) {
		vec_for_each(use, &session->uses)
			use->is_used = true;
		return NULL;
	}
	TRY(input_event(input, &session->profile, &event));
	return view_use_events(&session->profile, event, input_filter(input).all_core_types,
			       session->uses.data);
}

static void write_new_headers(struct session *session)
{
	const struct arguments *arguments = session->arguments;

	if (arguments->header || arguments->header_only || arguments->verbose_header)
		report_write_header(&session->profile, session->headers_written,
				    arguments->verbose_header, &session->file.out);
	session->headers_written = session->profile.sources.len;
}

static struct error *write_sample(struct session *session, struct profile_sample sample)
{
	const struct event_use *use;

	if (unlikely(session->headers_written < session->profile.sources.len))
		write_new_headers(session);
	if (unlikely(session->uses.len < session->profile.events.len))
		TRY(choose_events(session));
	use = &session->uses.data[sample.key.event];
	if (!use->is_used)
		return NULL;
	session->seen.cpus |= sample.key.cpu != NO_ID;
	session->seen.cgroups |= session->profile.threads.data[sample.key.thread].cgroup != 0;
	session->seen.times |= sample.time != 0;
	if (!matcher_takes_cpu(session->matcher, sample.key.cpu) ||
	    !matcher_takes_time(session->matcher, sample.key.thread, sample.time) ||
	    !matcher_takes_key(session->matcher, &sample.key))
		return NULL;
	if (use->sample_ns)
		sample.weight = use->sample_ns;
	TRY(script_write(session->script, &sample));
	/* There is no point in loading the rest once nothing can be written. */
	return session->file.out.errnum ? output_flush(&session->file.out) : NULL;
}

static struct error *observe(void *context, UNUSED const struct profile *profile,
			     const struct profile_sample *sample)
{
	struct session *session = context;
	struct profile_sample copy = *sample;

	if (!session->holds_samples)
		return write_sample(session, copy);
	if (copy.trace)
		copy.trace = arena_string(&session->traces, copy.trace, strlen(copy.trace));
	vec_push(&session->held, copy);
	return NULL;
}

static struct error *write_samples(struct session *session, const struct load_options *load)
{
	TRY(input_load(&session->profile, &session->arguments->input, load));
	vec_for_each(sample, &session->held)
		TRY(write_sample(session, *sample));
	write_new_headers(session);
	/* A recorder that writes into our pipe leaves its warnings to us. */
	if (profile_is_from(&session->profile, SOURCE_STREAM))
		quality_describe_profile(&session->profile, &session->notes);
	else
		quality_describe_recordings(&session->profile, &session->notes);
	if (!session->profile.buckets.len)
		return NULL;
	session->seen.are_from_text = profile_is_from(&session->profile, SOURCE_TEXT);
	return filter_check_fields(&session->arguments->input.filter, &session->seen);
}

static struct error *run(struct invocation *call)
{
	struct arguments *arguments = call->arguments;
	const struct filter *filter = &arguments->input.filter;
	CLEANUP(session_deinit) struct session session = { arguments };
	AUTO(error_destroy) struct error *error = NULL;
	struct load_options load;

	if (arguments->script.relative_time && arguments->script.delta_time)
		return error_new("--reltime and --deltatime exclude each other");
	arguments->input.needs_lines = arguments->script.fields.added & FIELD_SRCLINE;
	arguments->script.max_stack = filter->max_stack;
	TRY(overwrite_check_options(&arguments->input));
	TRY(input_load_options(&arguments->input, &load));
	load.depth = arguments->header_only ? LOAD_HEADER : LOAD_EVERYTHING;
	load.keep_timeline = load.keep_cpus = false;
	load.notes = &session.notes;
	load.observe = observe;
	load.context = &session;
	session.holds_samples = filter->time && strchr(filter->time, '%');

	TRY(matcher_create(filter, &session.profile, &session.matcher));
	TRY(output_file_open(&session.file, arguments->input.output, OUTPUT_PAGED));
	load.output_fd = session.file.out.fd;
	session.script = script_create(&session.profile, &arguments->script, &session.file.out);
	error = write_samples(&session, &load);
	if (!error || session.file.out.errnum)
		return output_file_close(&session.file);
	/* Show the samples up to the fault, and not up to the end of some buffer. */
	error_destroy(output_flush(&session.file.out));
	return TAKE(error);
}

static const struct option_group groups[] = {
	{ "Output", options },
	INPUT_GROUPS(struct arguments, input),
	{ 0 },
};

static const struct example examples[] = {
	{ "sprof script", "every sample with its stack, as perf script prints it" },
	{ "sprof script -F +pid -o profile.txt", "the same with process ids, for other viewers" },
	{ "sprof script -G -F time,ip,sym --reltime", "one line for each sample" },
	{ 0 },
};

const struct command command_script = {
	.name = "script",
	.summary = "print each sample of a recording, in time order",
	.groups = groups,
	.examples = examples,
	COMMAND_ARGUMENTS(struct arguments),
	.run = run,
};
