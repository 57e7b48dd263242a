#include "table_options.h"

#include <sprof/base/parse.h>

#define FIELD(member) offsetof(struct report_arguments, member)
#define WIDEST_COLUMN 4096
#define DEFAULT_PARENT "^sys_|^do_page_fault"

#define KEYS(...) \
	((struct sort_keys){ { __VA_ARGS__ }, ARRAY_SIZE(((enum sort_key[]){ __VA_ARGS__ })) })

static struct error *parse_fields(void *field, const char *value)
{
	struct column_list *fields = field;

	TRY(column_list_parse(fields, value));
	return fields->count ? NULL : error_new("no field");
}

static struct error *parse_widths(void *field, const char *value)
{
	AUTO_FREE char *copy = string_copy(value);
	u32 *widths = field;
	char *rest = copy;

	for (u32 i = 0; rest; i++) {
		u64 width;

		TRY(parse_u64(strsep(&rest, ","), &width));
		if (i == MOST_COLUMNS || width > WIDEST_COLUMN)
			return error_new("there are at most %u columns, of %d characters",
					 MOST_COLUMNS, WIDEST_COLUMN);
		widths[i] = (u32)width;
	}
	return NULL;
}

const struct option_spec report_layout_options[] = {
	{ 0, "fields", OPTION_CALL, "LIST",
	  "show these columns, and order by them: overhead, sample, period, sort keys and more; + adds to the usual",
	  FIELD(report.fields), parse_fields, FIGURE_CHOICES " " SORT_KEY_CHOICES },
	{ 'H', "hierarchy", OPTION_FLAG, NULL,
	  "give each sort key a level of its own, with its sum", FIELD(report.hierarchy) },
	{ 0, "group-sort-idx", OPTION_U64, "N", "order by event N of the group, counted from 0",
	  FIELD(report.sort_member) },
	{ 0, "show-cpu-utilization", OPTION_FLAG, NULL,
	  "add columns for the kernel's and the user's part", FIELD(report.show_modes) },
	{ 'w', "column-widths", OPTION_CALL, "LIST",
	  "make the columns this wide, with 0 for as needed", FIELD(report.widths), parse_widths },
	{ 0 },
};

static struct error *parse_socket(void *field, const char *value)
{
	struct filter *filter = field;

	filter->has_socket = true;
	return parse_u64(value, &filter->socket);
}

static struct error *parse_style(void *field, const char *value)
{
	*(bool *)field = strcmp(value, "raw") == 0;
	return *(bool *)field || strcmp(value, "normal") == 0 ?
		       NULL :
		       error_new("'%s' is neither normal nor raw", value);
}

const struct option_spec report_mode_options[] = {
	{ 'F', NULL, OPTION_CALL, "LIST", "the same as --fields", FIELD(report.fields),
	  parse_fields, FIGURE_CHOICES " " SORT_KEY_CHOICES },
	{ 0, "group", OPTION_FLAG, NULL,
	  "show the events of a group side by side, or all if there are no groups",
	  FIELD(groups_events) },
	{ 0, "symbol-filter", OPTION_STRING, "TEXT",
	  "keep functions whose names hold this, as the operand does",
	  FIELD(input.filter.symbol_part) },
	{ 0, "socket-filter", OPTION_CALL, "N", "keep the CPUs of this socket", FIELD(input.filter),
	  parse_socket },
	{ 'p', "parent", OPTION_STRING, "REGEX",
	  "add the sort key parent: the function of the stack that matches", FIELD(input.parent) },
	{ 'x', "exclude-other", OPTION_FLAG, NULL, "drop samples that have no such parent",
	  FIELD(input.filter.needs_parent) },
	{ 0, "ignore-callees", OPTION_STRING, "REGEX",
	  "charge functions that match with all that they call", FIELD(input.ignored_callees) },
	{ 'b', "branch-stack", OPTION_FLAG, NULL,
	  "count the branches of each sample; needs record -b", FIELD(counts_branches) },
	{ 0, "branch-history", OPTION_FLAG, NULL,
	  "show the branches that led to each sample as its chain", FIELD(shows_history) },
	{ 0, "total-cycles", OPTION_FLAG, NULL,
	  "rank the runs of code between branches by their cycles", FIELD(counts_blocks) },
	{ 0, "mem-mode", OPTION_FLAG, NULL,
	  "rank memory accesses by their latency; needs record -d", FIELD(counts_accesses) },
	{ 0, "ns", OPTION_FLAG, NULL, "print the times of --sort time to the nanosecond",
	  FIELD(report.nanoseconds) },
	{ 0, "no-skip-empty", OPTION_FLAG, NULL, "print a table for events with no samples too",
	  FIELD(shows_empty) },
	{ 'T', "threads", OPTION_FLAG, NULL, "end with the counts of each thread; needs record -s",
	  FIELD(shows_counts) },
	{ 0, "pretty", OPTION_CALL, "STYLE",
	  "print those counts in columns (normal) or one to a line (raw)", FIELD(raw_counts),
	  parse_style, "normal raw" },
	{ 0, "tasks", OPTION_FLAG, NULL, "print only the tree of threads", FIELD(lists_tasks) },
	{ 0, "mmaps", OPTION_FLAG, NULL, "print only the threads and their mappings",
	  FIELD(lists_mappings) },
	{ 'D', "dump-raw-trace", OPTION_FLAG, NULL, "print every record, and then their numbers",
	  FIELD(dumps_records) },
	{ 0 },
};

