#include <sprof/base/memory.h>

#include <stdio.h>
#include <string.h>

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

void *memory_alloc(size_t count, size_t size)
{
	size_t total = total_size(count, size);
	void *block = calloc(1, total);

	if (!block)
		memory_exhausted(total);
	return block;
}

void *memory_resize(void *old, size_t count, size_t size)
{
	size_t total = total_size(count, size);
	void *block = realloc(old, total);

	if (!block)
		memory_exhausted(total);
	return block;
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
	va_list args;
	char *text;

	va_start(args, format);
	text = string_vformat(format, args);
	va_end(args);
	return text;
}
