#include "report_options.h"

#include "read/sample_options.h"
#include "read/table_options.h"

#include <sprof/base/parse.h>

#include <ctype.h>

#define CALL_GRAPH_CHOICES \
	"graph fractal flat folded none caller callee function srcline percent period count"

#define FIELD(member) offsetof(struct report_arguments, member)
#define ALL_FIELDS 0
#define DEFAULT_QUANTUM_NS (100 * NSEC_PER_MSEC)

static struct error *choose_yes(void *field, UNUSED const char *value)
{
	*(enum choice *)field = CHOICE_YES;
	return NULL;
}

static struct error *choose_no(void *field, UNUSED const char *value)
{
	*(enum choice *)field = CHOICE_NO;
	return NULL;
}

static struct error *parse_keys(void *field, const char *value)
{
	struct column_list *sorted = field;
	struct sort_keys keys = { 0 };

	TRY(column_list_parse(sorted, value));
	column_list_add_keys(sorted, &keys);
	if (keys.count || sorted->extends_default)
		return NULL;
	return error_remedy(error_new("no sort key"), "the keys are: %s", SORT_KEY_CHOICES);
}

/* As in perf, a bare number is of nanoseconds. */
static struct error *parse_quantum(void *field, const char *value)
{
	TRY(parse_duration(value, 1, field));
	return *(u64 *)field ? NULL : error_new("it must be more than 0");
}

/* The place in @words of the first that starts with @word, or -1. */
static int find_word(const char *const *words, const char *word)
{
	for (int i = 0; *word && words[i]; i++)
		if (string_starts_with(words[i], word))
			return i;
	return -1;
}

static struct error *parse_call_graph_word(struct report_arguments *arguments, const char *word)
{
	static const char *const modes[] = {
		[CHAIN_GRAPH] = "graph",   [CHAIN_FRACTAL] = "fractal", [CHAIN_FLAT] = "flat",
		[CHAIN_FOLDED] = "folded", [CHAIN_NONE] = "none",	NULL
	};
	static const char *const values[] = { [VALUE_PERCENT] = "percent",
					      [VALUE_PERIOD] = "period",
					      [VALUE_COUNT] = "count",
					      NULL };
	static const char *const orders[] = { "caller", "callee", NULL };
	/* perf too shows an address as its source line. */
	static const char *const nodes[] = { "function", "srcline", "address", NULL };
	struct chain_options *chains = &arguments->report.chains;

	if (find_word(modes, word) >= 0)
		chains->mode = (enum chain_mode)find_word(modes, word);
	else if (find_word(orders, word) >= 0)
		arguments->caller_order = find_word(orders, word) ? CHOICE_NO : CHOICE_YES;
	else if (find_word(nodes, word) >= 0)
		chains->by_line = find_word(nodes, word) > 0;
	else if (find_word(values, word) >= 0)
		chains->value = (enum chain_value)find_word(values, word);
	else if (strcmp(word, "branch") == 0)
		arguments->shows_history = true;
	else
		return error_remedy(error_new("unknown word '%s'", word),
				    "give a threshold in percent, or any of: %s",
				    CALL_GRAPH_CHOICES);
	return NULL;
}

/* Words come in any order. The first number is the threshold, and the second the print limit. */
struct error *report_parse_call_graph(void *field, const char *value)
{
	struct report_arguments *arguments = field;
	struct chain_options *chains = &arguments->report.chains;
	AUTO_FREE char *copy = value ? string_copy(value) : NULL;
	int numbers = 0;

	for (char *rest = copy; rest;) {
		const char *word = strsep(&rest, ",");

		if (!isdigit((u8)word[0]) && word[0] != '.')
			TRY(parse_call_graph_word(arguments, word));
		else if (++numbers == 1)
			TRY(parse_percent(word, &chains->threshold));
		else if (numbers == 2)
			TRY(parse_u64(word, &chains->print_limit));
		else
			return error_new("'%s' follows both a threshold and a print limit", word);
	}
	return chains->threshold > 100 ? error_new("the threshold is above 100%%") : NULL;
}

static struct error *parse_percent_limit(void *field, const char *value)
{
	struct report_options *report = field;

	TRY(parse_percent(value, &report->percent_limit));
	report->chains.threshold = report->percent_limit;
	return report->percent_limit > 100 ? error_new("the limit is above 100%%") : NULL;
}

