#include "message.h"

#include "command.h"

#include <sprof/base/escape.h>

#include <stdio.h>

#define PREFIX "sprof: "

static void print(const char *label, const struct error *error)
{
	CLEANUP(output_deinit) struct output out = output_to_fd(STDERR_FILENO, "standard error");
	AUTO_FREE char *remedy = error->remedy ? string_copy(error->remedy) : NULL;

	output_format(&out, PREFIX "%s", label);
	escape_text(&out, error->message);
	for (char *rest = remedy; rest;) {
		output_format(&out, "\n%*s", (int)strlen(PREFIX), "");
		escape_text(&out, strsep(&rest, "\n"));
	}
	output_char(&out, '\n');
	error_destroy(output_flush(&out));
}

void message_error(const struct error *error)
{
	print("", error);
}

void message_warning(const struct error *warning)
{
	print("warning: ", warning);
}

void message_notes(struct notes *notes)
{
	vec_for_each(note, &notes->list)
		message_warning(*note);
	notes_deinit(notes);
}

void memory_exhausted(size_t size)
{
	fprintf(stderr, PREFIX "out of memory: cannot allocate %zu bytes\n", size);
	exit(STATUS_ERROR);
}
