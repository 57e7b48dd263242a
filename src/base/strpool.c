#include <sprof/base/strpool.h>

static str_id find(const struct strpool *pool, const char *text, size_t length, u64 hash)
{
	if (!length)
		return 0;
	hash_index_for_each(id, &pool->index, hash)
		if (strpool_length(pool, id) == length &&
		    memcmp(strpool_text(pool, id), text, length) == 0)
			return id;
	return NO_ID;
}

str_id strpool_find_n(const struct strpool *pool, const char *text, size_t length)
{
	return find(pool, text, length, hash_bytes(text, length));
}

str_id strpool_intern_n(struct strpool *pool, const char *text, size_t length)
{
	u64 hash = hash_bytes(text, length);
	str_id id = find(pool, text, length, hash);

	if (id != NO_ID)
		return id;
	vec_push(&pool->entries,
		 (struct strpool_entry){ arena_string(&pool->arena, text, length), length });
	hash_index_add(&pool->index, hash, (u32)pool->entries.len);
	return (str_id)pool->entries.len;
}

str_id strpool_intern(struct strpool *pool, const char *text)
{
	return text ? strpool_intern_n(pool, text, strlen(text)) : 0;
}

void strpool_deinit(struct strpool *pool)
{
	arena_deinit(&pool->arena);
	hash_index_deinit(&pool->index);
	vec_deinit(&pool->entries);
}
