#include "diff_options.h"

#include "cli/message.h"
#include "cli/options/report_options.h"
#include "cli/output_file.h"
#include "cli/overwrite.h"

#include <sprof/analysis/diff.h>
#include <sprof/base/parse.h>

#define METHOD_CHOICES "delta delta-abs ratio wdiff:"
#define WEIGHTED_PREFIX "wdiff:"

#define FIELD(member) offsetof(struct share_arguments, member)
#define ALL_FIELDS 0

static struct error *parse_factors(const char *text, u64 *factors)
{
	AUTO_FREE char *first = string_copy_n(text, strcspn(text, ","));

	if (!text[strlen(first)])
		return error_new("wdiff takes two factors, as in wdiff:1,2");
	TRY(parse_u64(first, &factors[0]));
	return parse_u64(text + strlen(first) + 1, &factors[1]);
}

static bool names_method(const char *value)
{
	return strcmp(value, "delta") == 0 || strcmp(value, "delta-abs") == 0 ||
	       strcmp(value, "ratio") == 0 || strcmp(value, "cycles") == 0 ||
	       strcmp(value, "wdiff") == 0 || string_starts_with(value, WEIGHTED_PREFIX);
}

static struct error *parse_method(void *field, const char *value)
{
	struct share_arguments *arguments = field;

	if (!names_method(value))
		return error_remedy(error_new("unknown method '%s'", value),
				    "choose delta, delta-abs, ratio or wdiff:A,B");
	if (strcmp(value, "cycles") == 0)
		return error_remedy(
			error_new(
				"perf's method cycles is not supported: sprof does not compare branch stacks"),
			"run sprof report --total-cycles on each recording");
	arguments->is_wanted = true;
	if (value[0] == 'w') {
		arguments->table.method = DIFF_WEIGHTED;
		return parse_factors(value + MIN(strlen(value), strlen(WEIGHTED_PREFIX)),
				     arguments->table.factors);
	}
	arguments->table.method = value[0] == 'r'    ? DIFF_RATIO :
				  strchr(value, '-') ? DIFF_DELTA_ABS :
						       DIFF_DELTA;
	return NULL;
}

static struct error *parse_method_or_comms(void *field, const char *value)
{
	if (names_method(value))
		return parse_method(field, value);
	((struct share_arguments *)field)->comms = value;
	return NULL;
}

static struct error *parse_cpus_or_comms(void *field, const char *value)
{
	struct share_arguments *arguments = field;

	*(value[strspn(value, "0123456789,-")] ? &arguments->comms : &arguments->cpus) = value;
	return NULL;
}

static struct error *parse_order(void *field, const char *value)
{
	struct share_arguments *arguments = field;

	arguments->has_order = true;
	return parse_u64(value, &arguments->table.order);
}

static struct error *parse_keys(void *field, const char *value)
{
	struct sort_keys *keys = field;
	struct column_list columns;

	TRY(column_list_parse(&columns, value));
	*keys = columns.extends_default ? (struct sort_keys){ { SORT_DSO, SORT_SYMBOL }, 2 } :
					  (struct sort_keys){ 0 };
	column_list_add_keys(&columns, keys);
	if (sort_keys_have(keys, SORT_TIME))
		return error_new("the times of separate recordings do not match");
	return keys->count ? NULL : error_new("no sort key");
}

static struct error *parse_percentage(void *field, const char *value)
{
	struct share_arguments *arguments = field;

	arguments->is_wanted = true;
	return report_parse_percentage(&arguments->table.relative, value);
}

const struct option_spec diff_filter_options[] = {
	{ 0, "comms", OPTION_STRING, "LIST", "keep threads with these names", FIELD(comms) },
	{ 0, "cpu", OPTION_STRING, "LIST", "keep these CPUs, such as 0,2-3", FIELD(cpus) },
	{ 'C', NULL, OPTION_CALL, "LIST", "the same as --cpu for numbers, and as --comms for names",
	  ALL_FIELDS, parse_cpus_or_comms },
	{ 0 },
};

const struct option_spec diff_share_options[] = {
	{ 0, "compute", OPTION_CALL, "METHOD",
	  "compare by delta-abs (default), delta, ratio or wdiff:A,B", ALL_FIELDS, parse_method,
	  METHOD_CHOICES },
	{ 'c', NULL, OPTION_CALL, "METHOD",
	  "the same as --compute; any other value is one of --comms", ALL_FIELDS,
	  parse_method_or_comms, METHOD_CHOICES },
	{ 's', "sort", OPTION_CALL, "KEYS", "group by these keys of report (default: dso,symbol)",
	  FIELD(table.keys), parse_keys, SORT_KEY_CHOICES },
	{ 0, "order", OPTION_CALL, "N",
	  "order the rows by the column of profile N, or by the baseline for 0 (default: 1)",
	  ALL_FIELDS, parse_order },
	{ 'b', "baseline-only", OPTION_FLAG, NULL,
	  "show only what is in the baseline and in another profile", FIELD(table.only_common) },
	{ 'p', "period", OPTION_FLAG, NULL, "add columns of weights", FIELD(table.show_period) },
	{ 'F', "formula", OPTION_FLAG, NULL, "show how each figure was computed",
	  FIELD(table.show_formula) },
	{ 0, "percentage", OPTION_CALL, "BASE",
	  "give shares of all samples (absolute, the default) or of those kept (relative)",
	  ALL_FIELDS, parse_percentage, "absolute relative" },
	{ 't', "field-separator", OPTION_CALL, "TEXT", "part the columns with this",
	  FIELD(table.separator), report_parse_separator },
	{ 'q', "quiet", OPTION_FLAG, NULL, "leave out warnings, and the lines that start with #",
	  FIELD(table.quiet) },
	{ 0 },
};

