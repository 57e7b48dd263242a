/*
 * Runs the call frame instructions of one FDE, row by row.
 *
 * libdw offers only a look-up by address, which starts the FDE's program afresh
 * each time. That is too slow for whole tables; the tests use it as the oracle.
 */
#pragma once

#include <sprof/arch/arch.h>
#include <sprof/base/cursor.h>

/* .eh_frame or .debug_frame. The bytes are borrowed, and untrusted. */
struct cfi_section {
	const u8 *data;
	size_t size;
	u64 address;
	bool is_eh_frame;
	const struct arch *arch;
};

enum cfi_kind {
	CFI_UNSPECIFIED,
	CFI_UNDEFINED,
	CFI_SAME_VALUE,
	CFI_AT_OFFSET, /* saved at the CFA plus @value */
	CFI_IS_OFFSET,
	CFI_REGISTER, /* held in register @value */
	CFI_AT_EXPRESSION, /* @value is the position of the expression in the section */
	CFI_IS_EXPRESSION,
};

struct cfi_register {
	u32 kind;
	s32 value;
};

struct cfi_state {
	/* CFI_REGISTER, to which @cfa_offset is added, or CFI_IS_EXPRESSION. */
	struct cfi_register cfa;
	s32 cfa_offset;
	struct cfi_register registers[ARCH_REGISTERS];
};

/* Compilers nest remembered states one deep. */
#define CFI_REMEMBERED_STATES 8

struct cfi_reader {
	/* The current row, which holds from @start up to @end. */
	u64 start;
	u64 end;
	struct cfi_state state;
	u32 return_register;
	bool is_signal_frame;
	u64 saved; /* a bit for each register that this row or an earlier one saves */

	const struct cfi_section *section;
	struct cursor program;
	u64 fde_position;
	u64 fde_start;
	u64 fde_end;
	u64 cie_position; /* of the CIE that the next fields came from */
	u64 code_alignment;
	s64 data_alignment;
	u8 pointer_encoding;
	bool has_augmentation_data;
	struct cfi_state initial;
	struct cfi_state remembered[CFI_REMEMBERED_STATES];
	unsigned int remembered_count;
};

void cfi_reader_init(struct cfi_reader *reader, const struct cfi_section *section);

/* Starts on the FDE at @position, which covers [@start, @end). False if it is malformed. */
MUST_CHECK bool cfi_reader_open(struct cfi_reader *reader, u64 position, u64 start, u64 end);

/* Moves to the next row. False after the last, or at an instruction that is not understood. */
MUST_CHECK bool cfi_reader_next(struct cfi_reader *reader);

/* The operations of the expression at @position. */
struct cursor cfi_expression(const struct cfi_section *section, s32 position);
