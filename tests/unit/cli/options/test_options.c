#include "unit.h"

#include "cli/command.h"
#include "cli/options/suggest.h"

struct arguments {
	bool all, children, no_inline;
	const char *output, *graph;
	string_vec events;
	double limit;
	u64 shared_frequency;
	struct option_parse parse;
};

static struct error *parse_graph(void *field, const char *value)
{
	*(const char **)field = value ? value : "default";
	return NULL;
}

#define FIELD(name) offsetof(struct arguments, name)

static const struct option_spec own_options[] = {
	{ 'a', "all", OPTION_FLAG, NULL, "", FIELD(all) },
	{ 0, "children", OPTION_FLAG, NULL, "", FIELD(children) },
	{ 0, "no-inline", OPTION_FLAG, NULL, "", FIELD(no_inline) },
	{ 'o', "output", OPTION_STRING, "FILE", "", FIELD(output) },
	{ 'e', NULL, OPTION_STRINGS, "EVENT", "", FIELD(events) },
	{ 0, "limit", OPTION_PERCENT, "PERCENT", "", FIELD(limit) },
	{ 'g', "graph", OPTION_CALL_OPTIONAL, "MODE", "", FIELD(graph), parse_graph,
	  .negation = "none" },
	{ 0, "all-children", OPTION_FLAG, NULL, "", FIELD(children) },
	{ 0, "limit-percent", OPTION_PERCENT, "PERCENT", "", FIELD(limit) },
	{ 0 },
};
static const struct option_spec shared_options[] = { { 'F', "freq", OPTION_U64, "HZ", "" }, { 0 } };
static const struct option_group groups[] = {
	{ "Own", own_options },
	{ "Shared", shared_options, FIELD(shared_frequency) },
	{ 0 },
};

static const struct option_refusal refused[] = {
	{ 'S', "snapshot", "there is no AUX area", "use perf" },
	{ 0, "chip", "there is no chip", "buy one" },
	{ 0 },
};
static const struct option_refusal *const refusals[] = { refused, NULL };

static void arguments_deinit(struct arguments *arguments)
{
	vec_deinit(&arguments->events);
	vec_deinit(&arguments->parse.operands);
}

#define ARGUMENTS(name) \
	CLEANUP(arguments_deinit) struct arguments(name) = { .parse = { groups, refusals } }
#define PARSE(arguments, ...) \
	options_parse(&(arguments).parse, (char *const[]){ __VA_ARGS__, NULL }, &(arguments))

static void a_value_may_be_joined_or_follow(void **state)
{
	ARGUMENTS(got);

	assert_ok(PARSE(got, "-aF99", "-e", "-x", "-ey", "--output=a=b", "--limit", "2%"));
	assert_true(got.all);
	assert_int_equal(got.shared_frequency, 99);
	assert_int_equal(got.events.len, 2);
	assert_string_equal(got.events.data[0], "-x");
	assert_string_equal(got.events.data[1], "y");
	assert_string_equal(got.output, "a=b");
	assert_true(got.limit == 2);
}

static void the_last_word_on_a_switch_wins(void **state)
{
	ARGUMENTS(got);

	assert_ok(PARSE(got, "--children", "--no-children", "--no-inline"));
	assert_false(got.children);
	assert_true(got.no_inline);
	assert_ok(PARSE(got, "--inline"));
	assert_false(got.no_inline);
}

static void an_optional_value_is_never_an_option(void **state)
{
	ARGUMENTS(got);

	assert_ok(PARSE(got, "-g", "flat"));
	assert_string_equal(got.graph, "flat");
	assert_ok(PARSE(got, "--graph", "-a"));
	assert_string_equal(got.graph, "default");
	assert_true(got.all);
}

static void options_and_operands_mix_until_two_dashes(void **state)
{
	ARGUMENTS(got);

	assert_ok(PARSE(got, "one", "-a", "-", "--", "--help"));
	assert_true(got.all);
	assert_false(got.parse.wants_help);
	assert_int_equal(got.parse.operands.len, 3);
	assert_string_equal(got.parse.operands.data[2], "--help");
	assert_null(got.parse.operands.data[3]);
}

static void a_program_keeps_its_own_options(void **state)
{
	ARGUMENTS(got);

	got.parse.stop_at_operand = true;
	assert_ok(PARSE(got, "-o", "out", "ls", "-a", "--", "x"));
	assert_false(got.all);
	assert_int_equal(got.parse.operands.len, 4);
}

static void help_ends_the_parse(void **state)
{
	ARGUMENTS(got);

	assert_ok(PARSE(got, "-h", "--unknown"));
	assert_true(got.parse.wants_help);
}

