/*
 * The walk of CPython's frames, which the BPF programs and the recorder both compile. Each defines
 * python_read().
 *
 * Python's frames are on the heap. But each call of the evaluator keeps an anchor inside its own
 * native frame, and the frames that this call runs are a group. So a group is shown at the native
 * frame that holds its anchor, and a thread's state is the one whose anchor is on its stack. This
 * needs no names of native functions, and no lock of the interpreter's.
 */
#pragma once

#include <sprof/runtime/python_layout.h>

/* A name or a path of more bytes than this makes its frame unknown. */
#define PYTHON_TEXT_WORDS 64
/* Of a search for the next group, and of the frames in a group. */
#define PYTHON_STEP_LIMIT 16384

/* The position of a frame whose instruction is not known. Otherwise it is the index plus one. */
#define PYTHON_NO_POSITION UINT32_MAX

/* A frame's words are the identity of its code, and then its address. */
enum python_frame_type {
	PYTHON_FRAME_UNKNOWN,
	PYTHON_FRAME_IDENTIFIED,
	PYTHON_FRAME_STATIC, /* built into the file, where it lasts; its text was not in memory */
};

struct python_text {
	u64 object;
	u64 hash;
	u64 address;
	u32 size;
	u32 width; /* the bytes of a character */
};

struct python_code {
	u64 identity;
	u64 line_table;
	u32 first_line;
	struct python_text name, file;
};

enum python_phase {
	PYTHON_AT_INTERPRETER,
	PYTHON_AT_THREAD,
	PYTHON_AT_GROUP,
	PYTHON_READY, /* the next group and its anchor are known */
	PYTHON_DONE,
};

struct python_walk {
	u64 stack_start, stack_end; /* the part of the stack that the native walk has yet to pass */
	u64 next_interpreter, next_thread, thread;
	u64 next_anchor;
	u64 anchor, frame, group_end;
	u64 native_end; /* of the native frame that holds the anchor */
	u64 code_type;
	u32 phase;
	bool is_guess; /* @next_thread was this thread's state at an earlier sample */
	bool is_any_thread; /* the thread's descriptor may not be on its stack */
	struct python_code code;
	u64 block[PYTHON_BLOCK_WORDS];
	u64 text[PYTHON_TEXT_WORDS];
};

RUNTIME_INLINE bool python_read(struct python_walk *walk, void *to, u32 size, u64 address);

#define PYTHON_OWNED_BY_EVALUATOR 3
#define PYTHON_POINTER_TAGS 3ULL
#define PYTHON_CODE_TYPE_NAME 0x65646f63ULL /* "code" */
#define PYTHON_CODE_TYPE_NAME_SIZE 5

RUNTIME_INLINE u64 python_word(struct python_walk *walk, u64 address)
{
	u64 word;

	return python_read(walk, &word, sizeof(word), address) ? word : 0;
}

RUNTIME_INLINE bool python_read_block(struct python_walk *walk, u64 size, u64 address)
{
	/* To the verifier, only a mask bounds a size whatever the compiler makes of it. */
	return python_read(walk, walk->block, ((size - 1) & (sizeof(walk->block) - 1)) + 1,
			   address);
}

/* The field at @offset of the block. Cast it to its own width. */
RUNTIME_INLINE u64 python_field(const struct python_walk *walk, u32 offset)
{
	return walk->block[offset / sizeof(u64) % PYTHON_BLOCK_WORDS] >> offset % sizeof(u64) * 8;
}

RUNTIME_INLINE u64 python_mix(u64 hash, u64 value)
{
	hash = (hash ^ value) * 0xff51afd7ed558ccdULL;
	return hash ^ hash >> 32;
}

RUNTIME_INLINE bool python_is_on_stack(const struct python_walk *walk, u64 address)
{
	return address >= walk->stack_start && address < walk->stack_end;
}

