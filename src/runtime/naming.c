#include "naming.h"

#include <sprof/base/limits.h>

#define LOCATIONS_SIZE_LIMIT (32 * MIB)
#define ADDRESSES_LIMIT (1U << 20)

static void forget_frames(struct frame_namer *namer)
{
	u64_map_deinit(&namer->named);
	vec_deinit(&namer->addresses);
}

void namer_deinit(struct frame_namer *namer)
{
	forget_frames(namer);
	strpool_deinit(&namer->locations);
	vec_deinit(&namer->is_defined);
	vec_deinit(&namer->encoded);
}

void namer_bound_memory(struct frame_namer *namer)
{
	if (namer->addresses.len > ADDRESSES_LIMIT)
		forget_frames(namer);
	if (namer->locations_size <= LOCATIONS_SIZE_LIMIT)
		return;
	namer_deinit(namer);
	*namer = (struct frame_namer){ .generation = namer->generation + 1 };
}

u64 namer_intern(struct frame_namer *namer, const struct runtime_location *location)
{
	size_t count = strpool_count(&namer->locations);
	str_id index;

	namer->encoded.len = 0;
	location_encode(&namer->encoded, location);
	index = strpool_intern_n(&namer->locations, (char *)namer->encoded.data,
				 namer->encoded.len);
	if (index == count)
		namer->locations_size += namer->encoded.len;
	return location_address(namer->generation, index);
}

void runtime_add_location(struct frame_namer *namer, const char *name, const char *file, u32 line,
			  u32 flags)
{
	struct runtime_location location = { namer->kind, flags, line, name, file };

	vec_push(&namer->addresses, namer_intern(namer, &location));
}

bool namer_take_frame(struct cursor *chain, u64 tag, struct runtime_frame *frame)
{
	*frame = (struct runtime_frame){ (u32)tag, (u16)(tag >> 32), (u8)(tag >> 48),
					 tag >> 56 & 0xf };
	if (tag >> 60 != RUNTIME_TAG_MARK || frame->word_count > RUNTIME_FRAME_WORDS ||
	    frame->kind == RUNTIME_NONE || frame->kind >= RUNTIME_KINDS)
		return false;
	cursor_copy(chain, frame->words, frame->word_count * sizeof(u64));
	return true;
}

static u64 hash_frame(u64 serial, const struct runtime_frame *frame)
{
	u64 hash = hash_combine(hash_u64(serial), runtime_frame_tag(frame));

	for (u32 i = 0; i < frame->word_count; i++)
		hash = hash_combine(hash, frame->words[i]);
	return hash;
}

/* Adds the number of the frame's locations to the namer's addresses, and then those. */
static enum naming ask_runtime(struct frame_namer *namer, struct runtime_process *process,
			       const struct runtime_frame *frame)
{
	enum naming naming = NAMING_FAILED;
	size_t start = namer->addresses.len;

	namer->kind = frame->kind;
	vec_push(&namer->addresses, 0);
	if (process) {
		process->memory.budget = MEMORY_READ_BUDGET;
		naming = process->file->ops->name(process, frame, namer);
	}
	if (naming == NAMING_FAILED || namer->addresses.len - start > LIMIT_INLINE_DEPTH) {
		namer->addresses.len = start + 1;
		runtime_add_location(namer, "[unknown]", "", 0, LOCATION_UNNAMED);
	}
	namer->addresses.data[start] = namer->addresses.len - start - 1;
	return naming;
}

void namer_name_frame(struct frame_namer *namer, struct runtime_process *process, u64 serial,
		      const struct runtime_frame *frame, u64_vec *chain)
{
	u64 hash = hash_frame(serial, frame);
	const struct u64_map_slot *known = u64_map_find(&namer->named, hash);
	size_t start = known ? known->value : namer->addresses.len;
	bool lasts = known || ask_runtime(namer, process, frame) == NAMING_LASTS;

	vec_append(chain, namer->addresses.data + start + 1, namer->addresses.data[start]);
	if (!lasts)
		namer->addresses.len = start;
	else if (!known)
		u64_map_insert(&namer->named, hash)->value = start;
}

void namer_define(struct frame_namer *namer, u64 address, byte_vec *records)
{
	u32 index = location_index(address);

	if (address != location_address(namer->generation, index) || !index ||
	    index >= strpool_count(&namer->locations))
		return;
	if (index >= namer->is_defined.len)
		vec_resize(&namer->is_defined, index + 1ULL, 0);
	if (namer->is_defined.data[index])
		return;
	namer->is_defined.data[index] = true;
	location_record_encode(records, address,
			       cursor_make(strpool_text(&namer->locations, index),
					   strpool_length(&namer->locations, index)));
}
