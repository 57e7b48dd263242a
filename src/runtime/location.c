#include <sprof/runtime/location.h>

#define RECORD_MAGIC "SPROFLOC"
#define MAGIC_SIZE 8U
/* The record borrows a type that perf passes over. perf 7.3 warns of a shorter one. */
#define SMALLEST_RECORD 80U

const char *runtime_name(enum runtime_kind kind)
{
	static const char *const names[RUNTIME_KINDS] = { "", "python", "java", "node" };

	return names[kind];
}

/* A text that is cut says so, lest it pass for another. */
static void put_text(byte_vec *to, const char *text)
{
	size_t length = strnlen(text, LOCATION_TEXT_LIMIT);

	vec_append(to, text, length);
	bytes_put_string(to, text[length] ? "..." : "");
}

void location_encode(byte_vec *to, const struct runtime_location *location)
{
	bytes_put_u16(to, (u16)location->kind);
	bytes_put_u16(to, (u16)location->flags);
	bytes_put_u32(to, location->line);
	put_text(to, location->name);
	put_text(to, location->file);
}

bool location_decode(struct cursor encoded, struct runtime_location *location)
{
	u16 kind = cursor_u16(&encoded);

	if (kind == RUNTIME_NONE || kind >= RUNTIME_KINDS)
		return false;
	location->kind = kind;
	location->flags = cursor_u16(&encoded);
	location->line = cursor_u32(&encoded);
	location->name = cursor_string(&encoded);
	location->file = cursor_string(&encoded);
	return !encoded.failed;
}

void location_record_encode(byte_vec *to, u64 address, struct cursor encoded)
{
	struct perf_event_header header = { RECORD_EVENT_TYPE };
	size_t start = to->len, size = sizeof(header) + MAGIC_SIZE + sizeof(address) + encoded.left;

	header.size = (u16)MAX(ALIGN_UP(size, sizeof(u64)), SMALLEST_RECORD);
	vec_append(to, &header, sizeof(header));
	vec_append(to, RECORD_MAGIC, MAGIC_SIZE);
	bytes_put_u64(to, address);
	vec_append(to, encoded.at, encoded.left);
	vec_resize(to, start + header.size, 0);
}

bool location_record_decode(const struct record *record, u64 *address, struct cursor *encoded)
{
	const void *magic;

	if (record->type != RECORD_EVENT_TYPE)
		return false;
	*encoded = record_body(record);
	magic = cursor_bytes(encoded, MAGIC_SIZE);
	*address = cursor_u64(encoded);
	return magic && memcmp(magic, RECORD_MAGIC, MAGIC_SIZE) == 0;
}

bool record_is_location(const struct record *record)
{
	struct cursor encoded;
	u64 address;

	return location_record_decode(record, &address, &encoded);
}