/* The caller has set the stack's bounds and is_any_thread. @guess may be 0. */
RUNTIME_INLINE void python_begin(struct python_walk *walk, const struct python_layout *layout,
				 u64 bias, u64 guess)
{
	walk->next_interpreter = python_word(walk, bias + layout->interpreters);
	/* With several interpreters, a thread has a state in each that it has entered. */
	walk->is_guess = guess && walk->next_interpreter &&
			 !python_word(walk, walk->next_interpreter + layout->next_interpreter);
	walk->next_thread = walk->is_guess ? guess : 0;
	walk->phase = PYTHON_AT_THREAD;
	walk->code_type = walk->code.file.object = 0;
}

RUNTIME_INLINE void python_enter_interpreter(struct python_walk *walk,
					     const struct python_layout *layout)
{
	u64 interpreter = walk->next_interpreter;

	walk->phase = interpreter ? PYTHON_AT_THREAD : PYTHON_DONE;
	if (!interpreter)
		return;
	walk->is_guess = false;
	walk->next_thread = python_word(walk, interpreter + layout->first_thread);
	walk->next_interpreter = python_word(walk, interpreter + layout->next_interpreter);
}

RUNTIME_INLINE void python_enter_thread(struct python_walk *walk,
					const struct python_layout *layout)
{
	u64 thread = walk->thread = walk->next_thread;

	if (!thread) {
		walk->phase = PYTHON_AT_INTERPRETER;
		return;
	}
	walk->next_thread = walk->is_guess ? 0 : python_word(walk, thread + layout->next_thread);
	/* The C library puts a new thread's descriptor at the top of its stack. */
	if (!walk->is_any_thread && !walk->is_guess &&
	    !python_is_on_stack(walk, python_word(walk, thread + layout->thread_id)))
		return;
	walk->frame = layout->top_frame ? python_word(walk, thread + layout->top_frame) : 0;
	walk->next_anchor = layout->top_cframe ? python_word(walk, thread + layout->top_cframe) :
						 walk->frame;
	walk->phase = PYTHON_AT_GROUP;
}

/* Up to 3.12 the anchors are a list of their own, whose last entry is no call's. */
RUNTIME_INLINE void python_follow_cframe(struct python_walk *walk,
					 const struct python_layout *layout)
{
	u64 previous = python_word(walk, walk->anchor + layout->cframe_previous);

	walk->next_anchor = previous;
	if (!previous) {
		walk->anchor = 0;
	} else if (!layout->top_frame) {
		walk->frame = python_word(walk, walk->anchor + layout->cframe_frame);
		walk->group_end = python_word(walk, previous + layout->cframe_frame);
	} else {
		/* In 3.10 a call runs one frame. The outermost takes any that are left over. */
		walk->group_end = python_word(walk, previous + layout->cframe_previous) ?
					  python_word(walk, walk->frame + layout->caller) :
					  0;
	}
}

RUNTIME_INLINE void python_find_anchor(struct python_walk *walk, const struct python_layout *layout)
{
	walk->anchor = walk->next_anchor;
	if (layout->top_cframe) {
		python_follow_cframe(walk, layout);
	} else if (python_read_block(walk, layout->frame_size, walk->anchor)) {
		/* From 3.13 the anchor is an entry frame, which follows its group. */
		walk->next_anchor = python_field(walk, layout->caller);
		if ((u8)python_field(walk, layout->owner) < PYTHON_OWNED_BY_EVALUATOR)
			return;
		walk->group_end = walk->anchor;
	} else {
		walk->anchor = 0;
	}
	walk->phase = python_is_on_stack(walk, walk->anchor) ? PYTHON_READY : PYTHON_AT_THREAD;
	if (walk->phase != PYTHON_READY)
		return;
	walk->next_thread = 0;
	if (walk->is_guess)
		walk->next_interpreter = 0;
}

/* One step toward the next group. Returns false once that is ready, or there is none. */
RUNTIME_INLINE bool python_seek(struct python_walk *walk, const struct python_layout *layout)
{
	if (walk->phase == PYTHON_AT_INTERPRETER)
		python_enter_interpreter(walk, layout);
	else if (walk->phase == PYTHON_AT_THREAD)
		python_enter_thread(walk, layout);
	else if (walk->phase == PYTHON_AT_GROUP)
		python_find_anchor(walk, layout);
	return walk->phase < PYTHON_READY;
}

