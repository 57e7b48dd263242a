/*
 * Code that linkers and the kernel leave without symbols. A PLT stub is named by
 * the relocation of the slot that its instructions jump through, as the order and
 * size of stubs differ from one linker to the next.
 */
#include "symtab.h"

#include <sprof/base/hash.h>
#include <sprof/base/limits.h>

#define X86_ENDBR_MASK 0xfeffffffU /* endbr64 and endbr32 differ in one bit */
#define X86_ENDBR 0xfa1e0ff3U
#define X86_BND 0xf2
#define X86_PUSH 0x68
#define X86_REX_B 0x41
#define X86_MOVE_TO_R11 0xbb /* after that prefix */
#define X86_MOVE_TO_ECX 0xb9
#define X86_JUMP 0xe9
#define X86_JUMP_SIZE 5
#define X86_INDIRECT 0xff
#define X86_THROUGH_DISPLACEMENT 0x25
#define X86_THROUGH_EBX 0xa3
#define X86_SHORT_STUB 8
#define X86_LONG_STUB 16

#define ARM64_BTI_C 0xd503245fU
#define ARM64_ADRP_X16_MASK 0x9f00001fU
#define ARM64_ADRP_X16 0x90000010U
#define ARM64_LDR_X17_MASK 0xffc003ffU
#define ARM64_LDR_X17 0xf9400211U
#define ARM64_BR_X17 0xd61f0220U
#define ARM64_PAGE_SHIFT 12

struct stub {
	u64 start;
	u64 end;
	const char *target;
};

struct plt_reader {
	struct elf_file *file;
	VEC(struct stub) stubs;
	struct u64_map stub_by_slot;
	struct u64_map stub_by_index; /* lazy stubs that only push their place in .rela.plt */
	struct u64_map name_by_resolver;
	struct symbol_section dynamic;
};

static void plt_reader_deinit(struct plt_reader *reader)
{
	vec_deinit(&reader->stubs);
	u64_map_deinit(&reader->stub_by_slot);
	u64_map_deinit(&reader->stub_by_index);
	u64_map_deinit(&reader->name_by_resolver);
	symbol_section_deinit(&reader->dynamic);
}

static void add_stub(struct plt_reader *reader, struct u64_map *map, u64 key, u64 start, u64 end)
{
	u64_map_insert(map, key)->value = reader->stubs.len;
	vec_push(&reader->stubs, (struct stub){ start, end });
}

static void skip_endbr(struct cursor *code)
{
	struct cursor ahead = *code;

	if ((cursor_u32(&ahead) & X86_ENDBR_MASK) == X86_ENDBR)
		*code = ahead;
}

/* What %ebx holds in the stubs of position-independent i386 code. */
static u64 got_address(const struct elf_file *file)
{
	const struct elf_section *got = elf_file_find_section(file, ".got.plt");

	if (!got)
		got = elf_file_find_section(file, ".got");
	return got ? got->header.sh_addr : 0;
}

static void decode_x86_stub(struct plt_reader *reader, struct cursor code, u64 start)
{
	const bool wide = elf_file_machine(reader->file) == EM_X86_64;
	const u64 end = start + code.left;
	u8 opcode, mode;
	u64 slot;

	skip_endbr(&code);
	opcode = cursor_u8(&code);
	if (opcode == X86_PUSH) {
		add_stub(reader, &reader->stub_by_index,
			 cursor_u32(&code) / (wide ? 1 : sizeof(Elf32_Rel)), start, end);
		return;
	}
	/* mold puts the stub's number in a register first. */
	if (wide ? opcode == X86_REX_B && cursor_u8(&code) == X86_MOVE_TO_R11 :
		   opcode == X86_MOVE_TO_ECX) {
		cursor_u32(&code);
		opcode = cursor_u8(&code);
	}
	if (opcode == X86_BND)
		opcode = cursor_u8(&code);
	mode = cursor_u8(&code);
	slot = (u64)(s32)cursor_u32(&code);
	if (opcode != X86_INDIRECT || code.failed)
		return;
	if (mode == X86_THROUGH_DISPLACEMENT)
		add_stub(reader, &reader->stub_by_slot, wide ? end - code.left + slot : (u32)slot,
			 start, end);
	else if (mode == X86_THROUGH_EBX && !wide)
		add_stub(reader, &reader->stub_by_slot, got_address(reader->file) + slot, start,
			 end);
}

