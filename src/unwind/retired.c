#include "retired.h"

#include <sprof/object/elf.h>

#include <capstone.h>

#define SLOT_COUNT (1U << 14)
#define LONGEST_INSTRUCTION 15

struct retired_instruction {
	const struct object *object;
	u64 offset;
	u8 advance; /* to the next instruction; 0 for a branch, or if it is unknown */
	bool is_call;
	bool is_return;
};

void retired_cache_deinit(struct retired_cache *cache)
{
	free(TAKE(cache->slots));
}

/* What Capstone does not know is a vector instruction, which leaves the frame alone. */
static void decode(const u8 *code, struct retired_instruction *instruction)
{
	cs_insn *decoded;
	csh handle;

	if (cs_open(CS_ARCH_X86, CS_MODE_64, &handle) != CS_ERR_OK)
		return;
	cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
	if (cs_disasm(handle, code, LONGEST_INSTRUCTION, 0, 1, &decoded)) {
		instruction->is_call = cs_insn_group(handle, decoded, CS_GRP_CALL);
		instruction->is_return = cs_insn_group(handle, decoded, CS_GRP_RET);
		if (!instruction->is_call && !cs_insn_group(handle, decoded, CS_GRP_JUMP) &&
		    !cs_insn_group(handle, decoded, CS_GRP_BRANCH_RELATIVE))
			instruction->advance = (u8)decoded->size;
		cs_free(decoded, 1);
	}
	cs_close(&handle);
}

/* Returns NULL if the code cannot be read, as that of a JIT cannot. */
static const struct retired_instruction *find_instruction(struct retired_cache *cache,
							  struct object *object, u64 offset)
{
	AUTO(elf_file_close) struct elf_file *file = NULL;
	AUTO(error_destroy) struct error *error = NULL;
	struct retired_instruction *slot;
	u8 code[LONGEST_INSTRUCTION];

	if (!cache->slots)
		cache->slots = NEW_ARRAY(struct retired_instruction, SLOT_COUNT);
	slot = &cache->slots[hash_combine((uintptr_t)object, offset) % SLOT_COUNT];
	if (slot->object == object && slot->offset == offset)
		return slot;
	error = elf_file_open(object, &file);
	if (error || !elf_file_read(file, offset, code, sizeof(code)))
		return NULL;
	*slot = (struct retired_instruction){ object, offset };
	decode(code, slot);
	return slot;
}

bool retired_reconcile(struct retired_cache *cache, struct walk *walk)
{
	u64 *pc = &walk->registers.value[walk->arch->pc];
	const struct mapping *mapping = walk_find_mapping(walk, *pc);
	const struct retired_instruction *instruction =
		find_instruction(cache, mapping->object, mapping_offset(mapping, *pc));

	if (!instruction)
		return true;
	/* A call is undone, and anything else is stepped over. */
	if (instruction->is_call)
		walk->registers.value[walk->arch->sp] += walk->arch->word_size;
	*pc += instruction->advance;
	return !instruction->is_return;
}
