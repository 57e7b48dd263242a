#include <sprof/object/jitdump.h>

#include <sprof/base/file.h>
#include <sprof/base/parse.h>

#define MAGIC 0x4a695444
#define HEADER_SIZE 40
#define FLAG_ARCH_TIMESTAMP 1
#define RECORD_HEADER_SIZE 16

bool jitdump_is_name(const char *name)
{
	return string_starts_with(name, "jit-") && string_ends_with(name, ".dump");
}

bool jitdump_read_header(int fd, u64 *offset, bool *use_times)
{
	u8 bytes[HEADER_SIZE] = { 0 };
	struct cursor header = cursor_make(bytes, sizeof(bytes));
	u32 size;

	if (!file_read_at(fd, bytes, sizeof(bytes), 0) || cursor_u32(&header) != MAGIC)
		return false;
	cursor_u32(&header); /* version */
	size = cursor_u32(&header);
	cursor_bytes(&header, 3 * sizeof(u32) + sizeof(u64)); /* machine, padding, pid, time */
	if (cursor_u64(&header) & FLAG_ARCH_TIMESTAMP)
		*use_times = false;
	*offset = MAX(size, HEADER_SIZE);
	return true;
}

bool jitdump_read_record(int fd, u64 size, u64 *offset, struct jitdump_record *record)
{
	struct cursor *in = &record->body;
	u32 length;

	if (*offset >= size)
		return false;
	*in = cursor_make(record->prefix, MIN(sizeof(record->prefix), size - *offset));
	if (!file_read_at(fd, record->prefix, in->left, *offset))
		return false;
	record->type = cursor_u32(in);
	length = cursor_u32(in);
	record->time = cursor_u64(in);
	if (in->failed || length < RECORD_HEADER_SIZE || length > size - *offset)
		return false;
	record->body_offset = *offset + RECORD_HEADER_SIZE;
	record->body_size = length - RECORD_HEADER_SIZE;
	in->left = MIN(in->left, record->body_size);
	*offset += length;
	return true;
}

bool jitdump_take_code(struct jitdump_record *record, struct jitdump_code *code)
{
	struct cursor *body = &record->body;

	if (record->type != JITDUMP_CODE_LOAD && record->type != JITDUMP_CODE_MOVE)
		return false;
	cursor_bytes(body, 2 * sizeof(u32) + sizeof(u64)); /* pid, tid, vma */
	if (record->type == JITDUMP_CODE_MOVE)
		cursor_u64(body); /* where it was */
	code->start = cursor_u64(body);
	code->end = code->start + cursor_u64(body);
	code->index = cursor_u64(body);
	return !body->failed;
}
