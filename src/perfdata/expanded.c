/* The header of a recording in expanded form. docs/file-format.md has the layout. */
#include "layout.h"

static void put_sized(byte_vec *to, const void *data, size_t size)
{
	bytes_put_uleb(to, size);
	vec_append(to, data, size);
}

static struct cursor get_sized(struct cursor *in)
{
	return cursor_split(in, cursor_uleb(in));
}

void perfdata_header_encode(const struct perfdata_header *header, byte_vec *to)
{
	bytes_put_uleb(to, header->is_pipe);
	bytes_put_uleb(to, header->data_offset);
	bytes_put_uleb(to, header->data_size);
	bytes_put_uleb(to, header->events.len);
	vec_for_each(event, &header->events) {
		put_sized(to, &event->attr, sizeof(event->attr));
		put_sized(to, event->ids.data, event->ids.len * sizeof(u64));
		bytes_put_string(to, event->name ?: "");
	}
	for (u32 number = 0; number < FEATURE_COUNT; number++) {
		const struct feature_bytes *feature = &header->features[number];

		if (!feature->is_present)
			continue;
		bytes_put_u8(to, (u8)number);
		bytes_put_uleb(to, feature->is_final);
		put_sized(to, feature->bytes.data, feature->bytes.len);
	}
}

struct error *perfdata_header_decode(struct perfdata_header *header, struct cursor in)
{
	header->is_pipe = cursor_uleb(&in);
	header->data_offset = cursor_uleb(&in);
	header->data_size = cursor_uleb(&in);
	for (u64 count = cursor_uleb(&in); count && !in.failed; count--) {
		struct cursor stored = get_sized(&in);
		struct perf_event_attr attr;
		const char *name;

		attr_read(&stored, stored.left, &attr);
		TRY(header_add_event(header, &attr, get_sized(&in)));
		name = cursor_string(&in);
		vec_last(&header->events).name = name[0] ? string_copy(name) : NULL;
	}
	while (in.left) {
		const u8 number = cursor_u8(&in);
		struct cursor bytes;
		byte_vec *to;

		header->features[number].is_final = cursor_uleb(&in);
		bytes = get_sized(&in);
		to = header_begin_feature(header, number);
		vec_append(to, bytes.at, bytes.left);
	}
	return in.failed ? error_new("its header is damaged") : NULL;
}
