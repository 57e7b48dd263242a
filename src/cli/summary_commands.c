#include "summary_commands.h"

#include "shell_command.h"

#include <sprof/base/parse.h>

/* What a command takes over from the summary, besides its inputs, its filters and its names. */
enum carried {
	WITH_EVENT = 1 << 0,
	WITH_OWN = 1 << 1,
	WITH_SHORT_NAMES = 1 << 2,
	WITH_SHARES = 1 << 3, /* report's percentages get the same base as the summary's */
	AS_TABLE = WITH_EVENT | WITH_SHORT_NAMES | WITH_SHARES,
};

struct builder {
	const struct summary *summary;
	const struct invocation *call;
	const struct input_options *input;
};

static bool table_has(const struct option_spec *table, const struct option_spec *option)
{
	for (; !option_is_end(table); table++)
		if (table == option)
			return true;
	return false;
}

/* Commands share the tables of their input options, so an option's address tells. */
static bool command_has(const struct command *command, const struct option_spec *option)
{
	for (const struct option_group *group = command->groups; group->options; group++)
		if (table_has(group->options, option))
			return true;
	return false;
}

static bool is_called(const struct option_spec *option, const char *name)
{
	return option->name && strcmp(option->name, name) == 0;
}

static void write_use(struct output *out, const struct option_use *use)
{
	const struct option_spec *option = use->option;

	if (use->is_negated && string_starts_with(option->name, "no-"))
		output_format(out, " --%s", option->name + strlen("no-"));
	else if (use->is_negated)
		output_format(out, " --no-%s", option->name);
	else if (!option->name || is_called(option, "input"))
		output_format(out, " -%c", option->letter);
	else
		output_format(out, " --%s", option->name);
	if (use->value && !use->is_negated) {
		output_char(out, option_needs_value(option) ? ' ' : '=');
		shell_write_word(out, use->value);
	}
}

char *summary_filters_text(const struct invocation *call)
{
	CLEANUP(output_deinit) struct output text = output_to_memory();

	vec_for_each(use, &call->options)
		if (table_has(input_comm_cpu_options, use->option) ||
		    table_has(input_filter_options, use->option) ||
		    table_has(input_database_options, use->option))
			write_use(&text, use);
	return string_copy(output_text(&text) + (text.len > 0));
}

static void write_event(const struct builder *builder, struct output *out)
{
	const struct view *view = builder->summary->view;

	/* Without this, report would print a table for each event. */
	if (view->event == EVENT_WALL) {
		output_string(out, " --wall");
	} else if (view->profile->events.len > 1) {
		output_string(out, " --event ");
		shell_write_word(out, view->name);
	}
}

static void write_implied(const struct builder *builder, u32 carried, struct output *out)
{
	const struct summary *summary = builder->summary;
	const struct filter *filter = &builder->input->filter;
	bool has_name_filter = filter->symbols || filter->focus || filter->ignore;

	/* --own also changes what the lists of objects and symbols select. */
	if (filter->dsos || filter->symbols ||
	    (carried & WITH_OWN && (summary->own_weight || filter->own))) {
		output_string(out, " --own");
		if (filter->own && filter->own[0]) {
			output_char(out, '=');
			shell_write_word(out, filter->own);
		}
	}
	/* Filters match names as they are shown, so shorter names could select other samples. */
	if (carried & WITH_SHORT_NAMES && summary->has_short_names && !has_name_filter &&
	    !builder->input->short_names && !(filter->own && filter->own[0]))
		output_string(out, " --short-names");
	if (carried & WITH_SHARES && summary->view->weight != summary->view->whole_weight)
		output_string(out, " --percentage relative");
	if (carried & WITH_EVENT)
		write_event(builder, out);
}

/* @time, if it is not NULL, replaces the user's --time. */
static char *build(const struct builder *builder, const struct command *command,
		   const char *options, u32 carried, const char *time)
{
	CLEANUP(output_deinit) struct output line = output_to_memory();

	shell_write_program(&line);
	output_format(&line, " %s", command->name);
	write_implied(builder, carried, &line);
	if (options[0])
		output_format(&line, " %s", options);
	if (time)
		output_format(&line, " --time %s", time);
	vec_for_each(use, &builder->call->options) {
		const struct option_spec *option = use->option;

		if (command_has(command, option) && command_has(&command_report, option) &&
		    !table_has(input_event_options, option) && !is_called(option, "own") &&
		    !(time && is_called(option, "time")))
			write_use(&line, use);
	}
	return string_copy(output_text(&line));
}

static char *build_report(const struct builder *builder, const char *options, u32 carried)
{
	return build(builder, &command_report, options, carried, NULL);
}

static char *build_for_waits(const struct builder *builder, const char *time)
{
	const struct input_options *input = builder->input;

	/* A database has no details of waits, and the waits command needs whole stacks. */
	if (!input->needs_waits || input->filter.max_stack)
		return build(builder, &command_report,
			     "--event " OFF_CPU_EVENT_NAME " --no-children --sort comm,symbol",
			     WITH_OWN, time);
	return build(builder, &command_waits, "", input->filter.own ? WITH_OWN : 0, time);
}

static char *build_for_stretches(const struct builder *builder)
{
	const struct summary *summary = builder->summary;
	const struct summary_stretch *first = summary->stretches.data;
	AUTO_FREE char *time = summary->stretches.len ? summary_span_text(first->span) : NULL;

	if (summary->search == SEARCH_NO_TIMES)
		return NULL;
	if (!time)
		return build_report(builder, "--no-children -g none --sort time,overhead,symbol",
				    AS_TABLE | WITH_OWN);
	if (first->kind == STRETCH_FUNCTION)
		return build(builder, &command_summary, "",
			     (builder->input->event || builder->input->wall ? WITH_EVENT : 0) |
				     (builder->input->filter.own ? WITH_OWN : 0),
			     time);
	if (first->is_in_wait)
		return build_for_waits(builder, time);
	return build(builder, &command_script, "", WITH_EVENT, time);
}

void summary_commands_init(struct summary_page *page, const struct invocation *call,
			   const struct input_options *input)
{
	const struct summary *summary = page->summary;
	const struct builder builder = { summary, call, input };
	char **lines = page->commands;

	lines[PART_TRUST] = build_report(&builder, "--header --stats", 0);
	if (page->waits)
		lines[PART_WAITS] = build_for_waits(&builder, NULL);
	if (!summary->weight)
		return;
	lines[PART_OVERVIEW] = build_report(&builder, "--no-children -g none --sort comm,dso",
					    WITH_EVENT | WITH_SHARES);
	if (summary->own_functions.len)
		lines[PART_OWN_FUNCTIONS] =
			build_report(&builder, "--no-children --sort symbol", AS_TABLE | WITH_OWN);
	if (summary->other_functions.len)
		lines[PART_OTHER_FUNCTIONS] = build_report(
			&builder, "--no-children --sort dso,symbol", AS_TABLE | WITH_OWN);
	if (summary->lines.len)
		lines[PART_LINES] =
			build_report(&builder, "--no-children --sort srcline", AS_TABLE | WITH_OWN);
	if (summary->view->has_stacks)
		lines[PART_PATHS] =
			build_report(&builder, "--sort comm -g graph,2", AS_TABLE | WITH_OWN);
	lines[PART_STRETCHES] = build_for_stretches(&builder);
}

void summary_commands_deinit(struct summary_page *page)
{
	for (size_t part = 0; part < PART_COUNT; part++)
		free(page->commands[part]);
}
