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
};

struct option_group {
	const char *title;
	const struct option_spec *options; /* ends with a zeroed entry */
	size_t offset; /* of the group's structure, in the command's arguments */
};

struct option_parse {
	const struct option_group *groups; /* ends with a zeroed entry */
	bool stop_at_operand; /* what follows the first operand is another program's */
	string_vec operands; /* set by options_parse(), with a NULL after the last */
	bool wants_help; /* likewise */
};

/* Parses @argv, which ends with NULL, into @arguments. */
MUST_CHECK struct error *options_parse(struct option_parse *parse, char *const *argv,
				       void *arguments);
/* Frees the lists of the OPTION_STRINGS options in @arguments. */
void options_release(const struct option_group *groups, void *arguments);

static inline bool option_is_end(const struct option_spec *option)
{
	return !option->letter && !option->name;
}

#define for_each_option(group, option, groups)                                           \
	for (const struct option_group *(group) = (groups); (group)->options; (group)++) \
		for (const struct option_spec *(option) = (group)->options;              \
		     !option_is_end(option); (option)++)

static inline bool option_takes_value(const struct option_spec *option)
{
	return option->kind != OPTION_FLAG && option->kind != OPTION_CALL_FLAG;
}

static inline bool option_needs_value(const struct option_spec *option)
{
	return option_takes_value(option) && option->kind != OPTION_CALL_OPTIONAL &&
	       option->kind != OPTION_CALL_ATTACHED;
}
