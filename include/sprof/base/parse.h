/* Parsers of option values. Each that returns an error rejects trailing text. */
#pragma once

#include <sprof/base/error.h>

/* Decimal, or hexadecimal after 0x. */
MUST_CHECK struct error *parse_u64(const char *text, u64 *value);
/* A finite number that is not negative, with an optional % after it. */
MUST_CHECK struct error *parse_percent(const char *text, double *percent);
/* A number with an optional B, K, M or G, in powers of 1024. */
MUST_CHECK struct error *parse_size(const char *text, u64 *bytes);
/* A number with ns, us, ms, s, m, h or d. A bare number counts @unit_ns. */
MUST_CHECK struct error *parse_duration(const char *text, u64 unit_ns, u64 *ns);
/* Adds a list such as "0,2-5" to @ids, which end up sorted and distinct. An id above @max fails. */
MUST_CHECK struct error *parse_id_list(const char *text, u32 max, u32_vec *ids);

/*
 * Reads up to 16 hexadecimal digits, with or without 0x, from the start of @text.
 * Returns their length, or 0 with @value untouched. strtoull() is slower, and takes signs.
 */
size_t parse_hex(const char *text, u64 *value);

/* Orders two u32, for vec_sort(). */
int compare_ids(const void *a, const void *b);
/* Whether the sorted @ids hold @id. */
bool id_list_contains(const u32_vec *ids, u32 id);
/* Adds @id to the sorted @ids, unless it is there. */
void id_list_add(u32_vec *ids, u32 id);

/* Of longer strings, only so many bytes are compared. */
#define EDIT_DISTANCE_BYTES 64

/* The fewest insertions, deletions, replacements and swaps of neighbours that turn @a into @b. */
size_t edit_distance(const char *a, const char *b);

static inline bool string_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool string_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}
