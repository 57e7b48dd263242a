/*
 * What a runtime's part of a walk and its part of the recorder both know. The BPF programs compile
 * this header too, so it needs no C library.
 */
#pragma once

#include <sprof/arch/visit_result.h>
#include <sprof/base/runtime_kind.h>
#include <sprof/base/types.h>

#define RUNTIME_INLINE static inline __attribute__((always_inline, unused))

#define RUNTIME_FRAME_WORDS 4

/*
 * A frame as a walk captures it. Only its runtime knows what the fields mean. They must hold the
 * identity of the code as well as its address, since the address may be another function's by the
 * time that the frame is named.
 */
struct runtime_frame {
	u32 position; /* such as an offset in bytecode */
	u16 type;
	u8 word_count;
	u8 kind; /* an enum runtime_kind */
	u64 words[RUNTIME_FRAME_WORDS];
};

/*
 * Until it is named, a frame lies in the chain as a tag, which is no address, and then its words.
 * No such chain leaves the recorder's stage of stacks.
 */
#define RUNTIME_TAG_MARK 0x5ULL

RUNTIME_INLINE u64 runtime_frame_tag(const struct runtime_frame *frame)
{
	return RUNTIME_TAG_MARK << 60 | (u64)frame->kind << 56 | (u64)frame->word_count << 48 |
	       (u64)frame->type << 32 | frame->position;
}

#define RUNTIME_DATA_WORDS 60

/* What a walk needs to know of a runtime: first of its file, and then of each process. */
struct runtime_description {
	u32 kind;
	u32 is_attached; /* it is a process's, which the runtime's attach() has completed */
	u64 code_shift; /* an address of the file's code, less its offset in the file */
	u64 bias; /* an address in the process, less the same address in the file */
	u64 mapped_at; /* where the process has the file's code */
	u64 data[RUNTIME_DATA_WORDS]; /* the runtime's own structure */
};

/* Views a description's data as the runtime's structure, which should be declared may_alias. */
#define RUNTIME_DATA(type, description)                                             \
	({                                                                          \
		_Static_assert(sizeof(type) <= sizeof((description)->data), #type); \
		(__typeof__(type) *)(description)->data;                            \
	})

RUNTIME_INLINE u64 runtime_bias(const struct runtime_description *description, u64 mapping_start,
				u64 file_offset)
{
	return mapping_start - file_offset - description->code_shift;
}

/*
 * A walk may send pieces of the target's memory ahead of its stack, so that a frame can be named
 * after its code or its process has gone. An attachment is this header and then pieces.
 */
struct attachment_header {
	u64 key; /* a hash of the content, which frames refer to */
	u64 size; /* of its pieces */
};

/* The bytes follow, padded to 8. */
struct attachment_piece {
	u32 size;
	u32 value; /* whatever the runtime has to say of them */
};

#define ATTACHMENT_PIECE_LIMIT (12 * KIB)
