#include <sprof/base/memory.h>

#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define HUGE_PAGE_SIZE (2 * MIB)
#define LARGE_TABLE_SIZE (512 * KIB)
#define CACHE_LINE_SIZE 64
#define MALLOC_OVERHEAD 64
#define OWN_MAPPING_SIZE (512 * KIB)

__attribute__((weak)) void memory_exhausted(size_t size UNUSED)
{
	abort();
}

static size_t total_size(size_t count, size_t size)
{
	size_t total;

	if (__builtin_mul_overflow(count, size, &total))
		memory_exhausted(SIZE_MAX);
	return total ? total : 1;
}

/* The kernel aligns a mapping to huge pages only if it is a whole number of them. */
static size_t padded_size(size_t count, size_t size)
{
	size_t total = total_size(count, size);

	if (total < HUGE_PAGE_SIZE || total > SIZE_MAX / 2)
		return total;
	return ALIGN_UP(total + MALLOC_OVERHEAD, HUGE_PAGE_SIZE) - MALLOC_OVERHEAD;
}

/*
 * Large tables are filled once and read at random, so page faults and TLB misses are much of
 * their cost. The advice covers all of the block's pages: realloc() cannot move a split mapping.
 */
static void ask_for_huge_pages(void *block)
{
	size_t into_page = (uintptr_t)block % (size_t)getpagesize();

	madvise((u8 *)block - into_page, into_page + malloc_usable_size(block), MADV_HUGEPAGE);
}

static void *checked(void *block, size_t size)
{
	if (!block)
		memory_exhausted(size);
	if (size >= HUGE_PAGE_SIZE)
		ask_for_huge_pages(block);
	return block;
}

void *memory_alloc(size_t count, size_t size)
{
	size_t total = padded_size(count, size);

	return checked(calloc(1, total), total);
}

/*
 * A page of calloc()'s that is read before it is written would fault twice. A table that is larger
 * than the TLB's reach gets whole huge pages.
 */
void *memory_alloc_table(size_t count, size_t size)
{
	size_t total = total_size(count, size);
	size_t alignment = total < LARGE_TABLE_SIZE ? CACHE_LINE_SIZE : HUGE_PAGE_SIZE;
	size_t padded = MAX(total, alignment);
	void *block;

	if (posix_memalign(&block, alignment, padded))
		memory_exhausted(total);
	return memset(checked(block, padded), 0, total);
}

void *memory_resize(void *old, size_t count, size_t size)
{
	size_t total = padded_size(count, size);

	return checked(realloc(old, total), total);
}

void memory_keep_small(void)
{
	mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_SIZE);
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
}

void memory_trim(void)
{
	malloc_trim(0);
}

void *memory_copy(const void *data, size_t size)
{
	void *copy = memory_resize(NULL, size, 1);

	return size ? memcpy(copy, data, size) : copy;
}

char *string_copy(const char *text)
{
	return memory_copy(text, strlen(text) + 1);
}

char *string_copy_n(const char *text, size_t length)
{
	char *copy = strndup(text, length);

	if (!copy)
		memory_exhausted(length);
	return copy;
}

char *string_vformat(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		memory_exhausted(strlen(format));
	return text;
}

char *string_format(const char *format, ...)
{
	return FORMAT_ARGS(format);
}
