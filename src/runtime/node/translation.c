/*
 * Maglev keeps no source positions in Node.js 24, and in 26 it can misplace an inlined call. But for
 * each call it keeps a translation: the frames that the interpreter would have there. That is a list
 * of operations, in which one may stand for a run of those at the same places in an earlier one.
 */
#include "process.h"

#include <sprof/base/limits.h>

/* After its fixed fields, the data has three for each point. The second locates its translation. */
#define DATA_FIXED_FIELDS 12
#define DATA_POINT_FIELDS 3
/* The opcodes below this begin an interpreted frame, with its bytecode offset and its function. */
#define OPCODES_OF_FRAMES 2
#define OPCODE_BEGIN 14
#define OPERAND_LIMIT 9

struct operation {
	u32 opcode;
	u64 operands[OPERAND_LIMIT];
};

/* The last opcode repeats operations. Any higher byte does too, and holds their number itself. */
static struct operation read_operation(const char *operand_counts, struct cursor *in)
{
	u32 count = (u32)strlen(operand_counts);
	struct operation operation = { cursor_u8(in) };

	if (operation.opcode >= count)
		return (struct operation){ count - 1, { operation.opcode - count } };
	for (s32 i = 0; i < operand_counts[operation.opcode] - '0'; i++)
		operation.operands[i] = cursor_uleb(in);
	return operation;
}

static s32 signed_operand(u64 operand)
{
	s32 magnitude = (s32)(operand >> 1 & INT32_MAX);

	return operand & 1 ? -magnitude : magnitude;
}

static struct cursor translation_at(const struct node_code *code, u64 start)
{
	struct cursor in = cursor_make(code->translations.data, code->translations.len);

	cursor_bytes(&in, start);
	return in;
}

bool node_translate(const struct node_process *process, const struct node_code *code, u32 point,
		    node_site_vec *sites)
{
	const char *counts = node_file_of(process)->version->translation_operands;
	u64 field = DATA_FIXED_FIELDS + (u64)point * DATA_POINT_FIELDS + 1, start, repeats = 0;
	struct operation begin, operation;
	struct cursor in, earlier;

	if (!counts || field >= code->data.len)
		return false;
	start = (u32)node_integer(code->data.data[field]);
	in = translation_at(code, start);
	begin = read_operation(counts, &in);
	earlier = translation_at(code, start - begin.operands[0]);
	read_operation(counts, &earlier);
	if ((begin.opcode & ~1U) != OPCODE_BEGIN)
		return false;
	while ((repeats || in.left) && sites->len < LIMIT_INLINE_DEPTH / 2) {
		if (!repeats) {
			operation = read_operation(counts, &in);
			if (!counts[operation.opcode + 1]) {
				repeats = operation.operands[0];
				continue;
			}
			if ((operation.opcode & ~1U) == OPCODE_BEGIN)
				break;
			read_operation(counts, &earlier);
		} else {
			operation = read_operation(counts, &earlier);
			repeats--;
			if (earlier.failed)
				return false;
		}
		if (operation.opcode < OPCODES_OF_FRAMES)
			vec_push(sites,
				 node_site_in_bytecode(
					 process,
					 node_code_literal(code,
							   signed_operand(operation.operands[1])),
					 signed_operand(operation.operands[0])));
	}
	if (in.failed || !sites->len || !sites->data[0].function ||
	    sites->data[0].function->identity.id != code->function->identity.id)
		return false;
	for (size_t i = 0; i < sites->len / 2; i++)
		SWAP(sites->data[i], sites->data[sites->len - 1 - i]);
	return true;
}