struct error *share_arguments_settle(struct share_arguments *arguments, struct input_options *input,
				     size_t profile_count)
{
	const struct share_options *table = &arguments->table;
	AUTO(error_destroy) struct error *warning = NULL;

	input->filter.comms = arguments->comms;
	input->filter.cpus = arguments->cpus;
	arguments->is_wanted |= profile_count > 2 || arguments->has_order || table->keys.count ||
				table->separator || table->show_period || table->show_formula ||
				table->only_common || table->quiet;
	if (!input->output || !*input->output || input->output[strspn(input->output, "0123456789")])
		return NULL;
	if (arguments->is_wanted)
		return parse_order(arguments, TAKE(input->output));
	warning = error_remedy(error_new("writing to the file %s", input->output),
			       "for the order of perf's table, use --order %s", input->output);
	message_warning(warning);
	return NULL;
}

/* The inputs do not move, as each holds a view of itself. */
struct sides {
	struct input *inputs;
	struct view *views; /* of the event at hand */
	size_t count;
};

static void sides_deinit(struct sides *sides)
{
	for (size_t i = 0; i < sides->count; i++) {
		view_deinit(&sides->views[i]);
		input_deinit(&sides->inputs[i]);
	}
	free(sides->views);
	free(sides->inputs);
}

/* Finds the event called @name, or else one that differs from it only in its modifiers. */
static struct error *find_alike_event(const struct profile *profile, const char *name,
				      event_id *event)
{
	const char *colon = strrchr(name, ':');
	bool has_modifiers = colon && !colon[1 + strspn(colon + 1, "ukhHGpP")];
	AUTO_FREE char *plain =
		string_copy_n(name, has_modifiers ? (size_t)(colon - name) : strlen(name));
	AUTO(error_destroy) struct error *error = view_find_event(profile, name, event);

	return error ? view_find_event(profile, plain, event) : NULL;
}

/* Makes a view of each input, for the baseline's @event. */
static struct error *view_event(struct sides *sides, const struct input_options *options,
				event_id event)
{
	const struct profile *baseline = &sides->inputs->profile;
	const struct filter filter = input_filter(options);

	for (size_t i = 0; i < sides->count; i++) {
		const struct profile *profile = &sides->inputs[i].profile;
		event_id alike = sides->inputs[i].view.event;

		if (!options->event && !options->wall)
			TRY(find_alike_event(
				profile, profile_text(baseline, baseline->events.data[event].name),
				&alike));
		view_deinit(&sides->views[i]);
		TRY(view_init(&sides->views[i], profile, alike, &filter));
	}
	return NULL;
}

static struct error *write_tables(struct sides *sides, const struct input_options *options,
				  const char *const *paths, const struct share_options *table,
				  struct output *out)
{
	const struct profile *baseline = &sides->inputs->profile;
	event_id first = sides->inputs->view.event;

	TRY(view_event(sides, options, first));
	diff_write_shares(sides->views, paths, sides->count, table, out);
	for (event_id event = first + 1;
	     !options->event && !options->wall && event < baseline->events.len; event++) {
		AUTO(error_destroy) struct error *error = NULL;

		if (!baseline->events.data[event].samples)
			continue;
		error = view_event(sides, options, event);
		if (error) {
			message_warning(error);
			continue;
		}
		output_char(out, '\n');
		diff_write_shares(sides->views, paths, sides->count, table, out);
	}
	return NULL;
}

struct error *share_arguments_run(const struct share_arguments *arguments,
				  const struct input_options *input, const char *const *paths,
				  size_t count)
{
	CLEANUP(sides_deinit)
	struct sides sides = { NEW_ARRAY(struct input, count), NEW_ARRAY(struct view, count),
			       count };
	CLEANUP(output_file_deinit) struct output_file file = { 0 };
	struct report_arguments shape = { .keys = { { SORT_DSO, SORT_SYMBOL }, 2 },
					  .children = CHOICE_NO };
	struct share_options table = arguments->table;
	struct input_options options = *input;

	table.order = arguments->has_order ? table.order : 1;
	if (table.order >= count)
		return error_usage(error_new("--order is %llu, but the last profile is number %zu",
					     table.order, count - 1));
	table.keys = shape.keys = table.keys.count ? table.keys : shape.keys;
	report_add_needs(&shape, &options);
	options.offers_events = true;
	options.quiet = table.quiet;
	for (size_t i = 0; i < count; i++)
		TRY(overwrite_check(options.output, paths[i]));
	for (size_t i = 0; i < count; i++) {
		TRY(input_open_path(&sides.inputs[i], &options, paths[i]));
		if (i)
			diff_unify_names(&sides.inputs->profile, &sides.inputs[i].profile);
	}
	TRY(output_file_open(&file, options.output, OUTPUT_PAGED));
	TRY(write_tables(&sides, &options, paths, &table, &file.out));
	return output_file_close(&file);
}
