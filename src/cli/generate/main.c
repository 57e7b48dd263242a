/*
 * usage: generate TEMPLATE [COMMAND]
 * Copies TEMPLATE to standard output, with each line that is a marker replaced.
 */
#include "generate.h"

#include "cli/message.h"

#include <sprof/base/file.h>
#include <sprof/base/version.h>

#define LARGEST_TEMPLATE MIB
#define VERSION_MARKER "@VERSION@"

static const struct marker {
	const char *line;
	void (*write)(struct output *out, const struct command *command);
	bool for_all_commands;
} markers[] = {
	{ "@SYNOPSIS@", manual_write_synopsis, false },
	{ "@OPTIONS@", manual_write_options, false },
	{ "@EXAMPLES@", manual_write_examples, false },
	{ "@COMMANDS@", manual_write_command_entry, true },
	{ "@BASH_COMMANDS@", completion_write_bash, true },
	{ "@ZSH_COMMANDS@", completion_write_zsh, true },
	{ "@ZSH_SUMMARIES@", completion_write_zsh_summary, true },
	{ "@FISH_COMMANDS@", completion_write_fish, true },
};

static void write_marker(struct output *out, const struct marker *marker,
			 const struct command *command)
{
	if (!marker->for_all_commands) {
		marker->write(out, command);
		return;
	}
	for (const struct command *const *each = commands; *each; each++)
		marker->write(out, *each);
}

static void write_line(struct output *out, const char *line, const struct command *command)
{
	for (size_t i = 0; i < ARRAY_SIZE(markers); i++) {
		if (strcmp(line, markers[i].line) == 0) {
			write_marker(out, &markers[i], command);
			return;
		}
	}
	for (const char *found; (found = strstr(line, VERSION_MARKER));) {
		output_format(out, "%.*s%s", (int)(found - line), line, SPROF_VERSION);
		line = found + strlen(VERSION_MARKER);
	}
	output_format(out, "%s\n", line);
}

static struct error *generate(const char *path, const char *command_name)
{
	CLEANUP(output_deinit) struct output out = output_to_fd(STDOUT_FILENO, "standard output");
	AUTO_VEC byte_vec template = { 0 };
	const struct command *command = NULL;

	if (command_name)
		TRY(command_find(command_name, &command));
	TRY(file_read(path, LARGEST_TEMPLATE, &template));
	for (char *rest = (char *)template.data; rest && *rest;)
		write_line(&out, strsep(&rest, "\n"), command);
	return output_flush(&out);
}

int main(int argc, char **argv)
{
	AUTO(error_destroy) struct error *error = NULL;

	error = argc < 2 ? error_new("no template was named") : generate(argv[1], argv[2]);
	if (error)
		message_error(error);
	return error ? STATUS_ERROR : 0;
}