/* Returns whether the group that is ready belongs to the native frame from @sp up to @cfa. */
RUNTIME_INLINE bool python_enter_group(struct python_walk *walk, u64 sp, u64 cfa)
{
	walk->native_end = cfa;
	return walk->phase == PYTHON_READY && walk->anchor >= sp && walk->anchor < cfa;
}

/*
 * An entry frame is known by its place on the stack. While the evaluator starts, the frame may be
 * linked in before its own fields are written.
 */
RUNTIME_INLINE bool python_group_has_ended(const struct python_walk *walk)
{
	return !walk->frame || walk->frame == walk->group_end ||
	       (walk->frame >= walk->stack_start && walk->frame < walk->native_end);
}

RUNTIME_INLINE void python_leave_group(struct python_walk *walk, const struct python_layout *layout)
{
	if (!layout->top_cframe)
		walk->frame = walk->next_anchor;
	walk->stack_start = walk->native_end;
	if (walk->phase == PYTHON_READY)
		walk->phase = PYTHON_AT_GROUP;
}

/*
 * Finds the characters of a string, and hashes them. An address would not do for an identity: code
 * that is made and dropped in a loop gets the same addresses, for its strings too.
 */
RUNTIME_INLINE bool python_read_text(struct python_walk *walk, const struct python_layout *layout,
				     u64 object, struct python_text *text)
{
	const u32 length = layout->object_size, hash = length + 8, state = length + 16;
	u64 bits, size, words;

	text->object = 0;
	if (!python_read_block(walk, state + sizeof(u32), object))
		return false;
	/* Three bits of width, one for text that follows its header, and one for ASCII. */
	bits = python_field(walk, state) >> (layout->kind_shift & 31);
	text->width = bits & 7;
	text->address = object + (bits & 16 ? layout->ascii_text : layout->other_text);
	text->hash = python_field(walk, hash);
	size = python_field(walk, length) * text->width;
	if (!(bits & 8) || size >= sizeof(walk->text))
		return false;
	text->size = (u32)size;
	if (text->hash == UINT64_MAX) {
		/* Linux 6.1 forgets the bound of a spilled size, so the remainders must stay. */
		__asm__ volatile("" : "+r"(size));
		words = size / sizeof(u64) % PYTHON_TEXT_WORDS;
		walk->text[words] = 0;
		if (!python_read(walk, walk->text, size % sizeof(walk->text), text->address))
			return false;
		for (u64 i = 0; i < PYTHON_TEXT_WORDS && i <= words; i++) {
			text->hash = python_mix(text->hash, walk->text[i]);
			/* Nor can it follow a loop that counts down from an unknown number. */
			__asm__ volatile("" : "+r"(words));
		}
	}
	text->hash = python_mix(text->hash, size);
	text->object = object;
	return true;
}

RUNTIME_INLINE bool python_is_code_type(struct python_walk *walk,
					const struct python_layout *layout, u64 type)
{
	u64 name = 0;

	if (type && type == walk->code_type)
		return true;
	/* A program that links to libpython may have its own copy of the type, so go by name. */
	if (!python_read(walk, &name, PYTHON_CODE_TYPE_NAME_SIZE,
			 python_word(walk, type + layout->object_size + sizeof(u64))) ||
	    name != PYTHON_CODE_TYPE_NAME)
		return false;
	walk->code_type = type;
	return true;
}

/* Reads the code object at @address into the block. */
RUNTIME_INLINE bool python_read_code(struct python_walk *walk, const struct python_layout *layout,
				     u64 address)
{
	return python_read_block(walk, layout->code_size, address) &&
	       python_is_code_type(walk, layout,
				   python_field(walk, layout->object_size - (u32)sizeof(u64)));
}

