/* Writes commands for the user to paste into a shell. They are safe text, on one line. */
#pragma once

#include <sprof/base/output.h>

/* Writes @word so that a shell reads it back unchanged. */
void shell_write_word(struct output *out, const char *word);
/*
 * Writes what runs this program again: "sprof", unless PATH leads elsewhere, as it does to glibc's
 * sprof before this one is installed. Under sudo it starts with that, as recordings are private.
 */
void shell_write_program(struct output *out);
