/*
 * Runs the line program of one DWARF unit. libdw sorts the rows of all sequences together, which
 * mixes those of discarded and folded functions with the rows of the code that is there.
 */
#pragma once

#include <sprof/base/cursor.h>

struct line_state {
	u64 address;
	u32 file;
	u32 line;
	bool ends_sequence;
};

struct line_program {
	struct line_state row; /* the latest */
	struct cursor length; /* the field that gives the size of the header and the code */
	struct cursor code;
	struct cursor argument_counts; /* of each standard opcode */
	u8 instruction_size;
	s8 line_base;
	u8 line_range;
	u8 opcode_base;
};

/* Reads the header at @offset of .debug_line. A malformed program gives no rows. */
struct line_program line_program_make(struct cursor section, u64 offset);
/* Runs up to the next row. Returns false if there is none. */
bool line_program_next(struct line_program *program);
