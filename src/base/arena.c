#include <sprof/base/arena.h>
#include <sprof/base/memory.h>

#include <string.h>

/* Blocks start small, since some owners hold only a few strings, and double up to a limit. */
#define FIRST_BLOCK_SIZE 512
#define LARGEST_BLOCK_SIZE (256 * KIB)

struct arena_block {
	struct arena_block *next;
	size_t size;
	u64 data[];
};

static void add_block(struct arena *arena, size_t needed)
{
	size_t size = arena->blocks ? MIN(arena->blocks->size * 2, LARGEST_BLOCK_SIZE) :
				      FIRST_BLOCK_SIZE;
	struct arena_block *block;

	size = MAX(size, needed);
	block = memory_alloc(1, sizeof(*block) + size);
	*block = (struct arena_block){ .next = arena->blocks, .size = size };
	*arena = (struct arena){ .blocks = block, .next = (u8 *)block->data, .left = size };
}

void *arena_alloc(struct arena *arena, size_t size)
{
	void *start;

	if (size > SIZE_MAX / 2)
		memory_exhausted(size);
	size = ALIGN_UP(size, sizeof(u64));
	if (size > arena->left || !arena->next)
		add_block(arena, size);
	start = arena->next;
	arena->next += size;
	arena->left -= size;
	return start;
}

char *arena_string(struct arena *arena, const char *text, size_t length)
{
	char *copy = arena_alloc(arena, length + 1);

	return length ? memcpy(copy, text, length) : copy;
}

void arena_deinit(struct arena *arena)
{
	while (arena->blocks) {
		struct arena_block *block = arena->blocks;

		arena->blocks = block->next;
		free(block);
	}
	*arena = (struct arena){ 0 };
}
