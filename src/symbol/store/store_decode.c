#include "store.h"

#include <sprof/base/limits.h>

#include <zstd.h>

#define LIMIT_PAYLOAD_SIZE (256 * MIB)
#define LIMIT_OBJECTS MIB
#define LIMIT_SEGMENTS 65536
#define LIMIT_FRAMES (16 * MIB)

struct decoder {
	struct symbol_store *store;
	struct cursor in;
	VEC(str_id) strings;
};

static u64 get_up_to(struct cursor *in, u64 most)
{
	u64 value = cursor_uleb(in);

	if (value <= most)
		return value;
	cursor_fail(in);
	return 0;
}

static const char *get_text(struct cursor *in)
{
	const char *text = cursor_string(in);

	if (strlen(text) <= LIMIT_NAME_LENGTH)
		return text;
	cursor_fail(in);
	return "";
}

static str_id get_string(struct decoder *decoder, str_id before)
{
	u64 code = get_up_to(&decoder->in, STRING_FIRST_INDEX + decoder->strings.len - 1);

	if (code == STRING_AS_BEFORE)
		return before;
	if (code != STRING_NEW)
		return decoder->strings.data[code - STRING_FIRST_INDEX];
	vec_push(&decoder->strings,
		 strpool_intern(&decoder->store->strings, get_text(&decoder->in)));
	return vec_last(&decoder->strings);
}

static struct object_key get_key(struct cursor *in)
{
	struct object_key key = { .kind = (enum object_kind)get_up_to(in, OBJECT_BPF) };

	key.path = get_text(in);
	key.build_id.size = (u8)get_up_to(in, sizeof(key.build_id.bytes));
	cursor_copy(in, key.build_id.bytes, key.build_id.size);
	key.device = cursor_uleb(in);
	key.inode = cursor_uleb(in);
	key.generation = cursor_uleb(in);
	key.pid = (s32)get_up_to(in, UINT32_MAX);
	return key;
}

static void get_segments(struct cursor *in, elf_segment_vec *segments)
{
	segments->len = 0;
	for (u64 count = get_up_to(in, LIMIT_SEGMENTS); count && !in->failed; count--) {
		struct elf_segment *segment = vec_extend(segments, 1);

		segment->offset = cursor_uleb(in);
		segment->address = cursor_uleb(in);
		segment->size = cursor_uleb(in);
		segment->executable = get_up_to(in, 1);
	}
}

/* Turns @address, which is the previous one, into the next. */
static void get_address(struct decoder *decoder, struct stored_address *address)
{
	const struct stored_address previous = *address;
	struct symbol_store *store = decoder->store;
	struct cursor *in = &decoder->in;
	u64 shape, count;

	address->offset += get_up_to(in, ~address->offset);
	shape = cursor_uleb(in);
	address->may_be_padding = shape & ADDRESS_MAY_BE_PADDING;
	if (shape & ADDRESS_NEW_FUNCTION) {
		address->start = address->offset - get_up_to(in, address->offset);
		address->size = cursor_uleb(in);
	}
	address->first_frame = (u32)store->frames.len;
	count = (shape & ~(u64)ADDRESS_MAY_BE_PADDING) >> ADDRESS_FRAMES_SHIFT;
	if (!count || count > LIMIT_INLINE_DEPTH || store->frames.len > LIMIT_FRAMES)
		cursor_fail(in);
	address->frame_count = in->failed ? 0 : (u16)count;
	for (u32 i = 0; i < address->frame_count; i++) {
		struct stored_frame frame = { 0 };

		if (i < previous.frame_count)
			frame = store->frames.data[previous.first_frame + i];
		frame.name = get_string(decoder, frame.name);
		frame.file = get_string(decoder, frame.file);
		frame.line += (u32)cursor_sleb(in);
		vec_push(&store->frames, frame);
	}
}

static void get_jit_entries(struct cursor *in, struct jit_table *table)
{
	struct jit_entry entry = { 0 };

	jit_table_deinit(table);
	for (u64 count = cursor_uleb(in); count && !in->failed; count--) {
		const char *name;

		entry.start += (u64)cursor_sleb(in);
		entry.end = entry.start + cursor_uleb(in);
		entry.earliest += (u64)cursor_sleb(in);
		entry.latest += (u64)cursor_sleb(in);
		entry.from += (u64)cursor_sleb(in);
		entry.until += (u64)cursor_sleb(in);
		name = get_text(in);
		jit_table_add(table, &entry, name, strlen(name));
	}
}

static void get_object(struct decoder *decoder)
{
	struct cursor *in = &decoder->in;
	const struct object_key key = get_key(in);
	struct stored_object *object = store_intern(decoder->store, &key);
	struct stored_address address = { 0 };

	object->detail = (enum binary_detail)get_up_to(in, DETAIL_UNREAD);
	object->reason = get_string(decoder, 0);
	object->remedy = get_string(decoder, 0);
	get_segments(in, &object->segments);
	object->unsorted = object->addresses.len;
	for (u64 count = cursor_uleb(in); count && !in->failed; count--) {
		get_address(decoder, &address);
		vec_push(&object->addresses, address);
	}
	get_jit_entries(in, &object->jit);
}

static struct error *damaged(void)
{
	return error_new("the section is damaged, or passes a limit");
}

struct error *store_decode_payload(struct symbol_store *store, struct cursor payload)
{
	struct decoder decoder = { store, payload };

	for (u64 count = get_up_to(&decoder.in, LIMIT_OBJECTS); count && !decoder.in.failed;
	     count--)
		get_object(&decoder);
	vec_deinit(&decoder.strings);
	if (!decoder.in.failed)
		return NULL;
	store_deinit(store);
	return damaged();
}

struct error *stored_symbols_expand(const void *data, size_t size, byte_vec *expanded)
{
	struct cursor in = cursor_make(data, size);
	const u32 version = cursor_u32(&in);
	const u64 payload_size = ZSTD_getFrameContentSize(in.at, in.left);
	const size_t packed_size = ZSTD_findFrameCompressedSize(in.at, in.left);

	if (version > STORE_VERSION)
		return error_remedy(error_new("the section is of version %u", version),
				    "use a later sprof");
	if (!version || ZSTD_isError(packed_size) || payload_size >= ZSTD_CONTENTSIZE_ERROR)
		return damaged();
	if (payload_size > LIMIT_PAYLOAD_SIZE)
		return error_new("the section is larger than the limit of %llu MiB",
				 LIMIT_PAYLOAD_SIZE / MIB);
	expanded->len = 0;
	if (ZSTD_decompress(vec_extend(expanded, payload_size), payload_size, in.at, packed_size) !=
	    payload_size)
		return damaged();
	return NULL;
}

struct error *store_decode(struct symbol_store *store, const void *data, size_t size)
{
	AUTO_VEC byte_vec payload = { 0 };

	TRY(stored_symbols_expand(data, size, &payload));
	return store_decode_payload(store, cursor_make(payload.data, payload.len));
}
