#include <sprof/runtime/location.h>

#include <sprof/event/own_record.h>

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
	size_t start = own_record_begin(to, OWN_RECORD_LOCATION);

	bytes_put_u64(to, address);
	vec_append(to, encoded.at, encoded.left);
	own_record_end(to, start);
}

bool location_record_decode(const struct record *record, u64 *address, struct cursor *encoded)
{
	if (own_record_identify(record, encoded) != OWN_RECORD_LOCATION)
		return false;
	*address = cursor_u64(encoded);
	return true;
}
