/*
 * Where a function ends whose symbol has no size. In a stripped file the next symbol may be far
 * away, with many hidden functions before it, so only the instructions can tell.
 */
#include "symtab.h"

#include <sprof/arch/instruction.h>

/* The code that is decoded for one symbol, and for all those of a file. */
#define LIMIT_FUNCTION_BYTES (64 * KIB)
#define LIMIT_FILE_BYTES MIB

/*
 * The function goes on until it can neither run on nor branch to further code. A plain jump
 * forward may be a tail call to a neighbour, so it does not extend the function.
 */
static u64 trace_end(struct decoder *decoder, struct cursor code, u64 address)
{
	const u64 limit = address + code.left;

	for (u64 furthest = address; code.left && address <= furthest;) {
		const struct machine_instruction instruction =
			decoder_decode(decoder, code, address);
		const u8 control = instruction.control;

		cursor_bytes(&code, instruction.length);
		address += instruction.length;
		if (control == CONTROL_BRANCH && instruction.target < limit)
			furthest = MAX(furthest, instruction.target);
		if (control != CONTROL_JUMP && control != CONTROL_RETURN && control != CONTROL_TRAP)
			furthest = MAX(furthest, address);
	}
	return MIN(address, limit);
}

void symtab_trace_ends(struct symtab *table, const struct elf_file *file)
{
	AUTO(decoder_destroy) struct decoder *decoder = NULL;
	const struct arch *arch = arch_by_elf_machine(elf_file_machine(file));
	AUTO_VEC byte_vec code = { 0 };
	u64 budget = LIMIT_FILE_BYTES;

	vec_for_each(symbol, &table->symbols) {
		const u64 size =
			MIN(symbol->end - symbol->start, MIN(budget, LIMIT_FUNCTION_BYTES));
		u64 offset;

		if (symbol->sized || symbol->is_bounded)
			continue;
		if (!decoder && arch)
			decoder = decoder_create(arch);
		vec_resize(&code, size, 0);
		/* Where the code cannot be read, the symbol names its first instruction alone. */
		symbol->end = symbol->start + 1;
		if (!decoder || !size ||
		    !elf_address_to_offset(elf_file_segments(file), symbol->start, &offset) ||
		    !elf_file_read(file, offset, code.data, size))
			continue;
		symbol->end = trace_end(decoder, cursor_make(code.data, size), symbol->start);
		budget -= symbol->end - symbol->start;
	}
}
