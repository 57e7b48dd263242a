/*
 * Callchains: how to read one and how to build one. Apart from the BPF programs, only this
 * header knows the PERF_CONTEXT_* markers. An iterator borrows the chain that it reads.
 *
 * A chain goes from the leaf to the root, in runs that each begin with a marker. sprof gives
 * two arrangements a meaning, and perf reads both as ordinary chains:
 *
 * - The address after a marker is exact, and any other is a return address. The
 *   frame that a signal interrupted therefore follows a repeated marker.
 * - Two PERF_CONTEXT_USER markers at the very end say that the stack is truncated.
 *
 * The address CHAIN_GAP stands for frames that were left out between its two neighbours.
 */
#pragma once

#include <sprof/event/record.h>

/* The entries that end a truncated chain, for an array's initialiser. */
#define CHAIN_TRUNCATION_MARK PERF_CONTEXT_USER, PERF_CONTEXT_USER
/* The most skid expected between a precise event's address and its chain's first frame. */
#define CHAIN_SKID_BYTES 256ULL

/* The privilege level that an address belongs to. */
enum address_mode {
	MODE_USER,
	MODE_KERNEL,
	MODE_GUEST_USER,
	MODE_GUEST_KERNEL, /* or the hypervisor's */
};

struct chain_frame {
	u64 address;
	enum address_mode mode;
	bool is_return; /* false for the first frame of a run, which alone can change the mode */
};

struct chain_iterator {
	struct chain_frame frame;
	bool is_done; /* then @frame means nothing */
	const unaligned_u64 *entries;
	size_t length;
	size_t next; /* the index of the entry after that of @frame */
};

static inline bool chain_entry_is_marker(u64 entry)
{
	return entry >= PERF_CONTEXT_MAX;
}

static inline bool chain_is_truncated(const unaligned_u64 *chain, size_t length)
{
	return length >= 2 && chain[length - 1] == PERF_CONTEXT_USER &&
	       chain[length - 2] == PERF_CONTEXT_USER;
}

/* The index of the marker that begins the user's frames, or @length. */
static inline size_t chain_user_part(const unaligned_u64 *chain, size_t length)
{
	size_t at = 0;

	while (at < length && chain[at] != PERF_CONTEXT_USER)
		at++;
	return at;
}

static inline enum address_mode chain_marker_mode(u64 marker)
{
	if (marker == PERF_CONTEXT_USER)
		return MODE_USER;
	if (marker == PERF_CONTEXT_KERNEL)
		return MODE_KERNEL;
	return marker == PERF_CONTEXT_GUEST_USER ? MODE_GUEST_USER : MODE_GUEST_KERNEL;
}

static inline enum address_mode sample_mode(const struct sample *sample)
{
	u16 mode = sample->misc & PERF_RECORD_MISC_CPUMODE_MASK;

	if (mode == PERF_RECORD_MISC_KERNEL)
		return MODE_KERNEL;
	if (mode == PERF_RECORD_MISC_HYPERVISOR || mode == PERF_RECORD_MISC_GUEST_KERNEL)
		return MODE_GUEST_KERNEL;
	return mode == PERF_RECORD_MISC_GUEST_USER ? MODE_GUEST_USER : MODE_USER;
}

/* Steps to the caller. */
static inline void chain_advance(struct chain_iterator *at)
{
	at->frame.is_return = true;
	while (at->next < at->length) {
		at->frame.address = at->entries[at->next++];
		if (likely(!chain_entry_is_marker(at->frame.address)))
			return;
		at->frame.mode = chain_marker_mode(at->frame.address);
		at->frame.is_return = false;
	}
	at->is_done = true;
}

/* Starts at the first frame of @chain. Frames before any marker have @mode. */
static inline struct chain_iterator chain_frames(const unaligned_u64 *chain, size_t length,
						 enum address_mode mode)
{
	struct chain_iterator at = { .frame.mode = mode, .entries = chain, .length = length };

	chain_advance(&at);
	at.frame.is_return = false;
	return at;
}

/*
 * Starts at the leaf of the stack that reports show for @sample. That is the sampled address,
 * which replaces the chain's first frame if the two are close, and otherwise precedes it.
 */
static inline struct chain_iterator sample_frames(const struct sample *sample)
{
	const struct chain_iterator leaf = { .frame = { sample->ip, sample_mode(sample) },
					     .entries = sample->chain,
					     .length = sample->chain_length };
	struct chain_iterator at = chain_frames(leaf.entries, leaf.length, leaf.frame.mode);

	if (!at.is_done &&
	    at.frame.address - sample->ip + CHAIN_SKID_BYTES < 2 * CHAIN_SKID_BYTES) {
		at.frame.address = sample->ip;
		return at;
	}
	/* A wait that was recorded without a stack has no address either. */
	if (!sample->ip && (!at.is_done || chain_is_truncated(leaf.entries, leaf.length)))
		return at;
	return leaf;
}

/* @at is the name of the iterator to declare. */
#define chain_for_each(at, start) \
	for (struct chain_iterator at = (start); !(at).is_done; chain_advance(&(at)))

/* Begins a run of the host's frames: the next address that is pushed to @chain is exact. */
static inline void chain_begin_run(u64_vec *chain, enum address_mode mode)
{
	vec_push(chain, mode == MODE_KERNEL ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER);
}

static inline void chain_mark_truncated(u64_vec *chain)
{
	static const u64 mark[] = { CHAIN_TRUNCATION_MARK };

	vec_append(chain, mark, ARRAY_SIZE(mark));
}
