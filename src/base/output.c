#include <sprof/base/file.h>
#include <sprof/base/output.h>

#include <math.h>
#include <stdio.h>

#define BUFFER_SIZE (128 * KIB)

struct output output_to_fd(int fd, const char *name)
{
	return (struct output){ .fd = fd, .name = name };
}

struct output output_to_memory(void)
{
	return output_to_fd(-1, "memory");
}

static void drain(struct output *out)
{
	if (out->fd < 0)
		return;
	if (!out->errnum)
		out->errnum = file_write_all(out->fd, out->data, out->len);
	out->len = 0;
}

void output_make_room(struct output *out, size_t size)
{
	size_t needed;

	drain(out);
	needed = out->len + size + 1;
	if (out->fd >= 0)
		needed = MAX(needed, BUFFER_SIZE);
	if (needed > out->cap)
		out->data = vec_grow_storage(out->data, &out->cap, needed, 1);
}

struct error *output_flush(struct output *out)
{
	drain(out);
	return out->errnum ? error_errno(out->errnum, "cannot write to %s", out->name) : NULL;
}

void output_deinit(struct output *out)
{
	free(out->data);
	*out = output_to_fd(out->fd, out->name);
}

const char *output_text(struct output *out)
{
	*output_reserve(out, 1) = '\0';
	return out->data;
}

void output_repeat(struct output *out, char c, s64 count)
{
	if (count <= 0)
		return;
	memset(output_reserve(out, (size_t)count), c, (size_t)count);
	out->len += (size_t)count;
}

static inline void write_number(struct output *out, u64 value, unsigned int base, int width)
{
	char digits[20];
	size_t start = sizeof(digits);

	do {
		digits[--start] = "0123456789abcdef"[value % base];
		value /= base;
	} while (value);
	output_repeat(out, ' ', width - (s64)(sizeof(digits) - start));
	output_bytes(out, digits + start, sizeof(digits) - start);
}

void output_decimal(struct output *out, u64 value, int width)
{
	write_number(out, value, 10, width);
}

void output_fixed(struct output *out, double value, int decimals)
{
	u64 unit = 1, scaled;

	for (int i = 0; i < decimals; i++)
		unit *= 10;
	/* A long double holds the product exactly, so it rounds as printf() does. */
	scaled = (u64)llrintl((long double)value * unit);
	output_decimal(out, scaled / unit, 0);
	if (decimals)
		output_char(out, '.');
	for (unit /= 10; unit; unit /= 10)
		output_char(out, (char)('0' + scaled / unit % 10));
}

void output_hex(struct output *out, u64 value, int width)
{
	write_number(out, value, 16, width);
}

void output_format(struct output *out, const char *format, ...)
{
	for (size_t room = 128;;) {
		char *at = output_reserve(out, room);
		va_list args;
		int length;

		va_start(args, format);
		length = vsnprintf(at, room, format, args);
		va_end(args);
		if (length < 0)
			return;
		if ((size_t)length < room) {
			out->len += (size_t)length;
			return;
		}
		room = (size_t)length + 1;
	}
}
