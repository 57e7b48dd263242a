#include "cfi.h"

#include <dwarf.h>

#define PRIMARY_OPCODE_MASK 0xc0
#define POINTER_FORMAT_MASK 0x0f
#define LENGTH_ESCAPE_64 UINT32_MAX

/* Instructions of arm64's DWARF supplement that older versions of dwarf.h lack. */
#define CFA_AARCH64_SET_RA_STATE 0x2b
#define CFA_AARCH64_NEGATE_RA_STATE_WITH_PC 0x2c

/* The framing that CIEs and FDEs share. */
struct entry {
	struct cursor body;
	u64 id;
	u64 id_position;
	bool is_64_bit;
};

static struct cursor section_at(const struct cfi_section *section, u64 position)
{
	struct cursor cursor = cursor_make(section->data, section->size);

	cursor_bytes(&cursor, position);
	return cursor;
}

static struct entry read_entry(const struct cfi_section *section, u64 position)
{
	struct cursor cursor = section_at(section, position);
	u64 length = cursor_u32(&cursor);
	struct entry entry = { .is_64_bit = length == LENGTH_ESCAPE_64 };

	if (entry.is_64_bit)
		length = cursor_u64(&cursor);
	entry.id_position = section->size - cursor.left;
	entry.body = cursor_split(&cursor, length);
	entry.id = entry.is_64_bit ? cursor_u64(&entry.body) : cursor_u32(&entry.body);
	return entry;
}

static void skip_pointer(const struct cfi_reader *reader, struct cursor *cursor, u8 encoding)
{
	switch (encoding & POINTER_FORMAT_MASK & ~DW_EH_PE_signed) {
	case DW_EH_PE_absptr:
		cursor_bytes(cursor, reader->section->arch->word_size);
		break;
	case DW_EH_PE_uleb128:
		cursor_uleb(cursor);
		break;
	case DW_EH_PE_udata2:
		cursor_u16(cursor);
		break;
	case DW_EH_PE_udata4:
		cursor_u32(cursor);
		break;
	case DW_EH_PE_udata8:
		cursor_u64(cursor);
		break;
	default:
		cursor_fail(cursor);
	}
}

static s32 narrow(struct cursor *program, s64 value)
{
	if (value < INT32_MIN || value > INT32_MAX)
		cursor_fail(program);
	return (s32)value;
}

static s32 read_unsigned(struct cursor *program)
{
	return narrow(program, (s64)cursor_uleb(program));
}

static s32 read_factored(struct cfi_reader *reader, bool is_signed)
{
	struct cursor *program = &reader->program;
	s64 factor = is_signed ? narrow(program, cursor_sleb(program)) : read_unsigned(program);

	return narrow(program, factor * reader->data_alignment);
}

/* Skips an expression, and returns its position. */
static s32 read_expression(struct cfi_reader *reader)
{
	s32 position = narrow(&reader->program, reader->program.at - reader->section->data);

	cursor_bytes(&reader->program, cursor_uleb(&reader->program));
	return position;
}

/* Rules for vector and floating-point registers are of no use here. */
static void set_register(struct cfi_reader *reader, u64 number, enum cfi_kind kind, s32 value)
{
	if (number >= ARCH_REGISTERS)
		return;
	reader->state.registers[number] = (struct cfi_register){ kind, value };
	reader->saved |= (u64)(kind == CFI_AT_OFFSET) << number;
}

static void restore_register(struct cfi_reader *reader, u64 number)
{
	if (number < ARCH_REGISTERS)
		reader->state.registers[number] = reader->initial.registers[number];
}

/* Runs @opcode if it is one whose first operand is the register that it describes. */
static void run_register_instruction(struct cfi_reader *reader, u8 opcode)
{
	u64 number = cursor_uleb(&reader->program);

	switch (opcode) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		set_register(reader, number, CFI_AT_OFFSET,
			     read_factored(reader, opcode == DW_CFA_offset_extended_sf));
		break;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		set_register(reader, number, CFI_IS_OFFSET,
			     read_factored(reader, opcode == DW_CFA_val_offset_sf));
		break;
	case DW_CFA_restore_extended:
		restore_register(reader, number);
		break;
	case DW_CFA_undefined:
		set_register(reader, number, CFI_UNDEFINED, 0);
		break;
	case DW_CFA_same_value:
		set_register(reader, number, CFI_SAME_VALUE, 0);
		break;
	case DW_CFA_register:
		set_register(reader, number, CFI_REGISTER, read_unsigned(&reader->program));
		break;
	case DW_CFA_expression:
		set_register(reader, number, CFI_AT_EXPRESSION, read_expression(reader));
		break;
	case DW_CFA_val_expression:
		set_register(reader, number, CFI_IS_EXPRESSION, read_expression(reader));
		break;
	default:
		cursor_fail(&reader->program);
	}
}

