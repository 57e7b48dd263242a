#include "shell_command.h"

#include <sprof/base/escape.h>

#include <errno.h>
#include <sys/stat.h>

#define PROGRAM "sprof"
#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%="

/* The $'...' form is in POSIX since 2024, and in bash, zsh and ksh for much longer. */
static void write_with_escapes(struct output *out, const char *word)
{
	output_string(out, "$'");
	for (const u8 *at = (const u8 *)word; *at; at++) {
		if (*at < ' ' || *at > '~' || *at == '\\' || *at == '\'' || *at == '!')
			output_format(out, "\\%03o", *at);
		else
			output_char(out, (char)*at);
	}
	output_char(out, '\'');
}

void shell_write_word(struct output *out, const char *word)
{
	/* zsh expands a word that starts with "=". */
	if (word[0] && word[0] != '=' && !word[strspn(word, PLAIN_CHARACTERS)]) {
		output_string(out, word);
	} else if (!escape_is_safe(word, strlen(word))) {
		write_with_escapes(out, word);
	} else {
		output_char(out, '\'');
		for (; *word; word++)
			if (*word == '\'')
				output_string(out, "'\\''");
			else
				output_char(out, *word);
		output_char(out, '\'');
	}
}

static bool is_first_in_path(void)
{
	AUTO_FREE char *folders = string_copy(getenv("PATH") ?: "");
	struct stat self, found;

	for (char *rest = folders; rest;) {
		const char *folder = strsep(&rest, ":");
		AUTO_FREE char *path = string_format("%s/" PROGRAM, folder[0] ? folder : ".");

		if (access(path, X_OK) == 0 && stat(path, &found) == 0 && S_ISREG(found.st_mode))
			return stat("/proc/self/exe", &self) == 0 && self.st_dev == found.st_dev &&
			       self.st_ino == found.st_ino;
	}
	return false;
}

void shell_write_program(struct output *out)
{
	if (geteuid() == 0 && getenv("SUDO_UID"))
		output_string(out, "sudo ");
	shell_write_word(out, is_first_in_path() ? PROGRAM : program_invocation_name);
}
