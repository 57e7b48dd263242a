#include "retired.h"

#include <sprof/arch/instruction.h>
#include <sprof/object/elf.h>

#define SLOT_COUNT (1U << 14)
#define LONGEST_INSTRUCTION 15

struct retired_instruction {
	u64 serial; /* of the object, which may be freed and its address reused */
	u64 offset;
	u8 advance; /* to the next instruction; 0 for a branch, or if it is unknown */
	bool is_call;
	bool is_return;
};

void retired_cache_deinit(struct retired_cache *cache)
{
	free(TAKE(cache->slots));
	decoder_destroy(TAKE(cache->decoder));
}

static void decode(struct decoder *decoder, struct cursor code, struct retired_instruction *retired)
{
	struct machine_instruction instruction = decoder_decode(decoder, code, 0);

	retired->is_call = instruction.control == CONTROL_CALL;
	retired->is_return = instruction.control == CONTROL_RETURN;
	if (instruction.control <= CONTROL_SYSCALL || retired->is_return)
		retired->advance = instruction.length;
}

/* Returns NULL if the code cannot be read, as that of a JIT cannot. */
static const struct retired_instruction *find_instruction(struct retired_cache *cache,
							  struct object *object, u64 offset)
{
	AUTO(elf_file_close) struct elf_file *file = NULL;
	AUTO(error_destroy) struct error *error = NULL;
	struct retired_instruction *slot;
	u8 code[LONGEST_INSTRUCTION];

	if (!cache->slots) {
		cache->slots = NEW_ARRAY(struct retired_instruction, SLOT_COUNT);
		cache->decoder = decoder_create(arch_by_elf_machine(EM_X86_64));
	}
	slot = &cache->slots[hash_combine(object->serial << 32, offset) % SLOT_COUNT];
	if (slot->serial == object->serial && slot->offset == offset)
		return slot;
	error = elf_file_open(object, &file);
	if (error || !cache->decoder || !elf_file_read(file, offset, code, sizeof(code)))
		return NULL;
	*slot = (struct retired_instruction){ object->serial, offset };
	decode(cache->decoder, cursor_make(code, sizeof(code)), slot);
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