static void decode_x86(struct plt_reader *reader, struct cursor code, u64 address)
{
	/* A stub that is never bound lazily is a six-byte jump and two bytes of padding. */
	const bool is_short = code.left >= X86_SHORT_STUB && code.at[0] == X86_INDIRECT &&
			      (memcmp(code.at + X86_SHORT_STUB - 2, "\x66\x90", 2) == 0 ||
			       memcmp(code.at + X86_SHORT_STUB - 2, "\xcc\xcc", 2) == 0);
	const size_t size = is_short ? X86_SHORT_STUB : X86_LONG_STUB;

	for (; code.left >= size; address += size)
		decode_x86_stub(reader, cursor_split(&code, size), address);
}

/* The address that `adrp x16, page; ldr x17, [x16, offset]` at @address loads from. */
static u64 arm64_slot(u64 address, u32 adrp, u32 load)
{
	s32 pages = (s32)((adrp >> 5 & 0x7ffff) << 13 | (adrp >> 29 & 3) << 11) >> 11;

	return (((address >> ARM64_PAGE_SHIFT) + (u64)pages) << ARM64_PAGE_SHIFT) +
	       (load >> 10 & 0xfff) * sizeof(u64);
}

static void decode_arm64(struct plt_reader *reader, struct cursor code, u64 address)
{
	u64 start = 0, slot = 0;

	for (u32 previous = 0; code.left >= sizeof(u32); address += sizeof(u32)) {
		u32 word = cursor_u32(&code);

		if ((word & ARM64_ADRP_X16_MASK) == ARM64_ADRP_X16) {
			start = previous == ARM64_BTI_C ? address - sizeof(u32) : address;
		} else if ((word & ARM64_LDR_X17_MASK) == ARM64_LDR_X17 &&
			   (previous & ARM64_ADRP_X16_MASK) == ARM64_ADRP_X16) {
			slot = arm64_slot(address - sizeof(u32), previous, word);
		} else if (word == ARM64_BR_X17 && slot) {
			add_stub(reader, &reader->stub_by_slot, slot, start, address + sizeof(u32));
			slot = 0;
		}
		previous = word;
	}
}

static void decode_section(struct plt_reader *reader, const char *name)
{
	const struct elf_section *section = elf_file_find_section(reader->file, name);
	struct cursor code = elf_section_try_bytes(reader->file, section);
	u16 machine = elf_file_machine(reader->file);

	if (section && (machine == EM_X86_64 || machine == EM_386))
		decode_x86(reader, code, section->header.sh_addr);
	else if (section && machine == EM_AARCH64)
		decode_arm64(reader, code, section->header.sh_addr);
}

/* A relocation without a symbol is resolved by the IFUNC at its addend. */
static const char *relocation_target(const struct plt_reader *reader, u64 symbol, u64 addend)
{
	const struct u64_map_slot *resolver = u64_map_find(&reader->name_by_resolver, addend);
	GElf_Sym entry;

	if (symbol)
		return symbol_section_get(&reader->dynamic, symbol, &entry);
	return resolver ? resolver->pointer : NULL;
}

