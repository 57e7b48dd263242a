#include "help.h"

#include "cli/output_file.h"

#include <ctype.h>

#define LINE_WIDTH 80
#define SUMMARY_COLUMN 16
#define OPTION_HELP_COLUMN 30
#define SMALLEST_GAP 2

const struct example help_first_examples[] = {
	{ "sprof record -g -- ./program", "profile a command, with call stacks" },
	{ "sprof record -a -g sleep 60", "profile the whole machine for a minute" },
	{ "sprof report", "see where the time went" },
	{ "sprof flamegraph -o flame.svg", "draw it" },
	{ 0 },
};

/* Writes @text from column @indent, on a line that already holds @column characters. */
static void write_wrapped(struct output *out, const char *text, size_t column, size_t indent)
{
	bool is_first = true;

	while (*text) {
		size_t length = strcspn(text, " ");

		if (is_first ? column + SMALLEST_GAP > indent : column + 1 + length > LINE_WIDTH) {
			output_char(out, '\n');
			column = 0;
		}
		for (size_t start = MAX(column + 1, indent); column < start; column++)
			output_char(out, ' ');
		output_bytes(out, text, length);
		column += length;
		text += length + strspn(text + length, " ");
		is_first = false;
	}
	output_char(out, '\n');
}

static void write_entry(struct output *out, const char *term, const char *text, size_t indent)
{
	output_format(out, "  %s", term);
	write_wrapped(out, text, strlen("  ") + strlen(term), indent);
}

static void write_option(struct output *out, const struct option_spec *option)
{
	CLEANUP(output_deinit) struct output term = output_to_memory();

	if (option->letter)
		output_format(&term, "-%c%s", option->letter, option->name ? ", " : "");
	if (option->name)
		output_format(&term, "%s--%s", option->letter ? "" : "    ", option->name);
	if (option_takes_value(option))
		output_format(&term, "%s%s%s", option_value_opening(option), option->value,
			      option_needs_value(option) ? "" : "]");
	write_entry(out, output_text(&term), option->help, OPTION_HELP_COLUMN);
}

static void write_examples(struct output *out, const struct example *examples)
{
	output_string(out, "\nExamples:\n");
	for (const struct example *example = examples; example->line; example++)
		output_format(out, "%s  # %s\n  %s\n", example == examples ? "" : "\n",
			      example->purpose, example->line);
}

char *help_usage(const struct command *command)
{
	const char *options = command->groups->options ? "[OPTIONS]" : "";
	const char *operands = command->operands ? command->operands : "";

	return string_format("%s%s%s", options, *options && *operands ? " " : "", operands);
}

struct error *help_print_overview(void)
{
	CLEANUP(output_file_deinit) struct output_file file = { 0 };

	TRY(output_file_open(&file, NULL, OUTPUT_PLAIN));
	output_string(&file.out, "Usage: sprof COMMAND [OPTIONS]\n"
				 "       sprof --version\n\n"
				 "A sampling profiler for Linux.\n\n"
				 "Commands:\n");
	for (const struct command *const *command = commands; *command; command++)
		write_entry(&file.out, (*command)->name, (*command)->summary, SUMMARY_COLUMN);
	write_examples(&file.out, help_first_examples);
	output_string(&file.out,
		      "\n'sprof COMMAND --help' gives a command's options and examples.\n");
	return output_file_close(&file);
}

struct error *help_print_command(const struct command *command)
{
	CLEANUP(output_file_deinit) struct output_file file = { 0 };
	AUTO_FREE char *usage = help_usage(command);

	TRY(output_file_open(&file, NULL, OUTPUT_PLAIN));
	output_format(&file.out, "Usage: sprof %s %s\n\n%c%s.\n", command->name, usage,
		      toupper((u8)command->summary[0]), command->summary + 1);
	for_each_option(group, option, command->groups) {
		if (option == group->options && group->title)
			output_format(&file.out, "\n%s:\n", group->title);
		write_option(&file.out, option);
	}
	write_examples(&file.out, command->examples);
	output_format(&file.out, "\n'man sprof-%s' says more.\n", command->name);
	return output_file_close(&file);
}
