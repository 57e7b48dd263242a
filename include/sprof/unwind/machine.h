/* A sampled thread as the unwinders see it: its registers, and the copy of its stack. */
#pragma once

#include <sprof/arch/arch.h>
#include <sprof/event/record.h>

struct registers {
	u64 value[ARCH_REGISTERS];
	u64 known; /* a bit for each */
};

/* Borrows the sample's bytes. */
struct step_memory {
	const u8 *data;
	size_t size;
	u64 start;
	u32 word_size;
	u64 missed; /* the last address that was asked for outside the copy, or 0 */
	u64 last_at; /* the offset of the last word that was asked for */
	u64 skip_at, skip_size; /* the longest step upwards from one such word to the next */
};

static inline bool register_is_known(const struct registers *registers, u64 number)
{
	return number < ARCH_REGISTERS && (registers->known >> number & 1);
}

static inline void register_set(struct registers *registers, u32 number, u64 value)
{
	registers->value[number] = value;
	registers->known |= 1ULL << number;
}

#include <sprof/arch/step.h>

STEP_INLINE bool step_read_stack(struct step_memory *memory, u64 address, u64 *value)
{
	u64 at = address - memory->start;
	u32 narrow;

	if (unlikely((s64)(at - memory->last_at) > (s64)memory->skip_size)) {
		memory->skip_at = memory->last_at;
		memory->skip_size = at - memory->last_at;
	}
	memory->last_at = at;
	if (at >= memory->size || memory->size - at < memory->word_size) {
		memory->missed = address;
		return false;
	}
	if (likely(memory->word_size == sizeof(*value))) {
		memcpy(value, memory->data + at, sizeof(*value));
	} else {
		memcpy(&narrow, memory->data + at, sizeof(narrow));
		*value = narrow;
	}
	return true;
}