static struct error *parse_syntax(void *field, const char *value)
{
	*(bool *)field = strcmp(value, "intel") == 0;
	if (!*(bool *)field && strcmp(value, "att") != 0)
		return error_new("'%s' is neither att nor intel", value);
	return NULL;
}

const struct option_spec report_code_options[] = {
	{ 0, "no-source", OPTION_FLAG, NULL, "leave out the source lines among the instructions",
	  FIELD(hides_source) },
	{ 0, "asm-raw", OPTION_FLAG, NULL, "show the bytes of each instruction",
	  FIELD(code.shows_bytes) },
	{ 'M', "disassembler-style", OPTION_CALL, "STYLE", "write x86 as att (default) or intel",
	  FIELD(code.intel_syntax), parse_syntax, "att intel" },
	{ 0, "prefix", OPTION_STRING, "DIR", "look for source files under this folder",
	  FIELD(code.source_prefix) },
	{ 0, "prefix-strip", OPTION_U64, "N", "first take N folders off the path of a source file",
	  FIELD(code.source_strip) },
	{ 0 },
};

struct error *report_check_layout(const struct report_arguments *arguments)
{
	const struct report_options *report = &arguments->report;

	if (arguments->counts_branches + arguments->shows_history + arguments->counts_blocks +
		    arguments->counts_accesses >
	    1)
		return error_usage(error_new(
			"-b, --branch-history, --total-cycles and --mem-mode exclude each other"));
	if (report->hierarchy && (report->fields.count || arguments->children == CHOICE_YES))
		return error_usage(error_new("--hierarchy cannot be combined with %s",
					     report->fields.count ? "--fields" : "--children"));
	if (arguments->counts_blocks &&
	    (report->hierarchy || report->fields.count || report->sorted.count ||
	     report->separator || arguments->groups_events))
		return error_usage(error_new("the table of --total-cycles has fixed columns"));
	if (arguments->groups_events && (arguments->input.event || arguments->input.wall))
		return error_usage(error_new("--group cannot be combined with --event or --wall"));
	if (report->sort_member && !arguments->groups_events)
		return error_usage(error_new("--group-sort-idx needs --group"));
	return NULL;
}

struct sort_keys report_default_keys(const struct report_arguments *arguments,
				     struct sort_keys usual)
{
	if (arguments->counts_branches)
		return KEYS(SORT_COMM, SORT_DSO_FROM, SORT_SYMBOL_FROM, SORT_SYMBOL_TO,
			    SORT_CYCLES);
	if (arguments->counts_blocks)
		return KEYS(SORT_ADDRESS_FROM, SORT_ADDRESS_TO);
	if (arguments->shows_history)
		return KEYS(SORT_SRCLINE, SORT_SYMBOL, SORT_DSO);
	if (arguments->counts_accesses)
		return KEYS(SORT_LOCAL_WEIGHT, SORT_MEMORY, SORT_SYMBOL, SORT_DSO,
			    SORT_DATA_ADDRESS, SORT_SNOOP, SORT_TLB, SORT_LOCKED, SORT_BLOCKED,
			    SORT_LOCAL_LATENCY);
	return usual;
}

void report_add_trait_needs(const struct report_arguments *arguments, const struct sort_keys *keys,
			    struct input_options *input)
{
	const struct report_options *report = &arguments->report;
	struct load_options *load = &input->load;

	load->traits = sort_keys_traits(keys);
	if (report->show_modes || column_list_has_modes(&report->fields) ||
	    column_list_has_modes(&report->sorted))
		load->traits |= TRAIT_BIT(TRAIT_MODE);
	if (input->filter.has_socket)
		load->traits |= TRAIT_BIT(TRAIT_SOCKET);
	if (arguments->counts_blocks)
		load->branches = BRANCHES_AS_BLOCKS;
	else if (arguments->counts_branches || load->traits & BRANCH_TRAITS)
		load->branches = BRANCHES_AS_SAMPLES;
	else if (arguments->shows_history)
		load->branches = BRANCHES_AS_HISTORY;
	load->weigh_by_latency = arguments->counts_accesses;

	input->needs_traits = load->traits | (load->branches ? BRANCH_TRAITS : 0);
	if (arguments->counts_accesses) {
		/* An access whose latency was not recorded counts as 1. */
		input->needs_traits &= ~TRAIT_BIT(TRAIT_WEIGHT);
		input->needs_traits |= TRAIT_BIT(TRAIT_DATA_SOURCE);
		load->traits |= TRAIT_BIT(TRAIT_DATA_SOURCE);
	}
	input->needs_lines |= arguments->counts_blocks || sort_keys_have(keys, SORT_SRCLINE_FROM) ||
			      sort_keys_have(keys, SORT_SRCLINE_TO);
	if (sort_keys_have(keys, SORT_PARENT) && !input->parent)
		input->parent = DEFAULT_PARENT;
	input->parent_is_outermost = report_shape(arguments, true).order == ORDER_CALLER;
}
