/* Prints errors and warnings on standard error. */
#pragma once

#include <sprof/base/error.h>

void message_error(const struct error *error);
void message_warning(const struct error *warning);
/* Prints the notes as warnings, and empties @notes. */
void message_notes(struct notes *notes);
