#include <sprof/arch/x86.h>

enum {
	VEX2 = 0xc5,
	VEX3 = 0xc4,
	EVEX = 0x62
};
enum {
	MODE_PLAIN,
	MODE_DISPLACED_8,
	MODE_DISPLACED_32,
	MODE_REGISTER
};
enum {
	BASE_IN_SIB = 4,
	BASE_NONE = 5
};
#define OPCODE_VZERO 0x77
#define OPCODES_0F_WITH_IMMEDIATE "\x70\x71\x72\x73\xc2\xc4\xc5\xc6"

static void skip_operands(struct cursor *code)
{
	u8 modrm = cursor_u8(code), mode = modrm >> 6, base = modrm & 7;

	if (mode != MODE_REGISTER && base == BASE_IN_SIB)
		base = cursor_u8(code) & 7;
	if (mode == MODE_DISPLACED_8)
		cursor_u8(code);
	else if (mode == MODE_DISPLACED_32 || (mode == MODE_PLAIN && base == BASE_NONE))
		cursor_u32(code);
}

struct x86_vector_instruction x86_vector_instruction(struct cursor code)
{
	size_t size = code.left;
	u8 prefix = cursor_u8(&code), first = cursor_u8(&code);
	u8 map = prefix == VEX2 ? X86_MAP_0F : first & (prefix == EVEX ? 0x07 : 0x1f);
	u8 opcode;

	if (prefix != VEX2 && prefix != VEX3 && prefix != EVEX)
		return (struct x86_vector_instruction){ 0 };
	cursor_bytes(&code, prefix == EVEX ? 2 : prefix == VEX3);
	opcode = cursor_u8(&code);
	if (map != X86_MAP_0F || opcode != OPCODE_VZERO)
		skip_operands(&code);
	if (map == X86_MAP_0F3A ||
	    (map == X86_MAP_0F && opcode && strchr(OPCODES_0F_WITH_IMMEDIATE, opcode)))
		cursor_u8(&code);
	return (struct x86_vector_instruction){ code.failed ? 0 : (u8)(size - code.left), map,
						opcode };
}
