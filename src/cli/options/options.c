#include "options.h"

#include "suggest.h"

#include <sprof/base/output.h>
#include <sprof/base/parse.h>

/* An option that the command line named. */
struct match {
	const struct option_spec *option;
	void *field;
	bool negated;
	const struct option_refusal *refusal; /* set instead of the others */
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
static struct error *apply(const struct option_parse *parse, const struct match *match,
			   const char *spelling, const char *attached, char *const **argv)
{
	const char *value = attached, *next = **argv;
	bool optional = match->option->kind == OPTION_CALL_OPTIONAL;

	if (match->negated || !option_takes_value(match->option)) {
		if (attached)
			return error_new("%s takes no value", spelling);
		value = match->negated ? match->option->negation : NULL;
	} else if (match->option->kind == OPTION_CALL_ATTACHED) {
		value = attached;
	} else if (match->option->kind == OPTION_CALL_OPTIONAL_NUMBER) {
		if (!attached && next && *next && !next[strspn(next, "0123456789")])
			value = *(*argv)++;
	} else if (!attached && next && !(optional && next[0] == '-')) {
		value = *(*argv)++;
	} else if (!attached && !optional) {
		return error_new("%s needs a value (%s)", spelling, match->option->value);
	}
	if (parse->uses)
		vec_push(parse->uses, (struct option_use){ match->option, value, match->negated });
	return error_context(store(match, value), "%s", spelling);
}

static struct error *refuse(const struct option_refusal *refusal)
{
	AUTO_FREE char *letter = refusal->letter ? string_format("-%c", refusal->letter) : NULL;

	return error_remedy(error_new("perf's %s%s%s%s is not supported: %s", letter ?: "",
				      letter && refusal->name ? "/" : "", refusal->name ? "--" : "",
				      refusal->name ?: "", refusal->reason),
			    "%s", refusal->alternative);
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

/* How well a typed word fits a long name. Only the names that fit best are candidates. */
enum fit {
	FIT_NONE,
	FIT_NEGATED_PREFIX,
	FIT_PREFIX,
	FIT_NEGATED,
	FIT_REFUSED,
	FIT_WHOLE
};

struct name_search {
	const char *typed;
	enum fit fit;
	struct match match;
	bool is_ambiguous;
	struct output candidates;
};

static void name_search_deinit(struct name_search *search)
{
	output_deinit(&search->candidates);
}

/* Two names of one option are not ambiguous. */
static bool does_the_same(const struct match *a, const struct match *b)
{
	return a->option && b->option && a->field == b->field && a->negated == b->negated &&
	       a->option->kind == b->option->kind && a->option->parse == b->option->parse;
}

static void offer_spelling(struct name_search *search, const char *spelling, enum fit whole,
			   enum fit prefix, struct match match)
{
	enum fit fit = strcmp(spelling, search->typed) == 0 ? whole : prefix;

	if (!*search->typed || !string_starts_with(spelling, search->typed) || fit < search->fit)
		return;
	if (fit > search->fit) {
		name_search_deinit(search);
		*search = (struct name_search){ search->typed, fit, match, false,
						output_to_memory() };
	} else {
		search->is_ambiguous |= fit <= FIT_PREFIX && !does_the_same(&search->match, &match);
		output_string(&search->candidates, ", ");
	}
	output_format(&search->candidates, "--%s", spelling);
}

static void offer_name(struct name_search *search, const char *name, struct match match)
{
	AUTO_FREE char *opposite = string_starts_with(name, "no-") ?
					   string_copy(name + strlen("no-")) :
					   string_format("no-%s", name);
	/* A prefix of "no-" alone negates nothing, so that --n and --no can stand for other names. */
	bool is_negation = string_starts_with(search->typed, "no-");

	offer_spelling(search, name, match.refusal ? FIT_REFUSED : FIT_WHOLE, FIT_PREFIX, match);
	match.negated = true;
	if (match.refusal || match.option->kind == OPTION_FLAG || match.option->negation)
		offer_spelling(search, opposite, FIT_NEGATED,
			       is_negation ? FIT_PREFIX : FIT_NEGATED_PREFIX, match);
}

static struct error *parse_long(const struct option_parse *parse, const char *word,
				char *const **argv, void *arguments)
{
	const char *equals = strchr(word, '=');
	AUTO_FREE char *spelling = string_copy_n(word, strcspn(word, "="));
	CLEANUP(name_search_deinit)
	struct name_search search = { spelling + strlen("--"), .candidates = output_to_memory() };

	for_each_option(group, option, parse->groups)
		if (option->name)
			offer_name(&search, option->name,
				   make_match(group, option, arguments, false));
	for_each_refusal(refusal, parse->refusals)
		if (refusal->name)
			offer_name(&search, refusal->name, (struct match){ .refusal = refusal });
	if (search.fit == FIT_NONE)
		return unknown_option(parse, search.typed);
	if (search.is_ambiguous)
		return error_new("%s is ambiguous: it could be %s", spelling,
				 output_text(&search.candidates));
	if (search.match.refusal && search.match.refusal->takes_negation && search.match.negated &&
	    !equals)
		return NULL;
	if (search.match.refusal)
		return refuse(search.match.refusal);
	return apply(parse, &search.match, spelling, equals ? equals + 1 : NULL, argv);
}

static struct error *unknown_letter(const struct option_parse *parse, char letter)
{
	for_each_refusal(refusal, parse->refusals)
		if (refusal->letter == letter)
			return refuse(refusal);
	return error_new("unknown option -%c", letter);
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
			return unknown_letter(parse, *letters);
		else if (option_takes_value(match.option))
			return apply(parse, &match, spelling, letters[1] ? letters + 1 : NULL,
				     argv);
		else
			TRY(apply(parse, &match, spelling, NULL, argv));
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

struct error *option_is_default(UNUSED void *field, UNUSED const char *value)
{
	return NULL;
}
