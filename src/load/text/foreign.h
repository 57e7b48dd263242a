/* Outputs of the tools that sprof reads, in forms that it does not. It refuses them by name. */
#pragma once

#include <sprof/base/error.h>

/* Each returns what the input is and how to get one that sprof reads, or NULL. */

/* For a @line that no format that sprof reads begins with. */
MUST_CHECK struct error *foreign_by_line(const char *line);
/* For an input in no known format, which begins with the @size bytes at @head. */
MUST_CHECK struct error *foreign_by_head(const u8 *head, size_t size);
