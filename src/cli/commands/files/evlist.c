#include "cli/command.h"
#include "cli/options/recording_file.h"
#include "cli/output_file.h"
#include "cli/overwrite.h"

#include <sprof/base/escape.h>
#include <sprof/load/inventory.h>
#include <sprof/perfdata/describe.h>

struct arguments {
	struct recording_file file;
	bool shows_rate;
	bool shows_attributes;
	bool shows_groups;
	bool shows_fields;
};

#define FIELD(name) offsetof(struct arguments, name)

static void write_fields(struct output *line, const struct inventory *inventory,
			 const struct perf_event_attr *attr)
{
	if (attr->type != PERF_TYPE_TRACEPOINT) {
		output_string(line, " (not a tracepoint)");
		return;
	}
	output_string(line, " trace_fields: ");
	if (!inventory->trace_formats ||
	    !trace_formats_list_fields(inventory->trace_formats, attr->config, line))
		output_string(line, "(none)");
}

static void write_event(struct output *line, const struct arguments *arguments,
			const struct inventory *inventory, const struct event_description *event)
{
	bool has_details = arguments->shows_attributes || arguments->shows_rate;

	if (arguments->shows_attributes)
		describe_event_briefly(line, event);
	else
		output_string(line, event->name);
	if (arguments->shows_rate && !arguments->shows_attributes)
		output_format(line, ": sample_%s=%llu", event->attr.freq ? "freq" : "period",
			      event->attr.sample_period);
	if (arguments->shows_fields) {
		output_char(line, has_details ? ',' : ':');
		write_fields(line, inventory, &event->attr);
	}
}

static void write_group(struct output *line, const struct event_description *events, u32 count)
{
	for (u32 i = 0; i < count; i++)
		output_format(line, "%c%s", i ? ',' : '{', events[i].name);
	output_char(line, '}');
}

static struct error *run(struct invocation *call)
{
	const struct arguments *arguments = call->arguments;
	CLEANUP(inventory_deinit) struct inventory inventory = { 0 };
	CLEANUP(output_file_deinit) struct output_file file = { 0 };
	const struct perfdata_header *header = &inventory.header;

	if (arguments->shows_groups &&
	    (arguments->shows_rate || arguments->shows_attributes || arguments->shows_fields))
		return error_usage(
			error_new("-g cannot be combined with -F, -v or --trace-fields"));
	TRY(overwrite_check(NULL, arguments->file.path));
	TRY(inventory_open(&inventory, arguments->file.path, arguments->file.force));
	TRY(output_file_open(&file, NULL, OUTPUT_PLAIN));
	for (u32 i = 0, size; i < header->events.len; i += MAX(size, 1)) {
		CLEANUP(output_deinit) struct output line = output_to_memory();

		size = arguments->shows_groups ? perfdata_group_size(header, i) : 0;
		if (size > 1)
			write_group(&line, &header->events.data[i], size);
		else
			write_event(&line, arguments, &inventory, &header->events.data[i]);
		escape_text(&file.out, output_text(&line));
		output_char(&file.out, '\n');
	}
	return output_file_close(&file);
}

static const struct option_spec options[] = {
	{ 'F', "freq", OPTION_FLAG, NULL, "show the frequency or the period of each event",
	  FIELD(shows_rate) },
	{ 'v', "verbose", OPTION_FLAG, NULL, "show all its attributes", FIELD(shows_attributes) },
	{ 0, "trace-fields", OPTION_FLAG, NULL, "show the fields of each tracepoint",
	  FIELD(shows_fields) },
	{ 'g', "group", OPTION_FLAG, NULL, "put the events of a group on one line",
	  FIELD(shows_groups) },
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Input", recording_file_options, FIELD(file) },
	{ "Output", options },
	{ 0 },
};

static const struct example examples[] = {
	{ "sprof evlist -F", "show what perf.data sampled, and how often" },
	{ 0 },
};

const struct command command_evlist = {
	.name = "evlist",
	.summary = "list the events of a recording",
	.groups = groups,
	.examples = examples,
	COMMAND_ARGUMENTS(struct arguments, .file.path = INPUT_DEFAULT_PATH),
	.run = run,
};
