/* Where a version of CPython keeps what the walk reads. The BPF programs compile this too. */
#pragma once

#include <sprof/runtime/frame.h>

/* Offsets in CPython's structures. A field that a version lacks is 0. */
struct __attribute__((may_alias)) python_layout {
	u64 interpreters; /* the address, in the file, of the head of their list */
	u64 image_start, image_end; /* of the file's own data */
	u32 minor;
	u32 next_interpreter, first_thread;
	u32 next_thread, thread_id, top_frame, top_cframe;
	u32 cframe_frame, cframe_previous;
	u32 frame_size, caller, code, instruction, owner, bytecode_copy;
	u32 code_size, name, file, line_table, first_line, bytecode_copies;
	u32 object_size; /* the type is its last word, and a length follows it */
	u32 ascii_text, other_text, kind_shift;
};

/* The walk reads no more of a frame or of a code object than this. */
#define PYTHON_BLOCK_WORDS 32
