#include "line_program.h"

#include <dwarf.h>

#define LAST_OPCODE 255

static const struct line_state first_row = { .file = 1, .line = 1 };

struct line_program line_program_make(struct cursor section, u64 offset)
{
	struct line_program program = { first_row };
	struct cursor header;
	bool is_wide;
	u16 version;
	u64 length;

	cursor_bytes(&section, offset);
	header = section;
	is_wide = cursor_u32(&header) == DWARF3_LENGTH_64_BIT;
	cursor_bytes(&section, is_wide ? sizeof(u32) : 0);
	header = program.length = cursor_split(&section, is_wide ? sizeof(u64) : sizeof(u32));
	program.code = cursor_split(&section, is_wide ? cursor_u64(&header) : cursor_u32(&header));
	version = cursor_u16(&program.code);
	if (version >= 5)
		cursor_u16(&program.code); /* the sizes of an address and of a segment */
	length = is_wide ? cursor_u64(&program.code) : cursor_u32(&program.code);
	header = cursor_split(&program.code, length);
	program.instruction_size = cursor_u8(&header);
	cursor_bytes(&header, version >= 4 ? 2 : 1); /* operations in an instruction, and is_stmt */
	program.line_base = (s8)cursor_u8(&header);
	program.line_range = cursor_u8(&header);
	program.opcode_base = cursor_u8(&header);
	program.argument_counts = cursor_split(&header, (u8)(program.opcode_base - 1));
	if (header.failed || !program.line_range || version < 2 || version > 5)
		cursor_fail(&program.code);
	return program;
}

static void advance(struct line_program *program, u64 instructions)
{
	program->row.address += instructions * program->instruction_size;
}

static void run_extended(struct line_program *program)
{
	struct cursor operation = cursor_split(&program->code, cursor_uleb(&program->code));
	const u8 opcode = cursor_u8(&operation);

	program->row.ends_sequence = opcode == DW_LNE_end_sequence;
	if (opcode == DW_LNE_set_address)
		program->row.address = operation.left == sizeof(u64) ? cursor_u64(&operation) :
								       cursor_u32(&operation);
}

/* Returns whether it makes a row. */
static bool run_standard(struct line_program *program, u8 opcode)
{
	struct cursor *code = &program->code;

	switch (opcode) {
	case 0:
		run_extended(program);
		return program->row.ends_sequence;
	case DW_LNS_copy:
		return true;
	case DW_LNS_advance_pc:
		advance(program, cursor_uleb(code));
		break;
	case DW_LNS_advance_line:
		program->row.line += (u32)cursor_sleb(code);
		break;
	case DW_LNS_set_file:
		program->row.file = (u32)cursor_uleb(code);
		break;
	case DW_LNS_const_add_pc:
		advance(program, (u8)(LAST_OPCODE - program->opcode_base) / program->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		program->row.address += cursor_u16(code);
		break;
	default:
		for (u8 left = program->argument_counts.at[opcode - 1]; left; left--)
			cursor_uleb(code);
	}
	return false;
}

bool line_program_next(struct line_program *program)
{
	if (program->row.ends_sequence)
		program->row = first_row;
	while (program->code.left) {
		const u8 opcode = cursor_u8(&program->code);
		const u8 special = (u8)(opcode - program->opcode_base);

		if (opcode >= program->opcode_base) {
			advance(program, special / program->line_range);
			program->row.line +=
				(u32)(program->line_base + special % program->line_range);
			return true;
		}
		if (run_standard(program, opcode))
			return true;
	}
	return false;
}