static void errors_name_the_option_as_it_was_typed(void **state)
{
	ARGUMENTS(got);

	assert_fails(PARSE(got, "-az"), "unknown option -z");
	assert_fails(PARSE(got, "--outputs=x"), "unknown option --outputs");
	assert_fails(PARSE(got, "--no-output"), "unknown option --no-output");
	assert_fails(PARSE(got, "--all=1"), "--all takes no value");
	assert_fails(PARSE(got, "-ao"), "-o needs a value (FILE)");
	assert_fails(PARSE(got, "--freq=x"), "--freq: 'x' is not a whole number");
}

static void a_name_may_be_cut_to_a_unique_prefix(void **state)
{
	ARGUMENTS(got);

	assert_ok(PARSE(got, "--o=x", "--fr", "99", "--chil", "--all", "--lim=3", "--n"));
	assert_string_equal(got.output, "x");
	assert_int_equal(got.shared_frequency, 99);
	assert_true(got.children && got.all && got.no_inline && got.limit == 3);
	assert_ok(PARSE(got, "--no-chil", "--inl", "--no-gr", "operand"));
	assert_false(got.children || got.no_inline);
	assert_string_equal(got.graph, "none");
	assert_fails(PARSE(got, "--al"), "--al is ambiguous: it could be --all, --all-children");
	assert_fails(PARSE(got, "--chi"), "--chi is ambiguous: it could be --children, --chip");
	assert_fails(PARSE(got, "--no-graph=flat"), "--no-graph takes no value");
	assert_fails(PARSE(got, "--=x"), "unknown option --");
}

static void a_refused_option_is_named_with_the_reason(void **state)
{
	static const char said[] = "perf's -S/--snapshot is not supported: there is no AUX area";
	ARGUMENTS(got);

	assert_fails(PARSE(got, "-aS"), said);
	assert_fails(PARSE(got, "--snap=e"), said);
	assert_fails(PARSE(got, "--no-chip"), "perf's --chip is not supported");
}

static const char *suggested(const char *typed)
{
	static const char *const words[] = { "flamegraph", "record", "report", "stat", "top" };
	struct suggestion suggestion = { typed };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		suggestion_offer(&suggestion, words[i]);
	return suggestion.best ? suggestion.best : "";
}

static void only_a_close_word_is_suggested(void **state)
{
	assert_string_equal(suggested("reprot"), "report");
	assert_string_equal(suggested("recod"), "record");
	assert_string_equal(suggested("stats"), "stat");
	assert_string_equal(suggested("flame"), "flamegraph");
	assert_string_equal(suggested("run"), "");
	assert_string_equal(suggested(""), "");
	assert_string_equal(suggested("report-report-report-report-report-report"), "");
}

static void check_spellings_are_unique(const struct command *command,
				       const struct option_spec *option)
{
	for_each_option(group, other, command->groups) {
		if (other != option && option->letter && option->letter == other->letter)
			fail_msg("%s has -%c twice", command->name, option->letter);
		if (other != option && option->name && other->name &&
		    strcmp(option->name, other->name) == 0)
			fail_msg("%s has --%s twice", command->name, option->name);
	}
	for_each_refusal(refusal, command->refusals) {
		assert_true(refusal->alternative && refusal->alternative[0]);
		if ((option->letter && option->letter == refusal->letter) ||
		    (option->name && refusal->name && strcmp(option->name, refusal->name) == 0))
			fail_msg("%s both has and refuses an option: %s", command->name,
				 option->help);
	}
}

static void every_command_has_sound_tables(void **state)
{
	for (const struct command *const *each = commands; *each; each++) {
		assert_non_null((*each)->examples[0].line);
		for_each_option(group, option, (*each)->groups) {
			check_spellings_are_unique(*each, option);
			assert_true(option->help && option->help[0]);
			assert_true(option->value || !option_takes_value(option));
			assert_int_equal(option->parse != NULL, option->kind >= OPTION_CALL);
			assert_true(group->offset + option->offset < (*each)->arguments_size);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_value_may_be_joined_or_follow),
		cmocka_unit_test(the_last_word_on_a_switch_wins),
		cmocka_unit_test(an_optional_value_is_never_an_option),
		cmocka_unit_test(options_and_operands_mix_until_two_dashes),
		cmocka_unit_test(a_program_keeps_its_own_options),
		cmocka_unit_test(help_ends_the_parse),
		cmocka_unit_test(errors_name_the_option_as_it_was_typed),
		cmocka_unit_test(a_name_may_be_cut_to_a_unique_prefix),
		cmocka_unit_test(a_refused_option_is_named_with_the_reason),
		cmocka_unit_test(only_a_close_word_is_suggested),
		cmocka_unit_test(every_command_has_sound_tables),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
