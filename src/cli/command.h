/*
 * A subcommand. A file NAME.c under commands/ defines command_NAME, and the build lists them all.
 * commands/measure has those that open events, commands/read those that show a profile, and
 * commands/files those that convert, move or describe recordings.
 */
#pragma once

#include "cli/options/options.h"

struct invocation {
	void *arguments; /* the command's own structure, as its options left it */
	const char *const *operands; /* ends with NULL */
	size_t operand_count;
	option_use_vec options; /* as they were given, in order */
	int status; /* the exit status; if it is 0 after an error, the command's @error_status */
};

struct example {
	const char *line;
	const char *purpose;
};

struct command {
	const char *name;
	const char *summary; /* one line, in lower case */
	const char *operands; /* for the usage line; NULL if it takes none */
	bool runs_program; /* options end at the first operand */
	int error_status; /* after an error that is not one of usage; 0 means STATUS_ERROR */
	const struct option_group *groups;
	const struct option_refusal *const *refusals; /* OPTION_REFUSALS(); may be NULL */
	const struct example *examples; /* ends with a zeroed entry */

	size_t arguments_size; /* COMMAND_ARGUMENTS() sets these two */
	const void *defaults;
	struct error *(*run)(struct invocation *call);
	void (*deinit)(void *arguments); /* frees what OPTION_CALL options allocated; may be NULL */
};

/* Names the structure that a command's options fill in, and gives its initial values. */
#define COMMAND_ARGUMENTS(type, ...) \
	.arguments_size = sizeof(type), .defaults = &((const type){ __VA_ARGS__ })

#define STATUS_ERROR 1
#define STATUS_USAGE 2

#define COMMAND(name) extern const struct command command_##name;
#include "command_list.inc"
#undef COMMAND

/* In alphabetical order, with a NULL after the last. */
extern const struct command *const commands[];

/* The error suggests what @name may have meant. */
MUST_CHECK struct error *command_find(const char *name, const struct command **command);
/* Parses @argv, which ends with NULL, runs @command, and returns the exit status. */
int command_execute(const struct command *command, char *const *argv);
