#include "generate.h"

#include "cli/options/global_options.h"
#include "cli/options/help.h"

#include <sprof/base/parse.h>

#include <ctype.h>

/* Left as they are, roff would turn some of these into characters that a shell does not know. */
static void write_text(struct output *out, const char *text)
{
	static const char *const spelling[128] = {
		['\\'] = "\\e",	 ['-'] = "\\-",	  ['\''] = "\\(aq",
		['`'] = "\\(ga", ['^'] = "\\(ha", ['~'] = "\\(ti",
	};

	if (*text == '.')
		output_string(out, "\\&");
	for (; *text; text++) {
		if (isascii(*text) && spelling[(u8)*text])
			output_string(out, spelling[(u8)*text]);
		else
			output_char(out, *text);
	}
}

static void write_in_font(struct output *out, char font, const char *text)
{
	output_format(out, "\\f%c", font);
	write_text(out, text);
	output_string(out, "\\fR");
}

static void write_sentence(struct output *out, const char *text, char end)
{
	bool starts_with_name = string_starts_with(text, "sprof") ||
				string_starts_with(text, "perf");
	AUTO_FREE char *sentence = string_format(
		"%c%s%c\n", starts_with_name ? *text : toupper((u8)*text), text + 1, end);

	write_text(out, sentence);
}

void manual_write_synopsis(struct output *out, const struct command *command)
{
	AUTO_FREE char *usage = command ? help_usage(command) : string_copy("COMMAND [OPTIONS]");

	output_format(out, ".B sprof%s%s\n", command ? " " : "", command ? command->name : "");
	for (const char *at = usage; *at;) {
		size_t length = strspn(at, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_");
		AUTO_FREE char *piece = string_copy_n(at, MAX(length, 1));

		if (length)
			write_in_font(out, 'I', piece);
		else
			write_text(out, piece);
		at += strlen(piece);
	}
	output_char(out, '\n');
}

static void write_spellings(struct output *out, char letter, const char *name)
{
	if (letter)
		write_in_font(out, 'B', (char[]){ '-', letter, '\0' });
	if (name) {
		AUTO_FREE char *spelling = string_format("--%s", name);

		output_string(out, letter ? ", " : "");
		write_in_font(out, 'B', spelling);
	}
}

/* Neighbours that are refused in the same words share an entry. */
static void write_refusals(struct output *out, const struct option_refusal *const *refusals)
{
	bool continues = false;

	if (refusals)
		output_string(out, ".SS Options of perf that are refused\n");
	for_each_refusal(refusal, refusals) {
		const struct option_refusal *next = refusal + 1;

		output_string(out, continues ? "; " : ".TP\n");
		write_spellings(out, refusal->letter, refusal->name);
		continues = next->reason && strcmp(next->reason, refusal->reason) == 0 &&
			    strcmp(next->alternative, refusal->alternative) == 0;
		if (continues)
			continue;
		output_char(out, '\n');
		write_sentence(out, refusal->reason, '.');
		write_sentence(out, refusal->alternative, '.');
	}
}

static void write_option(struct output *out, const struct option_spec *option)
{
	output_string(out, ".TP\n");
	write_spellings(out, option->letter, option->name);
	if (option_takes_value(option)) {
		output_string(out, option_value_opening(option));
		write_in_font(out, 'I', option->value);
		output_string(out, option_needs_value(option) ? "" : "]");
	}
	output_char(out, '\n');
	write_sentence(out, option->help, '.');
}

void manual_write_options(struct output *out, const struct command *command)
{
	static const struct option_spec help = { 'h', "help", OPTION_FLAG, NULL,
						 "show a summary of the usage, and exit" };

	write_option(out, &help);
	for_each_option(group, option, command ? command->groups : global_groups) {
		if (option == group->options && group->title)
			output_format(out, ".SS %s\n", group->title);
		write_option(out, option);
	}
	write_refusals(out, command ? command->refusals : global_refusals);
}

void manual_write_examples(struct output *out, const struct command *command)
{
	const struct example *examples = command ? command->examples : help_first_examples;

	for (const struct example *example = examples; example->line; example++) {
		output_string(out, example == examples ? "" : ".PP\n");
		write_sentence(out, example->purpose, ':');
		output_string(out, ".RS 4\n.nf\n");
		write_in_font(out, 'B', example->line);
		output_string(out, "\n.fi\n.RE\n");
	}
}

void manual_write_command_entry(struct output *out, const struct command *command)
{
	output_format(out, ".TP\n.BR sprof\\-%s (1)\n", command->name);
	write_sentence(out, command->summary, '.');
}
