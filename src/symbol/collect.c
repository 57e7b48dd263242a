/* The part of the symbolizer that gathers names for a recording to store. */
#include "source.h"

#include <sprof/base/clock_map.h>

void symbolizer_request(struct symbolizer *symbolizer, struct object *object, u64 offset)
{
	struct source_entry *entry = symbolizer_entry(symbolizer, object);

	if (unlikely(u64_map_find(&entry->withdrawn, offset)))
		u64_map_remove(&entry->withdrawn, offset);
	else
		vec_push(&entry->requests, offset);
	source_make_pending(entry);
}

void symbolizer_withdraw(struct symbolizer *symbolizer, struct object *object, u64 offset)
{
	u64_map_insert(&symbolizer_entry(symbolizer, object)->withdrawn, offset);
}

static void drop_withdrawn_requests(struct source_entry *entry)
{
	size_t kept = 0;

	vec_for_each(offset, &entry->requests)
		if (!u64_map_find(&entry->withdrawn, *offset))
			entry->requests.data[kept++] = *offset;
	entry->requests.len = kept;
}

/* A store only grows, so what stays is copied to a new one. */
void symbolizer_prune(struct symbolizer *symbolizer)
{
	struct symbol_store kept = { 0 };

	vec_for_each(slot, &symbolizer->entries) {
		struct source_entry *entry = *slot;
		const struct stored_object *stored;

		if (!entry)
			continue;
		stored = store_find(&symbolizer->store, &entry->object->key);
		if (stored)
			store_copy_object(&kept, &symbolizer->store, stored, &entry->withdrawn);
		drop_withdrawn_requests(entry);
		u64_map_deinit(&entry->withdrawn);
	}
	store_deinit(&symbolizer->store);
	symbolizer->store = kept;
	symbolizer_trim(symbolizer, SIZE_MAX);
}

struct stored_object *source_output(const struct source_entry *entry)
{
	return store_intern(&entry->source->symbolizer->store, &entry->object->key);
}

void source_store_requests(struct source_entry *entry)
{
	struct symbolizer *symbolizer = entry->source->symbolizer;
	struct stored_object *output = source_output(entry);

	vec_for_each(offset, &entry->requests) {
		source_resolve(entry, *offset, 0, &symbolizer->resolution);
		symbolizer->resolution.may_be_padding = source_is_padding(entry, *offset);
		if (symbolizer->resolution.may_be_padding) {
			store_add(&symbolizer->store, output, *offset + 1,
				  &symbolizer->after_padding);
			vec_last(&output->addresses).follows_padding = true;
		}
		store_add(&symbolizer->store, output, *offset, &symbolizer->resolution);
	}
	vec_deinit(&entry->requests);
}

void symbolizer_collect(struct symbolizer *symbolizer, bool is_last)
{
	size_t kept = 0;

	if (is_last)
		vec_for_each(entry, &symbolizer->entries)
			if (*entry && (*entry)->requests.len)
				source_make_pending(*entry);
	symbolizer->round++;
	vec_for_each(entry, &symbolizer->pending) {
		(*entry)->is_pending = (*entry)->source->ops->collect(*entry, is_last);
		if ((*entry)->is_pending)
			symbolizer->pending.data[kept++] = *entry;
	}
	symbolizer->pending.len = kept;
}

struct error *symbolizer_check_collected(struct symbolizer *symbolizer, struct object *object,
					 const struct u64_map *samples_by_offset, u64 *unnamed)
{
	struct stored_object *stored = store_find(&symbolizer->store, &object->key);
	struct resolution *resolution = &symbolizer->resolution;

	/* Nothing is stored for code that its own record names, as a BPF program's does. */
	if (!stored)
		return NULL;
	u64_map_for_each(slot, samples_by_offset)
		if (slot->value && !jit_table_matches(&stored->jit, slot->key)->len &&
		    !(store_resolve(&symbolizer->store, stored, slot->key, resolution) &&
		      resolution_is_named(resolution)))
			*unnamed += slot->value;
	return *unnamed ? store_explain(&symbolizer->store, stored) : NULL;
}

/* Sources make a table afresh each time that it is to be written, so none is converted twice. */
static void convert_times(struct symbol_store *store, const struct clock_map *clock)
{
	vec_for_each(object, &store->objects) {
		if (!clock || !(*object)->has_new_jit)
			continue;
		vec_for_each(code, &(*object)->jit.entries) {
			code->earliest = clock_map_convert(clock, code->earliest);
			code->latest = clock_map_convert(clock, code->latest);
			code->from = clock_map_convert(clock, code->from);
			code->until = clock_map_convert(clock, code->until);
		}
	}
}

bool symbolizer_is_watching(const struct symbolizer *symbolizer)
{
	vec_for_each(entry, &symbolizer->pending)
		if ((*entry)->source->ops->collect_early)
			return true;
	return false;
}

void symbolizer_take_news(struct symbolizer *symbolizer, const struct clock_map *clock,
			  byte_vec *encoded)
{
	vec_for_each(entry, &symbolizer->entries)
		if (*entry && (*entry)->source->ops->collect_early)
			(*entry)->source->ops->collect_early(*entry);
	convert_times(&symbolizer->store, clock);
	store_encode_news(&symbolizer->store, encoded);
}

void symbolizer_take_collected(struct symbolizer *symbolizer, const struct clock_map *clock,
			       byte_vec *encoded)
{
	convert_times(&symbolizer->store, clock);
	store_encode(&symbolizer->store, encoded);
	store_deinit(&symbolizer->store);
	vec_for_each(entry, &symbolizer->entries)
		if (*entry)
			vec_deinit(&(*entry)->requests);
	symbolizer_trim(symbolizer, SIZE_MAX);
}
