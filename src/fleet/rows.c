#include "rows.h"

#include <sprof/base/escape.h>
#include <sprof/base/limits.h>

#include <ctype.h>
#include <time.h>

/* The safe form spells a byte in at most four. */
#define LONGEST_STRING (4 * LIMIT_NAME_LENGTH)

static void put_bytes(byte_vec *row, const char *text, size_t length)
{
	length = MIN(length, LONGEST_STRING);
	bytes_put_uleb(row, length);
	vec_append(row, text, length);
}

void row_put_text(byte_vec *row, const char *text)
{
	CLEANUP(output_deinit) struct output safe = output_to_memory();

	escape_text(&safe, text);
	put_bytes(row, safe.data, safe.len);
}

void row_put_string(byte_vec *row, const struct profile *profile, str_id string)
{
	put_bytes(row, profile_text(profile, string), strpool_length(&profile->strings, string));
}

u32 row_length(struct cursor *row, u32 limit)
{
	u64 length = cursor_uleb(row);

	if (length > limit)
		cursor_fail(row);
	return row->failed ? 0 : (u32)length;
}

char *row_text(struct cursor *row)
{
	u32 length = row_length(row, LONGEST_STRING);
	const char *text = cursor_bytes(row, length);

	return text ? string_copy_n(text, length) : string_copy("");
}

str_id row_string(struct cursor *row, struct profile *profile)
{
	u32 length = row_length(row, LONGEST_STRING);
	const char *text = cursor_bytes(row, length);
	AUTO_FREE char *copy = NULL;
	str_id known;

	if (!text || !length)
		return 0;
	/* Most strings repeat, and one that the profile has is safe already. */
	known = strpool_find_n(&profile->strings, text, length);
	if (known != NO_ID)
		return known;
	copy = string_copy_n(text, length);
	return profile_intern(profile, copy);
}

void sql_put_string(struct output *sql, const char *text)
{
	CLEANUP(output_deinit) struct output safe = output_to_memory();

	escape_text(&safe, text);
	output_char(sql, '\'');
	for (const char *at = output_text(&safe); *at; at++)
		if ((isascii(*at) && isalnum(*at)) || strchr("_-./=", *at))
			output_char(sql, *at);
		else
			output_format(sql, "\\x%02x", (u8)*at);
	output_char(sql, '\'');
}

void sql_put_day(struct output *sql, u64 time)
{
	struct tm date;

	gmtime_r(&(time_t){ (time_t)time }, &date);
	output_format(sql, "'%04d-%02d-%02d'", date.tm_year + 1900, date.tm_mon + 1, date.tm_mday);
}