static void apply_relocations(struct plt_reader *reader, const char *name, bool indexed)
{
	struct cursor entries =
		elf_section_try_bytes(reader->file, elf_file_find_section(reader->file, name));
	const bool wide = elf_file_word_size(reader->file) == sizeof(u64);

	for (u64 index = 0; entries.left; index++) {
		u64 slot = wide ? cursor_u64(&entries) : cursor_u32(&entries);
		u64 symbol = wide ? ELF64_R_SYM(cursor_u64(&entries)) :
				    ELF32_R_SYM(cursor_u32(&entries));
		u64 addend = wide ? cursor_u64(&entries) : 0;
		const struct u64_map_slot *users[] = {
			u64_map_find(&reader->stub_by_slot, slot),
			indexed ? u64_map_find(&reader->stub_by_index, index) : NULL,
		};

		for (size_t i = 0; i < ARRAY_SIZE(users) && !entries.failed; i++)
			if (users[i])
				reader->stubs.data[users[i]->value].target =
					relocation_target(reader, symbol, addend);
	}
}

static void index_resolvers(struct plt_reader *reader, const struct symtab *table)
{
	vec_for_each(symbol, &table->symbols) {
		struct u64_map_slot *slot;

		if (symbol->type != STT_GNU_IFUNC)
			continue;
		slot = u64_map_insert(&reader->name_by_resolver, symbol->start);
		if (!slot->pointer || strspn(symbol->name, "_") < strspn(slot->pointer, "_"))
			slot->pointer = (void *)symbol->name;
	}
}

void symtab_add_plt(struct symtab *table, struct elf_file *file)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	const struct elf_section *dynamic = elf_file_find_section(file, ".dynsym");
	const bool wide = elf_file_word_size(file) == sizeof(u64);
	CLEANUP(plt_reader_deinit) struct plt_reader reader = { file };

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		decode_section(&reader, sections[i]);
	if (!reader.stubs.len || (dynamic && !symbol_section_read(&reader.dynamic, file, dynamic)))
		return;
	index_resolvers(&reader, table);
	apply_relocations(&reader, wide ? ".rela.plt" : ".rel.plt", true);
	apply_relocations(&reader, wide ? ".rela.dyn" : ".rel.dyn", false);
	vec_for_each(stub, &reader.stubs) {
		size_t length = stub->target ? strcspn(stub->target, "@") : 0;
		char *name;

		if (!length || length > LIMIT_NAME_LENGTH ||
		    table->string_bytes > LIMIT_SECTION_SIZE)
			continue;
		name = arena_alloc(&table->names, length + sizeof("@plt"));
		memcpy(mempcpy(name, stub->target, length), "@plt", sizeof("@plt"));
		table->string_bytes += length;
		symtab_add(table, name, stub->start, stub->end);
	}
}

/* Returns where the function @symbol jumps to, if that is all that it does; otherwise 0. */
static u64 jump_target(const struct elf_file *file, const struct function_symbol *symbol)
{
	u8 bytes[sizeof(u32) + X86_JUMP_SIZE] = { 0 };
	struct cursor code = cursor_make(bytes, symbol->end - symbol->start);
	u64 offset;

	if (elf_file_machine(file) != EM_X86_64 || code.left > sizeof(bytes) ||
	    !elf_address_to_offset(elf_file_segments(file), symbol->start, &offset) ||
	    !elf_file_read(file, offset, bytes, code.left))
		return 0;
	skip_endbr(&code);
	if (code.left != X86_JUMP_SIZE || cursor_u8(&code) != X86_JUMP)
		return 0;
	return symbol->end + (u64)(s32)cursor_u32(&code);
}

void symtab_add_jump_targets(struct symtab *table, const struct elf_file *file,
			     const struct frame_index *frames)
{
	AUTO_VEC VEC(struct stub) targets = { 0 };
	struct frame_range range;

	vec_for_each(symbol, &table->symbols) {
		u64 target = jump_target(file, symbol);

		if (target && !symtab_find(table, target) &&
		    frame_index_find(frames, target, &range) && range.start == target)
			vec_push(&targets, (struct stub){ range.start, range.end, symbol->name });
	}
	vec_for_each(target, &targets)
		symtab_add(table, target->target, target->start, target->end);
	symtab_finish(table, frames);
}