/* Sets @walk->code for the code object at @address, which is in the block. */
RUNTIME_INLINE bool python_identify(struct python_walk *walk, const struct python_layout *layout,
				    u64 address)
{
	u64 name = python_field(walk, layout->name), file = python_field(walk, layout->file);
	struct python_code *code = &walk->code;

	code->line_table = python_field(walk, layout->line_table);
	code->first_line = (u32)python_field(walk, layout->first_line);
	code->identity = python_mix(python_mix(address, code->first_line), code->line_table);
	code->identity = python_mix(code->identity, python_field(walk, layout->object_size));
	if (!python_read_text(walk, layout, name, &code->name) ||
	    ((!file || file != code->file.object) &&
	     !python_read_text(walk, layout, file, &code->file)))
		return false;
	code->identity = python_mix(python_mix(code->identity, code->name.hash), code->file.hash);
	return true;
}

/* For the code at @code, which is in the block. In a free-threaded build a thread may run a copy. */
RUNTIME_INLINE u32 python_position(struct python_walk *walk, const struct python_layout *layout,
				   u64 code, u64 instruction, u32 copy)
{
	u64 bytecode = code + layout->code_size, position;

	if (layout->minor == 10)
		return (u32)instruction + 1;
	if (copy)
		bytecode = python_word(walk, python_field(walk, layout->bytecode_copies) +
						     (copy + 1ULL) * sizeof(u64));
	position = (instruction + sizeof(u16) - bytecode) / sizeof(u16);
	return position <= python_field(walk, layout->object_size) ? (u32)position :
								     PYTHON_NO_POSITION;
}

enum python_capture {
	PYTHON_GROUP_ENDED,
	PYTHON_SKIPPED, /* the frame was the evaluator's own */
	PYTHON_CAPTURED,
};

/* Takes the next frame of the group. If that is identified, @walk->code tells of its code. */
RUNTIME_INLINE enum python_capture python_capture(struct python_walk *walk,
						  const struct python_layout *layout, u64 bias,
						  struct runtime_frame *frame)
{
	u64 code, instruction;
	u32 copy;

	if (python_group_has_ended(walk))
		return PYTHON_GROUP_ENDED;
	*frame = (struct runtime_frame){ .type = PYTHON_FRAME_UNKNOWN, .kind = RUNTIME_PYTHON };
	if (!python_read_block(walk, layout->frame_size, walk->frame)) {
		walk->frame = 0;
		walk->phase = PYTHON_DONE;
		return PYTHON_CAPTURED;
	}
	walk->frame = python_field(walk, layout->caller);
	code = python_field(walk, layout->code) & ~PYTHON_POINTER_TAGS;
	instruction = python_field(walk, layout->instruction);
	copy = layout->bytecode_copy ? (u32)python_field(walk, layout->bytecode_copy) : 0;
	if (!python_read_code(walk, layout, code))
		return PYTHON_CAPTURED;
	/* From 3.13, a frame that is no function's checks what __init__ has returned. */
	if (!(u32)python_field(walk, layout->first_line) &&
	    python_field(walk, layout->name) == python_field(walk, layout->file))
		return PYTHON_SKIPPED;
	frame->position = python_position(walk, layout, code, instruction, copy);
	frame->word_count = 2;
	frame->words[1] = code;
	if (python_identify(walk, layout, code)) {
		frame->type = PYTHON_FRAME_IDENTIFIED;
		frame->words[0] = walk->code.identity;
	} else if (code - bias >= layout->image_start && code - bias < layout->image_end) {
		frame->type = PYTHON_FRAME_STATIC;
	}
	return PYTHON_CAPTURED;
}

/* The bytes of the line table of @walk->code, as far as an attachment holds them. */
RUNTIME_INLINE u64 python_line_table(struct python_walk *walk, const struct python_layout *layout,
				     u64 *size)
{
	u64 length = walk->code.line_table + layout->object_size;

	*size = python_word(walk, length);
	*size = MIN(*size, ATTACHMENT_PIECE_LIMIT);
	/* A hash lies between the length and the bytes. */
	return length + 2 * sizeof(u64);
}
