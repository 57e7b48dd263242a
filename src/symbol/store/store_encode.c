#include "store.h"

#include <zstd.h>

#define COMPRESSION_LEVEL 6
/* News is written every second, and a finished recording seldom keeps it. */
#define NEWS_COMPRESSION_LEVEL 1

struct encoder {
	const struct symbol_store *store;
	byte_vec out;
	u32_vec index_by_string; /* NO_ID until it has been written */
	u32 string_count;
};

static void put_string(struct encoder *encoder, str_id id, str_id before)
{
	u32 *index = &encoder->index_by_string.data[id];

	if (id == before) {
		bytes_put_uleb(&encoder->out, STRING_AS_BEFORE);
	} else if (*index != NO_ID) {
		bytes_put_uleb(&encoder->out, STRING_FIRST_INDEX + (u64)*index);
	} else {
		*index = encoder->string_count++;
		bytes_put_uleb(&encoder->out, STRING_NEW);
		bytes_put_string(&encoder->out, strpool_text(&encoder->store->strings, id));
	}
}

static void put_key(byte_vec *out, const struct object_key *key)
{
	bytes_put_uleb(out, key->kind);
	bytes_put_string(out, key->path);
	bytes_put_uleb(out, key->build_id.size);
	vec_append(out, key->build_id.bytes, key->build_id.size);
	bytes_put_uleb(out, key->device);
	bytes_put_uleb(out, key->inode);
	bytes_put_uleb(out, key->generation);
	bytes_put_uleb(out, (u32)key->pid);
}

static void put_segments(byte_vec *out, const elf_segment_vec *segments)
{
	bytes_put_uleb(out, segments->len);
	vec_for_each(segment, segments) {
		bytes_put_uleb(out, segment->offset);
		bytes_put_uleb(out, segment->address);
		bytes_put_uleb(out, segment->size);
		bytes_put_uleb(out, segment->executable);
	}
}

/* Neighbouring addresses share most of their frames, so each is written as a change. */
static void put_address(struct encoder *encoder, const struct stored_address *address,
			const struct stored_address *previous)
{
	const struct stored_frame *frames = encoder->store->frames.data;
	const bool new_function = address->start != previous->start ||
				  address->size != previous->size;

	bytes_put_uleb(&encoder->out, address->offset - previous->offset);
	bytes_put_uleb(&encoder->out,
		       (u64)address->frame_count << ADDRESS_FRAMES_SHIFT |
			       (address->may_be_padding ? ADDRESS_MAY_BE_PADDING : 0) |
			       (new_function ? ADDRESS_NEW_FUNCTION : 0));
	if (new_function) {
		bytes_put_uleb(&encoder->out, address->offset - address->start);
		bytes_put_uleb(&encoder->out, address->size);
	}
	for (u32 i = 0; i < address->frame_count; i++) {
		struct stored_frame frame = frames[address->first_frame + i], before = { 0 };

		if (i < previous->frame_count)
			before = frames[previous->first_frame + i];
		put_string(encoder, frame.name, before.name);
		put_string(encoder, frame.file, before.file);
		bytes_put_sleb(&encoder->out, (s32)(frame.line - before.line));
	}
}

static void put_jit_entries(byte_vec *out, const struct jit_table *table)
{
	struct jit_entry previous = { 0 };

	bytes_put_uleb(out, table->entries.len);
	vec_for_each(entry, &table->entries) {
		bytes_put_sleb(out, (s64)(entry->start - previous.start));
		bytes_put_uleb(out, entry->end - entry->start);
		bytes_put_sleb(out, (s64)(entry->earliest - previous.earliest));
		bytes_put_sleb(out, (s64)(entry->latest - previous.latest));
		bytes_put_sleb(out, (s64)(entry->from - previous.from));
		bytes_put_sleb(out, (s64)(entry->until - previous.until));
		bytes_put_string(out, strpool_text(&table->names, entry->name));
		previous = *entry;
	}
}

static void put_object(struct encoder *encoder, struct stored_object *object)
{
	struct stored_address previous = { 0 };

	put_key(&encoder->out, &object->key);
	bytes_put_uleb(&encoder->out, object->detail);
	put_string(encoder, object->reason, 0);
	put_string(encoder, object->remedy, 0);
	put_segments(&encoder->out, &object->segments);
	stored_object_sort(object);
	bytes_put_uleb(&encoder->out, object->addresses.len);
	vec_for_each(address, &object->addresses) {
		put_address(encoder, address, &previous);
		previous = *address;
	}
	put_jit_entries(&encoder->out, &object->jit);
}

/* The checksum keeps a damaged recording from giving damaged names. */
static void put_compressed(byte_vec *to, const byte_vec *payload, int level)
{
	const size_t room = ZSTD_compressBound(payload->len);
	ZSTD_CCtx *context = ZSTD_createCCtx();
	size_t size;

	if (!context)
		memory_exhausted(room);
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level);
	ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
	size = ZSTD_compress2(context, vec_extend(to, room), room, payload->data, payload->len);
	ZSTD_freeCCtx(context);
	/* With that much room, compression fails only for want of memory. */
	if (ZSTD_isError(size))
		memory_exhausted(room);
	to->len -= room - size;
}

static void put_objects(const struct symbol_store *store, struct stored_object *const *objects,
			size_t count, int level, byte_vec *to)
{
	struct encoder encoder = { store };

	vec_resize(&encoder.index_by_string, strpool_count(&store->strings), 0xff);
	bytes_put_uleb(&encoder.out, count);
	for (size_t i = 0; i < count; i++)
		put_object(&encoder, objects[i]);
	bytes_put_u32(to, STORE_VERSION);
	put_compressed(to, &encoder.out, level);
	vec_deinit(&encoder.out);
	vec_deinit(&encoder.index_by_string);
}

void store_encode(struct symbol_store *store, byte_vec *to)
{
	put_objects(store, store->objects.data, store->objects.len, COMPRESSION_LEVEL, to);
}

/* Addresses are only appended while recording, so the new ones are the last. */
void store_encode_news(struct symbol_store *store, byte_vec *to)
{
	AUTO_VEC VEC(struct stored_object) parts = { 0 };
	AUTO_VEC VEC(struct stored_object *) pointers = { 0 };

	vec_for_each(object, &store->objects) {
		struct stored_object part = **object;

		if (part.told_count == part.addresses.len && !part.has_new_jit)
			continue;
		(*object)->told_count = part.addresses.len;
		(*object)->has_new_jit = false;
		part.addresses.len -= part.told_count;
		part.addresses.data = part.addresses.len ? part.addresses.data + part.told_count :
							   NULL;
		vec_push(&parts, part);
	}
	vec_for_each(part, &parts)
		vec_push(&pointers, part);
	if (parts.len)
		put_objects(store, pointers.data, pointers.len, NEWS_COMPRESSION_LEVEL, to);
}
