#include "generate.h"

/* What a value or an operand can be completed with. */
enum completer {
	COMPLETE_NOTHING,
	COMPLETE_CHOICES,
	COMPLETE_FILES,
	COMPLETE_FOLDERS,
	COMPLETE_PROCESSES,
	COMPLETE_PROGRAM,
	COMPLETE_COMMANDS,
};

static enum completer value_completer(const struct option_spec *option)
{
	if (option->choices)
		return COMPLETE_CHOICES;
	if (strstr(option->value, "FILE") || strstr(option->value, "BEFORE"))
		return COMPLETE_FILES;
	if (strstr(option->value, "DIR"))
		return COMPLETE_FOLDERS;
	if (option->name && strcmp(option->name, "pid") == 0)
		return COMPLETE_PROCESSES;
	return COMPLETE_NOTHING;
}

static enum completer operand_completer(const struct command *command)
{
	if (command->runs_program)
		return COMPLETE_PROGRAM;
	if (command == &command_help)
		return COMPLETE_COMMANDS;
	if (command->operands &&
	    (strstr(command->operands, "FILE") || strstr(command->operands, "BEFORE")))
		return COMPLETE_FILES;
	return COMPLETE_NOTHING;
}

/* For the inside of single quotes. A backslash goes before each of @special. */
static void write_quoted(struct output *out, const char *text, const char *special)
{
	for (; *text; text++) {
		if (strchr(special, *text))
			output_char(out, '\\');
		if (*text == '\'')
			output_string(out, "'\\''");
		else
			output_char(out, *text);
	}
}

/* The spellings of @option, each after a space. */
static void write_spellings(struct output *out, const struct option_spec *option)
{
	if (option->letter)
		output_format(out, " -%c", option->letter);
	if (option->name)
		output_format(out, " --%s", option->name);
}

void completion_write_bash(struct output *out, const struct command *command)
{
	static const char *const completers[] = {
		[COMPLETE_NOTHING] = "nothing",	    [COMPLETE_CHOICES] = "choices ",
		[COMPLETE_FILES] = "files",	    [COMPLETE_FOLDERS] = "folders",
		[COMPLETE_PROCESSES] = "processes", [COMPLETE_PROGRAM] = "program",
		[COMPLETE_COMMANDS] = "commands",
	};

	output_format(out, "\t_sprof_command %s %s\n", command->name,
		      completers[operand_completer(command)]);
	for_each_option(group, option, command->groups) {
		output_string(out, "\t_sprof_option '");
		if (option_takes_value(option)) {
			output_string(out, completers[value_completer(option)]);
			write_quoted(out, option->choices ? option->choices : "", "");
		}
		output_char(out, '\'');
		write_spellings(out, option);
		output_char(out, '\n');
	}
}

static const char *const zsh_completers[] = {
	[COMPLETE_NOTHING] = " ",
	[COMPLETE_CHOICES] = "_sequence compadd - ",
	[COMPLETE_FILES] = "_files",
	[COMPLETE_FOLDERS] = "_files -/",
	[COMPLETE_PROCESSES] = "_pids",
	[COMPLETE_PROGRAM] = "_normal",
	[COMPLETE_COMMANDS] = "_sprof_commands",
};

static void write_zsh_option(struct output *out, const struct option_spec *option,
			     const char *spelling, const char *before_value)
{
	output_format(out, "\t\t\t'*%s%s[", spelling,
		      option_takes_value(option) ? before_value : "");
	write_quoted(out, option->help, "[]\\");
	output_char(out, ']');
	if (option_takes_value(option)) {
		output_string(out, option_needs_value(option) ? ":" : "::");
		write_quoted(out, option->value, ":\\");
		output_format(out, ":%s", zsh_completers[value_completer(option)]);
		write_quoted(out, option->choices ? option->choices : "", ":\\");
	}
	output_string(out, "'\n");
}

void completion_write_zsh(struct output *out, const struct command *command)
{
	enum completer operands = operand_completer(command);

	output_format(out, "\t%s)\n\t\tspecs=(\n", command->name);
	for_each_option(group, option, command->groups) {
		if (option->letter)
			write_zsh_option(out, option, (char[]){ '-', option->letter, '\0' }, "+");
		if (option->name) {
			AUTO_FREE char *spelling = string_format("--%s", option->name);

			write_zsh_option(out, option, spelling, "=");
		}
	}
	if (operands == COMPLETE_PROGRAM)
		output_format(out, "\t\t\t'(-)1:program:_command_names -e' '*::argument:%s'\n",
			      zsh_completers[operands]);
	else if (command->operands && operands == COMPLETE_NOTHING)
		/* Without the guard, the hint at an operand keeps options from being completed. */
		output_string(out, "\t\t\t'*: :_guard \"^-*\" argument'\n");
	else if (command->operands)
		output_format(out, "\t\t\t'*:argument:%s'\n", zsh_completers[operands]);
	output_string(out, "\t\t)\n\t\t;;\n");
}

void completion_write_zsh_summary(struct output *out, const struct command *command)
{
	output_format(out, "\t\t'%s:", command->name);
	write_quoted(out, command->summary, "\\");
	output_string(out, "'\n");
}

static const char *const fish_completers[] = {
	[COMPLETE_NOTHING] = " -f",
	[COMPLETE_CHOICES] = " -f",
	[COMPLETE_FILES] = " -F",
	[COMPLETE_FOLDERS] = " -f -a '(__fish_complete_directories)'",
	[COMPLETE_PROCESSES] = " -f -a '(__fish_complete_pids)'",
	[COMPLETE_PROGRAM] = " -f -a '(__sprof_program)'",
	[COMPLETE_COMMANDS] = " -f -a '$__sprof_commands'",
};

static void write_fish_text(struct output *out, char flag, const char *text)
{
	output_format(out, " -%c '", flag);
	write_quoted(out, text, "\\");
	output_char(out, '\'');
}

void completion_write_fish(struct output *out, const struct command *command)
{
	enum completer operands = operand_completer(command);

	output_format(out, "__sprof_command %s", command->name);
	write_fish_text(out, 'd', command->summary);
	output_char(out, '\n');
	if (operands != COMPLETE_NOTHING)
		output_format(out, "__sprof_offer %s%s\n", command->name,
			      fish_completers[operands]);
	for_each_option(group, option, command->groups) {
		output_format(out, "__sprof_option %s", command->name);
		if (option->letter)
			output_format(out, " -s %c", option->letter);
		if (option->name)
			output_format(out, " -l %s", option->name);
		if (option_takes_value(option))
			output_format(out, "%s%s", option_needs_value(option) ? " -r" : "",
				      fish_completers[value_completer(option)]);
		if (option->choices)
			write_fish_text(out, 'a', option->choices);
		write_fish_text(out, 'd', option->help);
		output_char(out, '\n');
	}
}
