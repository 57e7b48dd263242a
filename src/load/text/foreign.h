/* Recognises other tools' formats that sprof does not read, so that the error can name them. */
#pragma once

#include <sprof/base/error.h>

/* Each returns an error that names the format and how to get a readable one, or NULL. */

/* For a @line that no format that sprof reads begins with. */
MUST_CHECK struct error *foreign_by_line(const char *line);
/* For an input in no known format, which begins with the @size bytes at @head. */
MUST_CHECK struct error *foreign_by_head(const u8 *head, size_t size);
