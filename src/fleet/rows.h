/*
 * RowBinary, in which rows go to the server and come back, and strings in SQL. In RowBinary a string
 * or an array follows its length, which is in LEB128, and integers are little-endian.
 */
#pragma once

#include <sprof/base/cursor.h>
#include <sprof/base/output.h>
#include <sprof/profile/profile.h>

void row_put_text(byte_vec *row, const char *text);
void row_put_string(byte_vec *row, const struct profile *profile, str_id string);

/* Fails @row if the text is longer than any name may be. The caller frees the copy. */
NEVER_NULL char *row_text(struct cursor *row);
/* Interns the next string in its safe form. */
str_id row_string(struct cursor *row, struct profile *profile);
/* The length of an array. Fails @row, and gives 0, if that is over @limit. */
u32 row_length(struct cursor *row, u32 limit);

/* Writes a literal that stands for the safe form of @text, which is how names are stored. */
void sql_put_string(struct output *sql, const char *text);
/* Writes the date in UTC of @time, which is in seconds since 1970. */
void sql_put_day(struct output *sql, u64 time);
