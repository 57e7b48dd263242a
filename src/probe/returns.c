#include "returns.h"

#include <sprof/arch/instruction.h>
#include <sprof/symbol/functions.h>

#define LIMIT_INSTRUCTIONS 20000
#define LONGEST_INSTRUCTION 16

static void note_stub(void *context, const struct named_function *stub)
{
	struct return_finder *finder = context;
	const size_t length = strcspn(stub->name, "@");
	u64 offset;

	if (!elf_address_to_offset(elf_file_segments(finder->file), stub->address, &offset))
		return;
	vec_for_each(function, &finder->functions->list)
		if (!function->flags && strncmp(function->linkage_name, stub->name, length) == 0 &&
		    !function->linkage_name[length])
			u64_map_insert(&finder->stub_targets, offset)->value = function->offset;
}

void return_finder_init(struct return_finder *finder, struct elf_file *file,
			const struct points *functions)
{
	*finder = (struct return_finder){ file, functions, frame_index_create(file, FRAME_EH) };
	stubs_for_each(file, note_stub, finder);
}

void return_finder_deinit(struct return_finder *finder)
{
	frame_index_destroy(finder->frames);
	u64_map_deinit(&finder->stub_targets);
}

static u64 past_stub(const struct return_finder *finder, u64 target)
{
	const struct u64_map_slot *stub = u64_map_find(&finder->stub_targets, target);

	return stub ? stub->value : target;
}

/* A call that never returns may be the last instruction of its function. */
static bool runs_on(const struct return_finder *finder, u64 at,
		    const struct machine_instruction *instruction)
{
	struct frame_range range;
	u64 address;

	if (instruction->control != CONTROL_CALL)
		return instruction->control != CONTROL_JUMP && instruction->control != CONTROL_TRAP;
	return !finder->frames ||
	       !elf_offset_to_address(elf_file_segments(finder->file), at, &address) ||
	       !frame_index_find(finder->frames, address, &range) ||
	       address + instruction->length < range.end;
}

/* A direct jump stays within its segment, so file offsets can stand for addresses. */
bool returns_find(const struct return_finder *finder, u64 entry, u64_vec *offsets)
{
	const struct elf_file *file = finder->file;
	const struct arch *arch = arch_by_elf_machine(elf_file_machine(file));
	AUTO(decoder_destroy) struct decoder *decoder = arch ? decoder_create(arch) : NULL;
	CLEANUP(u64_map_deinit) struct u64_map seen = { 0 };
	AUTO_VEC u64_vec pending = { 0 };

	vec_push(&pending, entry);
	while (decoder && pending.len && seen.count < LIMIT_INSTRUCTIONS) {
		const u64 at = pending.data[--pending.len];
		struct machine_instruction instruction;
		u8 bytes[LONGEST_INSTRUCTION];
		bool jumps;

		if (u64_map_insert(&seen, at)->value++)
			continue;
		if (!elf_file_read(file, at, bytes, sizeof(bytes)))
			return false;
		instruction = decoder_decode(decoder, cursor_make(bytes, sizeof(bytes)), at);
		jumps = instruction.control == CONTROL_JUMP ||
			instruction.control == CONTROL_BRANCH;
		if (jumps && !instruction.target)
			return false;
		if (jumps)
			vec_push(&pending, past_stub(finder, instruction.target));
		if (instruction.control == CONTROL_RETURN)
			vec_push(offsets, at);
		else if (runs_on(finder, at, &instruction))
			vec_push(&pending, at + instruction.length);
	}
	return !pending.len && offsets->len;
}