struct error *report_parse_percentage(void *field, const char *value)
{
	*(bool *)field = strcmp(value, "relative") == 0;
	if (!*(bool *)field && strcmp(value, "absolute") != 0)
		return error_new("'%s' is neither relative nor absolute", value);
	return NULL;
}

struct error *report_parse_colour(void *field, const char *value)
{
	static const char *const words[] = {
		[CHOICE_DEFAULT] = "auto", [CHOICE_YES] = "always", [CHOICE_NO] = "never", NULL
	};
	int choice = value ? find_word(words, value) : CHOICE_YES;

	if (choice < 0)
		return error_new("'%s' is not always, never or auto", value);
	*(enum choice *)field = (enum choice)choice;
	return NULL;
}

struct error *report_parse_separator(void *field, const char *value)
{
	*(const char **)field = value;
	if (!*value || strcmp(value, ".") == 0)
		return error_new(
			"a dot stands for the separator inside values, so it cannot be '%s'",
			value);
	return NULL;
}

const struct option_spec report_table_options[] = {
	{ 's', "sort", OPTION_CALL, "KEYS",
	  "group by comm, cmdline, pid, tid, tgid, cpu, cgroup, host, state, time, dso, symbol, srcline, srcfile or more (default: comm,dso,symbol)",
	  FIELD(report.sorted), parse_keys, SORT_KEY_CHOICES },
	{ 0, "time-quantum", OPTION_CALL, "TIME",
	  "give each row of --sort time this long, such as 10ms or 1s (default: 100ms)",
	  FIELD(time_quantum), parse_quantum },
	{ 0, "children", OPTION_CALL_FLAG, NULL,
	  "credit callers with what they call (default where there are stacks)", FIELD(children),
	  choose_yes },
	{ 0, "no-children", OPTION_CALL_FLAG, NULL, "count only the sampled function",
	  FIELD(children), choose_no },
	{ 'n', "show-nr-samples", OPTION_FLAG, NULL, "add a column of sample counts",
	  FIELD(report.show_samples) },
	{ 0, "show-total-period", OPTION_FLAG, NULL, "add a column of weights",
	  FIELD(report.show_period) },
	{ 0, "percent-limit", OPTION_CALL, "PERCENT", "hide entries and branches below this share",
	  FIELD(report), parse_percent_limit },
	{ 0, "percentage", OPTION_CALL, "BASE",
	  "give shares of all samples (absolute, the default) or of those kept (relative)",
	  FIELD(report.relative), report_parse_percentage, "absolute relative" },
	{ 'U', "hide-unresolved", OPTION_FLAG, NULL, "leave out code that has no name",
	  FIELD(input.filter.hide_unnamed) },
	{ 0 },
};

static const struct option_spec chain_options[] = {
	{ 'g', "call-graph", OPTION_CALL_OPTIONAL, "MODE",
	  "show chains as graph|fractal|flat|folded|none,THRESHOLD,caller|callee (default: graph,0.5,caller)",
	  ALL_FIELDS, report_parse_call_graph, CALL_GRAPH_CHOICES },
	{ 'G', "inverted", OPTION_CALL_FLAG, NULL, "the same as -g caller", FIELD(caller_order),
	  choose_yes },
	{ 0 },
};

static const struct option_spec output_options[] = {
	{ 0, "stdio", OPTION_FLAG, NULL, "print text, even on a terminal", FIELD(stdio) },
	{ 0, "tui", OPTION_FLAG, NULL, "open the browser, or fail", FIELD(tui) },
	{ 'o', "output", OPTION_STRING, "FILE", "write the text to this file",
	  FIELD(input.output) },
	{ 0, "stdio-color", OPTION_CALL_OPTIONAL, "WHEN", "colour the text: always, never or auto",
	  FIELD(colour), report_parse_colour, "always never auto" },
	{ 't', "field-separator", OPTION_CALL, "TEXT", "part the columns with this",
	  FIELD(report.separator), report_parse_separator },
	{ 'q', "quiet", OPTION_FLAG, NULL, "leave out the lines that start with #",
	  FIELD(report.quiet) },
	{ 0, "header", OPTION_FLAG, NULL, "start with the recording's header", FIELD(header) },
	{ 0, "header-only", OPTION_FLAG, NULL, "print only the header", FIELD(header_only) },
	{ 'I', "show-info", OPTION_FLAG, NULL, "print the header, with the machine's topology",
	  FIELD(verbose_header) },
	{ 0, "stats", OPTION_FLAG, NULL, "print only the number of records of each kind",
	  FIELD(stats) },
	{ 0 },
};

