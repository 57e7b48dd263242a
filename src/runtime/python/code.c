#include "code.h"

#define LAST_CHARACTER 0x10ffffU
/* Python holds each byte of a path that is not UTF-8 as one of these. */
#define ESCAPED_BYTES 0xdc80U

static void put_character(byte_vec *to, u32 character)
{
	static const u8 leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	u32 tail = (u32)(character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	if (character - ESCAPED_BYTES < 0x80)
		tail = 0;
	bytes_put_u8(to, (u8)(leads[tail] | character >> 6 * tail));
	while (tail--)
		bytes_put_u8(to, 0x80 | (character >> 6 * tail & 0x3f));
}

bool python_decode_text(struct cursor text, u32 width, byte_vec *to)
{
	if (width != sizeof(u8) && width != sizeof(u16) && width != sizeof(u32))
		return false;
	while (text.left) {
		u32 character = 0;

		cursor_copy(&text, &character, width);
		if (!character || character > LAST_CHARACTER)
			return false;
		put_character(to, character);
	}
	bytes_put_u8(to, 0);
	return !text.failed;
}

#define NO_LINE_IN_3_10 128

/* Pairs of a length in bytes and a signed change of line. */
static u32 find_line_in_3_10(struct cursor table, u32 line, u32 instruction)
{
	for (u64 end = 0; table.left >= 2;) {
		u32 change;

		end += cursor_u8(&table);
		change = cursor_u8(&table);
		if (change != NO_LINE_IN_3_10)
			line += change < NO_LINE_IN_3_10 ? change : change - 256;
		if (instruction * sizeof(u16) < end)
			return change == NO_LINE_IN_3_10 ? 0 : line;
	}
	return 0;
}

/* An entry's first byte has its highest bit set, then its form, then its length less one. */
#define ENTRY_START 0x80
enum entry_form {
	FORM_ONE_LINE = 10, /* to 12: the line changes by the difference from this; below, by 0 */
	FORM_NO_COLUMNS = 13,
	FORM_LONG = 14,
	FORM_NO_LINE = 15,
};

/* Six bits to a byte, the lowest first, and the sign in the lowest of all. */
static u32 take_signed(struct cursor *table)
{
	u32 value = 0;
	u8 byte = 0x40;

	for (u32 shift = 0; (byte & 0x40) && shift < 32; shift += 6) {
		byte = cursor_u8(table);
		value |= (byte & 0x3fU) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

u32 python_find_line(u32 minor, struct cursor table, u32 first_line, u32 instruction)
{
	u32 line = first_line;

	if (minor == 10)
		return find_line_in_3_10(table, first_line, instruction);
	for (u64 end = 0; table.left;) {
		u8 first = cursor_u8(&table);
		u32 form = first >> 3 & 0xf;

		if (!(first & ENTRY_START))
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += take_signed(&table);
		else if (form >= FORM_ONE_LINE && form != FORM_NO_LINE)
			line += form - FORM_ONE_LINE;
		end += (first & 7U) + 1;
		if (instruction < end)
			return form == FORM_NO_LINE || table.failed ? 0 : line;
	}
	return 0;
}
