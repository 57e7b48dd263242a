#include "options.h"

#include "suggest.h"

#include <sprof/base/parse.h>

/* An option that the command line named. */
struct match {
	const struct option_spec *option;
	void *field;
	bool negated;
};

static struct match make_match(const struct option_group *group, const struct option_spec *option,
			       void *arguments, bool negated)
{
	return (struct match){ option, (char *)arguments + group->offset + option->offset,
			       negated };
}

static struct error *store(const struct match *match, const char *value)
{
	switch (match->option->kind) {
	case OPTION_FLAG:
		*(bool *)match->field = !match->negated;
		return NULL;
	case OPTION_STRING:
		*(const char **)match->field = value;
		return NULL;
	case OPTION_STRINGS:
		vec_push((string_vec *)match->field, value);
		return NULL;
	case OPTION_U64:
		return parse_u64(value, match->field);
	case OPTION_PERCENT:
		return parse_percent(value, match->field);
	default:
		return match->option->parse(match->field, value);
	}
}

/* Applies @match, as spelled @spelling, to the value that is @attached or next in *@argv. */
static struct error *apply(const struct match *match, const char *spelling, const char *attached,
			   char *const **argv)
{
	const char *value = attached, *next = **argv;
	bool optional = match->option->kind == OPTION_CALL_OPTIONAL;

	if (!option_takes_value(match->option)) {
		if (attached)
			return error_new("%s takes no value", spelling);
	} else if (match->option->kind == OPTION_CALL_ATTACHED) {
		value = attached;
	} else if (!attached && next && !(optional && next[0] == '-')) {
		value = *(*argv)++;
	} else if (!attached && !optional) {
		return error_new("%s needs a value (%s)", spelling, match->option->value);
	}
	return error_context(store(match, value), "%s", spelling);
}

static bool negates(const char *word, const char *name)
{
	return string_starts_with(word, "no-") && strcmp(word + strlen("no-"), name) == 0;
}

static struct error *unknown_option(const struct option_parse *parse, const char *name)
{
	struct error *error = error_new("unknown option --%s", name);
	struct suggestion suggestion = { name };

	for_each_option(group, option, parse->groups)
		if (option->name)
			suggestion_offer(&suggestion, option->name);
	return suggestion.best ? error_remedy(error, "did you mean --%s?", suggestion.best) : error;
}

/*
 * Names are never abbreviated: a prefix that is unique today would break a
 * script when a later release adds an option.
 */
static struct error *parse_long(const struct option_parse *parse, const char *word,
				char *const **argv, void *arguments)
{
	const char *equals = strchr(word, '=');
	AUTO_FREE char *spelling = string_copy_n(word, strcspn(word, "="));
	const char *name = spelling + strlen("--");
	struct match match = { 0 };

	for_each_option(group, option, parse->groups) {
		if (!option->name)
			continue;
		if (strcmp(name, option->name) == 0)
			match = make_match(group, option, arguments, false);
		else if (!match.option && option->kind == OPTION_FLAG &&
			 (negates(name, option->name) || negates(option->name, name)))
			match = make_match(group, option, arguments, true);
	}
	if (!match.option)
		return unknown_option(parse, name);
	return apply(&match, spelling, equals ? equals + 1 : NULL, argv);
}

static struct error *parse_letters(struct option_parse *parse, const char *letters,
				   char *const **argv, void *arguments)
{
	for (; *letters; letters++) {
		const char spelling[] = { '-', *letters, '\0' };
		struct match match = { 0 };

		for_each_option(group, option, parse->groups)
			if (option->letter == *letters)
				match = make_match(group, option, arguments, false);
		if (!match.option && *letters == 'h')
			parse->wants_help = true;
		else if (!match.option)
			return error_new("unknown option %s", spelling);
		else if (option_takes_value(match.option))
			return apply(&match, spelling, letters[1] ? letters + 1 : NULL, argv);
		else
			TRY(apply(&match, spelling, NULL, argv));
	}
	return NULL;
}

struct error *options_parse(struct option_parse *parse, char *const *argv, void *arguments)
{
	bool only_operands = false;

	while (*argv && !parse->wants_help) {
		const char *word = *argv++;

		if (only_operands || word[0] != '-' || !word[1]) {
			vec_push(&parse->operands, word);
			only_operands |= parse->stop_at_operand;
		} else if (strcmp(word, "--") == 0) {
			only_operands = true;
		} else if (strcmp(word, "--help") == 0) {
			parse->wants_help = true;
		} else if (word[1] == '-') {
			TRY(parse_long(parse, word, &argv, arguments));
		} else {
			TRY(parse_letters(parse, word + 1, &argv, arguments));
		}
	}
	vec_push(&parse->operands, NULL);
	parse->operands.len--;
	return NULL;
}

void options_release(const struct option_group *groups, void *arguments)
{
	for_each_option(group, option, groups)
		if (option->kind == OPTION_STRINGS)
			vec_deinit((string_vec *)make_match(group, option, arguments, false).field);
}