const struct option_group report_option_groups[] = {
	{ "Table", report_table_options },
	{ "Layout", report_layout_options },
	{ "Call chains", chain_options },
	{ "Other views", report_mode_options },
	{ "Output", output_options },
	INPUT_GROUPS(struct report_arguments, input),
	{ "Samples", input_sample_options, FIELD(input) },
	{ "Annotation in the browser", report_code_options },
	INPUT_PERF_GROUPS(struct report_arguments, input),
	{ 0 },
};

struct sort_keys report_keys(const struct report_arguments *arguments)
{
	const struct column_list *sorted = &arguments->report.sorted,
				 *fields = &arguments->report.fields;
	struct sort_keys keys = { 0 };

	if (sorted->extends_default)
		keys = report_default_keys(arguments, SORT_KEYS_DEFAULT);
	else if (!sorted->count && !column_list_replaces(fields))
		keys = report_default_keys(arguments, arguments->keys.count ? arguments->keys :
									      SORT_KEYS_DEFAULT);
	for (u32 i = 0; i < sorted->count; i++) {
		if (sorted->list[i].kind == COLUMN_KEY)
			sort_keys_add(&keys, sorted->list[i].key);
		else if (sorted->list[i].kind == COLUMN_SELF)
			keys.before_weight = keys.count;
	}
	column_list_add_keys(fields, &keys);
	if (arguments->input.parent || arguments->input.filter.needs_parent)
		sort_keys_add(&keys, SORT_PARENT);
	return keys;
}

struct histogram_options report_shape(const struct report_arguments *arguments, bool has_stacks)
{
	bool children = has_stacks && arguments->children != CHOICE_NO && !arguments->shows_history;
	bool callers_first = arguments->caller_order ? arguments->caller_order == CHOICE_YES :
						       children;

	return (struct histogram_options){
		.keys = report_keys(arguments),
		.children = children && !arguments->report.hierarchy,
		.chains = has_stacks && arguments->report.chains.mode != CHAIN_NONE,
		.order = callers_first ? ORDER_CALLER : ORDER_CALLEE,
	};
}

/* A thread's id means nothing without its host. */
static u32 ignored_origin(const struct sort_keys *keys)
{
	const bool has_ids = sort_keys_have(keys, SORT_PID) || sort_keys_have(keys, SORT_TID) ||
			     sort_keys_have(keys, SORT_TGID);

	return (has_ids ? 0 : IGNORE_THREAD_IDS) |
	       (has_ids || sort_keys_have(keys, SORT_HOST) ? 0 : IGNORE_HOSTS) |
	       (sort_keys_have(keys, SORT_CGROUP) ? 0 : IGNORE_CGROUPS);
}

void report_add_needs(const struct report_arguments *arguments, struct input_options *input)
{
	struct sort_keys keys = report_keys(arguments);

	input->ignores = ignored_origin(&keys);
	input->needs_timeline |= sort_keys_have(&keys, SORT_TIME);
	input->sorts_by_command_line |= sort_keys_have(&keys, SORT_CMDLINE);
	report_add_trait_needs(arguments, &keys, input);
	input->needs_cpus |= sort_keys_have(&keys, SORT_CPU);
	input->needs_lines |= sort_keys_have(&keys, SORT_SRCLINE) ||
			      sort_keys_have(&keys, SORT_SRCFILE) ||
			      arguments->report.chains.by_line;
}

void report_split_filter(const struct report_arguments *arguments, struct filter *samples,
			 struct filter *entries)
{
	struct sort_keys keys = report_keys(arguments);

	*samples = input_filter(&arguments->input);
	/* Each type of core has a table of its own, unless --event asks for them together. */
	samples->all_core_types &= arguments->input.event != NULL;
	if (sort_keys_have(&keys, SORT_TIME))
		samples->time_quantum = arguments->time_quantum ?: DEFAULT_QUANTUM_NS;
	*entries = (struct filter){ 0 };
	if (!report_shape(arguments, true).children || arguments->report.relative)
		return;
	if (sort_keys_have(&keys, SORT_SYMBOL)) {
		entries->symbols = TAKE(samples->symbols);
		entries->symbol_part = TAKE(samples->symbol_part);
	}
	if (sort_keys_have(&keys, SORT_SYMBOL) || sort_keys_have(&keys, SORT_DSO))
		entries->dsos = TAKE(samples->dsos);
}
