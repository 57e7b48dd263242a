/* A command's options as tables, which give parsing, help, manuals and completions. */
#pragma once

#include <sprof/base/error.h>

typedef VEC(const char *) string_vec;

/* Every kind but OPTION_CALL* stores into the field at option_spec.offset. */
enum option_kind {
	OPTION_FLAG, /* bool; --no-NAME clears it */
	OPTION_STRING, /* const char *, borrowed from argv */
	OPTION_STRINGS, /* string_vec, with an entry for each use */
	OPTION_U64,
	OPTION_PERCENT, /* double */
	OPTION_CALL, /* @parse gets the value */
	OPTION_CALL_OPTIONAL, /* @parse gets the value, or NULL if an option or nothing follows */
	OPTION_CALL_OPTIONAL_NUMBER, /* likewise, but the next word is its value only if that is a number */
	OPTION_CALL_ATTACHED, /* @parse gets the value only if it is in the same word, or NULL */
	OPTION_CALL_FLAG, /* @parse gets NULL */
};

struct option_spec {
	char letter; /* may be 0 */
	const char *name; /* may be NULL if there is a letter */
	enum option_kind kind;
	const char *value; /* what help calls the value; FILE and DIR complete as paths */
	const char *help; /* one sentence, in lower case, without a full stop */
	size_t offset; /* of the field, in the group's structure */
	struct error *(*parse)(void *field, const char *value);
	const char *choices; /* space-separated words for completion; may be NULL */
	const char *negation; /* the value that --no-NAME stands for, unless it is an OPTION_FLAG */
};

/* An option of perf's that sprof lacks. It gives the error message and the manual's entry. */
struct option_refusal {
	char letter; /* may be 0 */
	const char *name; /* may be NULL if there is a letter */
	const char *reason; /* one sentence, in lower case, without a full stop */
	const char *alternative; /* likewise: what the user can do instead */
	bool takes_negation; /* --no-NAME asks for what sprof always does */
};

/* Lists tables of refusals, each of which ends with a zeroed entry. */
#define OPTION_REFUSALS(...) ((const struct option_refusal *const[]){ __VA_ARGS__, NULL })

struct option_group {
	const char *title;
	const struct option_spec *options; /* ends with a zeroed entry */
	size_t offset; /* of the group's structure, in the command's arguments */
};

/* An option as the command line gave it. */
struct option_use {
	const struct option_spec *option;
	const char *value; /* borrowed from argv; may be NULL */
	bool is_negated;
};

typedef VEC(struct option_use) option_use_vec;

struct option_parse {
	const struct option_group *groups; /* ends with a zeroed entry */
	const struct option_refusal *const *refusals; /* OPTION_REFUSALS(), or NULL */
	bool stop_at_operand; /* what follows the first operand is another program's */
	option_use_vec *uses; /* if it is not NULL, each option is appended to it */
	string_vec operands; /* set by options_parse(), with a NULL after the last */
	bool wants_help; /* likewise */
};

/*
 * Parses @argv, which ends with NULL, into @arguments. A long name may be cut to a prefix that no
 * other option has, whether built or refused. A whole name always wins.
 */
MUST_CHECK struct error *options_parse(struct option_parse *parse, char *const *argv,
				       void *arguments);
/* Frees the lists of the OPTION_STRINGS options in @arguments. */
void options_release(const struct option_group *groups, void *arguments);

/* The @parse of an option that asks for what sprof does anyway. */
struct error *option_is_default(void *field, const char *value);

static inline bool option_is_end(const struct option_spec *option)
{
	return !option->letter && !option->name;
}

#define for_each_option(group, option, groups)                                           \
	for (const struct option_group *(group) = (groups); (group)->options; (group)++) \
		for (const struct option_spec *(option) = (group)->options;              \
		     !option_is_end(option); (option)++)

#define for_each_refusal(refusal, tables)                                                        \
	for (const struct option_refusal *const *table_ = (tables); table_ && *table_; table_++) \
		for (const struct option_refusal *(refusal) = *table_; (refusal)->reason;        \
		     (refusal)++)

static inline bool option_takes_value(const struct option_spec *option)
{
	return option->kind != OPTION_FLAG && option->kind != OPTION_CALL_FLAG;
}

static inline bool option_needs_value(const struct option_spec *option)
{
	return option_takes_value(option) && option->kind != OPTION_CALL_OPTIONAL &&
	       option->kind != OPTION_CALL_OPTIONAL_NUMBER && option->kind != OPTION_CALL_ATTACHED;
}

/* What help and the manuals write between an option and the name of its value. */
static inline const char *option_value_opening(const struct option_spec *option)
{
	if (option->kind == OPTION_CALL_ATTACHED)
		return option->name ? "[=" : "[";
	return option_needs_value(option) ? " " : " [";
}
