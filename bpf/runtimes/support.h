/*
 * What a runtime's part of the walk may use. src/runtime/runtime.h tells how frames are named.
 *
 * Linux 6.1 verifies every global function, whether or not it can be called. So each begins with
 * RUNTIME_IS_ON(), a constant to the verifier, and the walker can be loaded without the runtimes.
 */
#pragma once

#include "../walk.h"

#define RUNTIME_IS_ON(walk) (settings.has_runtimes && (walk))

INLINE struct runtime_context *runtime_context(struct walk *walk, enum runtime_kind kind)
{
	return &walk->runtimes.contexts[kind - 1];
}

/* Reads the sampled process's memory. It fails on a page that is not present. */
INLINE bool runtime_read(void *to, u32 size, u64 address)
{
	return !bpf_probe_read_user(to, size, (void *)address);
}

/* Defines @name, a callback for bpf_loop() that goes on while the global function @step says so. */
#define RUNTIME_LOOP(name, step)                                     \
	static long name(u32 index UNUSED, struct walk *const *walk) \
	{                                                            \
		int goes_on = step(*walk);                           \
                                                                     \
		barrier_var(goes_on); /* as in walk_loop() */        \
		return !goes_on;                                     \
	}

INLINE bool runtime_chain_is_full(const struct walk *walk)
{
	return walk->message.length >= RUNTIME_CHAIN_LIMIT;
}

/* Adds @walk->runtimes.frame to the chain. Returns false if that is full. */
VERIFIED_ALONE int runtime_add_frame(struct walk *walk)
{
	const struct runtime_frame *frame;
	u64 length;

	if (!RUNTIME_IS_ON(walk))
		return false;
	frame = &walk->runtimes.frame;
	length = walk->message.length;
	barrier_var(length);
	if (length >= RUNTIME_CHAIN_LIMIT)
		return false;
	walk->chain[length] = runtime_frame_tag(frame);
	walk->hash = mix(walk->hash, runtime_frame_tag(frame));
	for (u32 i = 0; i < RUNTIME_FRAME_WORDS && i < frame->word_count; i++) {
		walk->chain[length + 1 + i] = frame->words[i];
		walk->hash = mix(walk->hash, frame->words[i]);
	}
	walk->message.length = length + 1 + frame->word_count;
	walk->message.flags |= STACK_HAS_RUNTIME_FRAMES;
	return true;
}

/* The last piece may begin below this. */
#define ATTACHMENTS_SIZE (19 * KIB)

struct attachments {
	struct stack_message message;
	u8 bytes[ATTACHMENTS_SIZE + sizeof(struct attachment_piece) + ATTACHMENT_PIECE_LIMIT];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, WALK_OF_HOOK + 1);
	__type(key, u32);
	__type(value, struct attachments);
} attachments SEC(".maps");

/* What has been sent, in sets of two. A map that can evict takes locks, which an NMI may not. */
#define SENT_SETS 32768
u64 sent_attachments[SENT_SETS][2];

INLINE struct attachments *attachments_of(const struct walk *walk)
{
	u32 owner = walk->runtimes.owner;

	return bpf_map_lookup_elem(&attachments, &owner);
}

/* The recorder drops what other processes than its targets send, so each sends its own. */
INLINE u64 attachment_mark(const struct walk *walk, u64 key)
{
	return mix(mix(key, walk->search.mm), state.attachment_epoch);
}

/*
 * Returns false if the recorder has @key already. Otherwise follow it with attachment_add() for
 * each piece, and attachment_end().
 */
INLINE bool attachment_begin(struct walk *walk, u64 key)
{
	u64 mark = attachment_mark(walk, key);
	const u64 *set = sent_attachments[mark % SENT_SETS];

	walk->runtimes.attaching_size =
		walk->runtimes.attached_size + sizeof(struct attachment_header);
	walk->runtimes.attaching_failed = false;
	return set[0] != mark && set[1] != mark;
}

/* Adds the @size bytes of the process at @address. */
VERIFIED_ALONE int attachment_add(struct walk *walk, u64 address, u64 size, u32 value)
{
	struct attachments *buffer = RUNTIME_IS_ON(walk) ? attachments_of(walk) : NULL;
	u64 at;

	if (!buffer)
		return false;
	at = walk->runtimes.attaching_size;
	barrier_var(at);
	barrier_var(size);
	if (at >= ATTACHMENTS_SIZE || size > ATTACHMENT_PIECE_LIMIT ||
	    bpf_probe_read_user(&buffer->bytes[at + sizeof(struct attachment_piece)], size,
				(void *)address)) {
		walk->runtimes.attaching_failed = true;
		return false;
	}
	*(struct attachment_piece *)&buffer->bytes[at] = (struct attachment_piece){ size, value };
	walk->runtimes.attaching_size =
		at + sizeof(struct attachment_piece) + ALIGN_UP(size, sizeof(u64));
	return true;
}

/* An attachment that lacks a piece is dropped, and a later walk tries again. */
VERIFIED_ALONE int attachment_end(struct walk *walk, u64 key)
{
	struct attachments *buffer = RUNTIME_IS_ON(walk) ? attachments_of(walk) : NULL;
	u64 at, mark, *set;

	if (!buffer || walk->runtimes.attaching_failed)
		return false;
	at = walk->runtimes.attached_size;
	barrier_var(at);
	if (at >= ATTACHMENTS_SIZE)
		return false;
	*(struct attachment_header *)&buffer->bytes[at] =
		(struct attachment_header){ key, walk->runtimes.attaching_size - at -
							 sizeof(struct attachment_header) };
	walk->runtimes.attached_size = walk->runtimes.attaching_size;
	mark = attachment_mark(walk, key);
	set = sent_attachments[mark % SENT_SETS];
	set[1] = set[0];
	set[0] = mark;
	return true;
}
