/*
 * Interned strings. Equal strings have equal ids, ids are dense, and a
 * string's bytes never move. Id 0 is the empty string. Zero-initialise.
 */
#pragma once

#include <sprof/base/arena.h>
#include <sprof/base/hash.h>
#include <sprof/base/vec.h>

typedef u32 str_id;

struct strpool {
	struct arena arena;
	struct hash_index index;
	VEC(struct strpool_entry {
		const char *text;
		size_t length;
	}) entries; /* id - 1 */
};

str_id strpool_intern_n(struct strpool *pool, const char *text, size_t length);
/* NULL counts as the empty string. */
str_id strpool_intern(struct strpool *pool, const char *text);
/* Returns NO_ID if the string was never interned. */
str_id strpool_find_n(const struct strpool *pool, const char *text, size_t length);
void strpool_deinit(struct strpool *pool);

static inline const char *strpool_text(const struct strpool *pool, str_id id)
{
	return id ? pool->entries.data[id - 1].text : "";
}

static inline size_t strpool_length(const struct strpool *pool, str_id id)
{
	return id ? pool->entries.data[id - 1].length : 0;
}

/* One more than the highest id. */
static inline size_t strpool_count(const struct strpool *pool)
{
	return pool->entries.len + 1;
}
