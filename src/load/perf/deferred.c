#include <sprof/perfdata/reader.h>

#include "ingester.h"

/* Beyond this, the records that the samples wait for must have been lost. */
#define MOST_HELD (16 * MIB)

bool deferred_is_wanted(const struct sample *sample)
{
	return sample->chain_length >= 2 &&
	       sample->chain[sample->chain_length - 2] == CONTEXT_USER_DEFERRED;
}

struct error *deferred_hold(struct ingester *ingester, const struct record *record, s32 tid)
{
	struct u64_map_slot *slot = u64_map_insert(&ingester->deferred, (u32)tid);
	byte_vec *held = slot->pointer ?: NEW(byte_vec);

	slot->pointer = held;
	vec_append(held, record->data, record->size);
	ingester->deferred_size += record->size;
	return ingester->deferred_size > MOST_HELD ? deferred_release_all(ingester) : NULL;
}

static struct error *add_held(struct ingester *ingester, const struct record *record,
			      const struct deferred_record *frames)
{
	u32 event = ingester_event_of(ingester, record);
	AUTO_VEC u64_vec chain = { 0 };
	struct sample sample;

	if (event == NO_ID ||
	    !record_decode_sample(record, &ingester->events.data[event].attr, &sample) ||
	    !deferred_is_wanted(&sample))
		return NULL;
	vec_append(&chain, sample.chain, sample.chain_length - 2);
	if (frames && frames->cookie == sample.chain[sample.chain_length - 1]) {
		chain_begin_run(&chain, MODE_USER);
		vec_append(&chain, frames->chain, frames->chain_length);
	} else {
		chain_mark_truncated(&chain);
	}
	ingester->sample_record = record;
	sample.chain = chain.data;
	sample.chain_length = chain.len;
	return ingester_add_sample(ingester, event, &sample);
}

static void held_destroy(byte_vec *held)
{
	vec_deinit(held);
	free(held);
}
DEFINE_AUTO(byte_vec, held_destroy)

struct error *deferred_release(struct ingester *ingester, s32 tid,
			       const struct deferred_record *frames)
{
	const struct u64_map_slot *slot = u64_map_find(&ingester->deferred, (u32)tid);
	AUTO(held_destroy) byte_vec *held = slot ? slot->pointer : NULL;
	struct record record;

	if (!held)
		return NULL;
	u64_map_remove(&ingester->deferred, (u32)tid);
	ingester->deferred_size -= held->len;
	for (struct cursor in = cursor_make(held->data, held->len);
	     perfdata_next_record(&in, &record);)
		TRY(add_held(ingester, &record, frames));
	return NULL;
}

struct error *deferred_release_all(struct ingester *ingester)
{
	AUTO_VEC u64_vec tids = { 0 };

	u64_map_for_each(slot, &ingester->deferred)
		vec_push(&tids, slot->key);
	vec_for_each(tid, &tids)
		TRY(deferred_release(ingester, (s32)*tid, NULL));
	return NULL;
}

void deferred_deinit(struct ingester *ingester)
{
	u64_map_for_each(slot, &ingester->deferred)
		held_destroy(slot->pointer);
	u64_map_deinit(&ingester->deferred);
}
