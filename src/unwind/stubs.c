#include "stubs.h"

#define X86_PLT_ENTRY_SIZE 16
#define X86_PUSH_IMMEDIATE 0x68
#define X86_PUSH_IMMEDIATE_SIZE 5
#define X86_INDIRECT_SIZE 6 /* of a push or a jump through the GOT */
#define X86_ENDBR_SIZE 4

#define ARM64_INSTRUCTION_SIZE 4ULL
#define ARM64_PLT_HEADER_SIZE 32
#define ARM64_PUSH_X16_X30 0xa9bf7bf0U
#define ARM64_MOVE_SIGRETURN_TO_X8 0xd2801168U
#define ARM64_SVC 0xd4000001U
/* The offset of x29 in struct rt_sigframe. x30, sp and pc follow it. */
#define ARM64_SIGFRAME_FP 544

/* Enough for the _start of any C library or dynamic loader. */
#define ENTRY_CODE_SIZE 128

/* A section of code, and where its rules go. */
struct stub_code {
	const struct arch *arch;
	struct cursor bytes;
	u64 address;
	span_vec *spans;
};

static void add_span(const struct stub_code *code, u64 from, u64 to, struct unwind_rule rule)
{
	if (code->spans->len && vec_last(code->spans).end == code->address + from &&
	    memcmp(&vec_last(code->spans).rule, &rule, sizeof(rule)) == 0)
		vec_last(code->spans).end = code->address + to;
	else if (from < to)
		vec_push(code->spans,
			 (struct span){ code->address + from, code->address + to, rule });
}

static void add_leaf(const struct stub_code *code, u64 from, u64 to, s32 pushed)
{
	add_span(code, from, to, rule_of_leaf(code->arch, pushed));
}

/* A lazy stub pushes its number, and the first one, which it jumps to, pushes the link map. */
static void describe_x86_entry(const struct stub_code *code, u64 at)
{
	const u8 *entry = code->bytes.at + at;
	bool is_header = !at && entry[0] == 0xff && (entry[1] == 0x35 || entry[1] == 0xb3);
	s32 before = is_header ? code->arch->word_size : 0;
	u64 pushed_at = X86_PLT_ENTRY_SIZE;

	if (is_header)
		pushed_at = X86_INDIRECT_SIZE;
	else if (entry[0] == 0xff && entry[X86_INDIRECT_SIZE] == X86_PUSH_IMMEDIATE)
		pushed_at = X86_INDIRECT_SIZE + X86_PUSH_IMMEDIATE_SIZE;
	else if (entry[0] == 0xf3 && entry[X86_ENDBR_SIZE] == X86_PUSH_IMMEDIATE)
		pushed_at = X86_ENDBR_SIZE + X86_PUSH_IMMEDIATE_SIZE;
	add_leaf(code, at, at + pushed_at, before);
	add_leaf(code, at + pushed_at, at + X86_PLT_ENTRY_SIZE, before + code->arch->word_size);
}

/* Only the header, which lazy stubs jump to, moves the stack pointer. */
static u64 describe_arm64_header(const struct stub_code *code)
{
	struct cursor bytes = code->bytes;

	for (u64 next = ARM64_INSTRUCTION_SIZE; next <= 2 * ARM64_INSTRUCTION_SIZE;
	     next += ARM64_INSTRUCTION_SIZE) {
		if (cursor_u32(&bytes) == ARM64_PUSH_X16_X30) {
			add_leaf(code, 0, next, 0);
			add_leaf(code, next, ARM64_PLT_HEADER_SIZE, 2 * code->arch->word_size);
			return ARM64_PLT_HEADER_SIZE;
		}
	}
	return 0;
}

static void describe_plt(const struct stub_code *code)
{
	u64 at = 0;

	if (code->arch->id == ARCH_ARM64)
		at = describe_arm64_header(code);
	else if (code->arch->id != ARCH_ARM)
		for (; at + X86_PLT_ENTRY_SIZE <= code->bytes.left; at += X86_PLT_ENTRY_SIZE)
			describe_x86_entry(code, at);
	add_leaf(code, at, code->bytes.left, 0);
}

static void describe_arm64_sigreturn(const struct stub_code *code)
{
	static const struct unwind_rule rule = {
		.kind = RULE_FROM_SP,
		.flags = RULE_INDIRECT | RULE_SIGNAL,
		.fp_place = PLACE_AT_SP,
		.fp_offset = ARM64_SIGFRAME_FP,
		.cfa_offset = ARM64_SIGFRAME_FP + 2 * sizeof(u64),
		.return_place = PLACE_AT_SP,
		.return_offset = ARM64_SIGFRAME_FP + 3 * sizeof(u64),
	};
	struct cursor bytes = code->bytes;
	u32 previous = 0;

	for (u64 at = 0; bytes.left; at += ARM64_INSTRUCTION_SIZE) {
		u32 instruction = cursor_u32(&bytes);

		/* It starts an instruction early, as a return address is looked up less one. */
		if (previous == ARM64_MOVE_SIGRETURN_TO_X8 && instruction == ARM64_SVC &&
		    at >= 2 * ARM64_INSTRUCTION_SIZE)
			add_span(code, at - 2 * ARM64_INSTRUCTION_SIZE,
				 at + 2 * ARM64_INSTRUCTION_SIZE, rule);
		previous = instruction;
	}
}

static bool load_code(struct elf_file *file, const char *name, struct stub_code *code)
{
	const struct elf_section *section = elf_file_find_section(file, name);
	AUTO(error_destroy) struct error *error = NULL;

	if (!section)
		return false;
	code->address = section->header.sh_addr;
	error = elf_section_bytes(file, section, &code->bytes);
	return !error;
}

static int compare_spans(const void *a, const void *b)
{
	return COMPARE(((const struct span *)a)->start, ((const struct span *)b)->start);
}

void stubs_describe(struct elf_file *file, const struct arch *arch, bool is_vdso, span_vec *spans)
{
	static const char *const tables[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	static const char *const functions[] = { ".init", ".fini" };
	struct stub_code code = { .arch = arch, .spans = spans };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		if (load_code(file, tables[i], &code))
			describe_plt(&code);
	/* Their first instruction takes the fault that brings their page in. */
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (load_code(file, functions[i], &code))
			add_leaf(&code, 0, 1, 0);
	if (is_vdso && arch->id == ARCH_ARM64 && load_code(file, ".text", &code))
		describe_arm64_sigreturn(&code);
	vec_sort(spans, compare_spans);
}

struct span stubs_entry_point(const struct elf_file *file)
{
	const struct elf_section *text = elf_file_find_section(file, ".text");
	u64 entry = elf_file_entry(file);
	GElf_Phdr header;

	/* Older linkers give a library the start of its code as an entry point. */
	if (!entry || (text && text->header.sh_addr == entry &&
		       elf_file_program_header(file, PT_DYNAMIC, &header) &&
		       !elf_file_program_header(file, PT_INTERP, &header)))
		return (struct span){ 0 };
	return (struct span){ entry, entry + ENTRY_CODE_SIZE, { .kind = RULE_OUTERMOST } };
}
