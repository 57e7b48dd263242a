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
	u64 last_read; /* likewise, inside it */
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

	if (at >= memory->size || memory->size - at < memory->word_size) {
		memory->missed = address;
		return false;
	}
	memory->last_read = address;
	if (likely(memory->word_size == sizeof(*value))) {
		memcpy(value, memory->data + at, sizeof(*value));
	} else {
		memcpy(&narrow, memory->data + at, sizeof(narrow));
		*value = narrow;
	}
	return true;
}
