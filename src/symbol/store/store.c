#include "store.h"

#include <sprof/base/limits.h>

void store_deinit(struct symbol_store *store)
{
	vec_for_each(object, &store->objects) {
		vec_deinit(&(*object)->segments);
		vec_deinit(&(*object)->addresses);
		jit_table_deinit(&(*object)->jit);
		free(*object);
	}
	vec_deinit(&store->objects);
	vec_deinit(&store->frames);
	hash_index_deinit(&store->index);
	strpool_deinit(&store->strings);
	*store = (struct symbol_store){ 0 };
}

struct stored_object *store_find(const struct symbol_store *store, const struct object_key *key)
{
	const u64 hash = object_key_hash(key);

	hash_index_for_each(id, &store->index, hash)
		if (object_key_equal(&store->objects.data[id]->key, key))
			return store->objects.data[id];
	return NULL;
}

struct stored_object *store_intern(struct symbol_store *store, const struct object_key *key)
{
	struct stored_object *object = store_find(store, key);

	if (object)
		return object;
	object = NEW(struct stored_object);
	object->key = *key;
	object->key.path =
		strpool_text(&store->strings, strpool_intern(&store->strings, key->path));
	hash_index_add(&store->index, object_key_hash(key), (u32)store->objects.len);
	vec_push(&store->objects, object);
	return object;
}

static str_id intern(struct symbol_store *store, const char *text)
{
	return strpool_intern_n(&store->strings, text, strnlen(text, LIMIT_NAME_LENGTH));
}

void store_add(struct symbol_store *store, struct stored_object *object, u64 offset,
	       const struct resolution *resolution)
{
	object->unsorted = true;
	vec_push(&object->addresses,
		 (struct stored_address){ offset, resolution->start, resolution->size,
					  (u32)store->frames.len, (u16)resolution->frames.len,
					  resolution->may_be_padding });
	for (size_t i = resolution->frames.len; i--;) {
		const struct symbol_frame *frame = &resolution->frames.data[i];

		vec_push(&store->frames,
			 (struct stored_frame){ intern(store, frame->name),
						intern(store, frame->file), frame->line });
	}
}

static str_id copy_string(struct symbol_store *store, const struct symbol_store *from, str_id id)
{
	return strpool_intern_n(&store->strings, strpool_text(&from->strings, id),
				strpool_length(&from->strings, id));
}

static void copy_address(struct symbol_store *store, const struct symbol_store *from,
			 struct stored_object *object, struct stored_address address)
{
	const struct stored_frame *frames = from->frames.data + address.first_frame;

	address.first_frame = (u32)store->frames.len;
	vec_push(&object->addresses, address);
	for (u32 i = 0; i < address.frame_count; i++)
		vec_push(&store->frames,
			 (struct stored_frame){ copy_string(store, from, frames[i].name),
						copy_string(store, from, frames[i].file),
						frames[i].line });
}

void store_copy_object(struct symbol_store *store, const struct symbol_store *from,
		       const struct stored_object *object, const struct u64_map *unwanted)
{
	struct stored_object *copy = NULL;

	vec_for_each(address, &object->addresses) {
		if (u64_map_find(unwanted, address->offset - address->follows_padding))
			continue;
		copy = copy ?: store_intern(store, &object->key);
		copy_address(store, from, copy, *address);
	}
	if (!copy)
		return;
	copy->detail = object->detail;
	copy->reason = copy_string(store, from, object->reason);
	copy->remedy = copy_string(store, from, object->remedy);
	copy->unsorted = true;
	vec_append(&copy->segments, object->segments.data, object->segments.len);
}

void store_set_explanation(struct symbol_store *store, struct stored_object *object,
			   struct error *explanation)
{
	object->reason = intern(store, explanation->message);
	object->remedy = explanation->remedy ? intern(store, explanation->remedy) : 0;
	error_destroy(explanation);
}

struct error *store_explain(const struct symbol_store *store, const struct stored_object *object)
{
	struct error *error;

	if (!object->reason)
		return NULL;
	error = error_new("%s", strpool_text(&store->strings, object->reason));
	if (!object->remedy)
		return error;
	return error_remedy(error, "%s", strpool_text(&store->strings, object->remedy));
}

static int compare_addresses(const void *left, const void *right)
{
	const struct stored_address *a = left, *b = right;

	return COMPARE(a->offset, b->offset);
}

void stored_object_sort(struct stored_object *object)
{
	if (object->unsorted)
		vec_sort(&object->addresses, compare_addresses);
	object->unsorted = false;
}

bool store_resolve(const struct symbol_store *store, struct stored_object *object, u64 offset,
		   struct resolution *resolution)
{
	const struct stored_address *address;
	size_t rank;

	stored_object_sort(object);
	rank = vec_rank(&object->addresses, offset, offset);
	if (!rank || object->addresses.data[rank - 1].offset != offset)
		return false;
	address = &object->addresses.data[rank - 1];
	resolution->start = address->start;
	resolution->size = address->size;
	resolution->may_be_padding = address->may_be_padding;
	resolution->frames.len = 0;
	for (u32 i = address->frame_count; i--;) {
		const struct stored_frame *frame = &store->frames.data[address->first_frame + i];

		vec_push(&resolution->frames,
			 (struct symbol_frame){ strpool_text(&store->strings, frame->name),
						strpool_text(&store->strings, frame->file),
						frame->line });
	}
	return true;
}