static void run_extended_instruction(struct cfi_reader *reader, u8 opcode)
{
	struct cursor *program = &reader->program;
	struct cfi_state *state = &reader->state;

	switch (opcode) {
	case DW_CFA_nop:
	/* These three say whether the return address is signed. It is stripped in any case. */
	case DW_CFA_AARCH64_negate_ra_state:
	case CFA_AARCH64_NEGATE_RA_STATE_WITH_PC:
		break;
	case CFA_AARCH64_SET_RA_STATE:
		cursor_uleb(program);
		cursor_sleb(program);
		break;
	case DW_CFA_GNU_args_size:
		cursor_uleb(program);
		break;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_register:
		state->cfa = (struct cfi_register){ CFI_REGISTER, read_unsigned(program) };
		if (opcode == DW_CFA_def_cfa)
			state->cfa_offset = read_unsigned(program);
		else if (opcode == DW_CFA_def_cfa_sf)
			state->cfa_offset = read_factored(reader, true);
		break;
	case DW_CFA_def_cfa_offset:
		state->cfa_offset = read_unsigned(program);
		break;
	case DW_CFA_def_cfa_offset_sf:
		state->cfa_offset = read_factored(reader, true);
		break;
	case DW_CFA_def_cfa_expression:
		state->cfa = (struct cfi_register){ CFI_IS_EXPRESSION, read_expression(reader) };
		break;
	case DW_CFA_remember_state:
		if (reader->remembered_count < CFI_REMEMBERED_STATES)
			reader->remembered[reader->remembered_count++] = *state;
		else
			cursor_fail(program);
		break;
	case DW_CFA_restore_state:
		if (reader->remembered_count)
			*state = reader->remembered[--reader->remembered_count];
		else
			cursor_fail(program);
		break;
	default:
		run_register_instruction(reader, opcode);
	}
}

/* Runs one instruction. Returns how far it advances, in units of the code alignment. */
static u32 run_instruction(struct cfi_reader *reader)
{
	u8 opcode = cursor_u8(&reader->program);
	u8 operand = opcode & (u8)~PRIMARY_OPCODE_MASK;

	switch (opcode & PRIMARY_OPCODE_MASK ? opcode & PRIMARY_OPCODE_MASK : opcode) {
	case DW_CFA_advance_loc:
		return operand;
	case DW_CFA_advance_loc1:
		return cursor_u8(&reader->program);
	case DW_CFA_advance_loc2:
		return cursor_u16(&reader->program);
	case DW_CFA_advance_loc4:
		return cursor_u32(&reader->program);
	case DW_CFA_offset:
		set_register(reader, operand, CFI_AT_OFFSET, read_factored(reader, false));
		return 0;
	case DW_CFA_restore:
		restore_register(reader, operand);
		return 0;
	default:
		run_extended_instruction(reader, opcode);
		return 0;
	}
}

static bool read_augmentation(struct cfi_reader *reader, const char *letters, struct cursor *cie)
{
	struct cursor data;

	reader->pointer_encoding = DW_EH_PE_absptr;
	reader->is_signal_frame = strchr(letters, 'S');
	reader->has_augmentation_data = *letters == 'z';
	if (!reader->has_augmentation_data)
		return !*letters || strcmp(letters, "S") == 0;
	data = cursor_split(cie, cursor_uleb(cie));
	for (; *letters; letters++) {
		if (*letters == 'R')
			reader->pointer_encoding = cursor_u8(&data);
		else if (*letters == 'P')
			skip_pointer(reader, &data, cursor_u8(&data));
		else if (*letters == 'L')
			cursor_u8(&data);
	}
	return !data.failed;
}

static bool load_cie(struct cfi_reader *reader, u64 position)
{
	struct cursor cie = read_entry(reader->section, position).body;
	u8 version = cursor_u8(&cie);
	const char *augmentation = cursor_string(&cie);

	reader->cie_position = UINT64_MAX;
	if (version >= 4)
		cursor_u16(&cie); /* the sizes of an address and of a segment selector */
	reader->code_alignment = (u32)read_unsigned(&cie);
	reader->data_alignment = narrow(&cie, cursor_sleb(&cie));
	reader->return_register = version == 1 ? cursor_u8(&cie) : (u32)read_unsigned(&cie);
	if (!read_augmentation(reader, augmentation, &cie) ||
	    reader->return_register >= ARCH_REGISTERS)
		return false;

	reader->program = cie;
	reader->state = reader->initial = (struct cfi_state){ 0 };
	reader->remembered_count = 0;
	while (reader->program.left)
		run_instruction(reader);
	if (reader->program.failed)
		return false;
	reader->initial = reader->state;
	reader->cie_position = position;
	return true;
}

void cfi_reader_init(struct cfi_reader *reader, const struct cfi_section *section)
{
	reader->section = section;
	reader->cie_position = UINT64_MAX;
}

bool cfi_reader_open(struct cfi_reader *reader, u64 position, u64 start, u64 end)
{
	struct entry fde = read_entry(reader->section, position);
	u64 cie = reader->section->is_eh_frame ? fde.id_position - fde.id : fde.id;

	if (fde.body.failed || cie >= reader->section->size)
		return false;
	if (cie != reader->cie_position && !load_cie(reader, cie))
		return false;
	skip_pointer(reader, &fde.body, reader->pointer_encoding);
	skip_pointer(reader, &fde.body, reader->pointer_encoding);
	if (reader->has_augmentation_data)
		cursor_bytes(&fde.body, cursor_uleb(&fde.body));
	reader->program = fde.body;
	reader->state = reader->initial;
	reader->remembered_count = 0;
	reader->saved = 0;
	reader->fde_position = position;
	reader->fde_start = reader->start = reader->end = start;
	reader->fde_end = end;
	return !fde.body.failed;
}

bool cfi_reader_next(struct cfi_reader *reader)
{
	u64 advance = 0, left;

	if (reader->end >= reader->fde_end)
		return false;
	reader->start = reader->end;
	left = reader->fde_end - reader->start;
	while (!advance && reader->program.left)
		advance = run_instruction(reader) * reader->code_alignment;
	reader->end = reader->start + (advance && advance < left ? advance : left);
	return !reader->program.failed;
}

struct cursor cfi_expression(const struct cfi_section *section, s32 position)
{
	struct cursor cursor = section_at(section, (u64)position);

	return cursor_split(&cursor, cursor_uleb(&cursor));
}
