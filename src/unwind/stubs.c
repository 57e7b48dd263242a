#include "stubs.h"

#define X86_PLT_ENTRY_SIZE 16
#define X86_PUSH_IMMEDIATE 0x68
#define X86_PUSH_IMMEDIATE_SIZE 5
#define X86_INDIRECT_SIZE 6 /* of a push or a jump through the GOT */
#define X86_ENDBR_SIZE 4

#define ARM64_INSTRUCTION_SIZE 4ULL
#define ARM64_PLT_HEADER_SIZE 32
#define ARM64_PUSH_X16_X30 0xa9bf7bf0U

/* Enough for the _start of any C library or dynamic loader. */
#define ENTRY_CODE_SIZE 128

/* A section of code, and where its rules go. */
struct stub_code {
	const struct arch *arch;
	struct cursor bytes;
	u64 address;
	span_vec *spans;
};

static void add_leaf(const struct stub_code *code, u64 from, u64 to, s32 pushed)
{
	spans_add(code->spans, code->address + from, code->address + to,
		  rule_of_leaf(code->arch, pushed));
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

/* The code that a handler returns to, and where the kernel has saved the registers by then. */
static const struct signal_return {
	enum arch_id arch;
	const char *code;
	size_t size;
	s16 fp, sp, pc;
	bool pops; /* its first instruction, of one byte, pops a word */
} signal_returns[] = {
	/* mov $15, %rax; syscall. The stack pointer is at a ucontext_t. */
	{ ARCH_X86_64, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9, 120, 160, 168 },
	/* The same with %eax. */
	{ ARCH_X86_64, "\xb8\x0f\0\0\0\x0f\x05", 7, 120, 160, 168 },
	/* pop %eax; mov $119, %eax; int $0x80. The signal's number precedes a struct sigcontext. */
	{ ARCH_I386, "\x58\xb8\x77\0\0\0\xcd\x80", 8, 28, 32, 60, true },
	/* mov $173, %eax; int $0x80. Three arguments and a siginfo_t precede a ucontext_t. */
	{ ARCH_I386, "\xb8\xad\0\0\0\xcd\x80", 7, 184, 188, 216 },
	/* mov x8, 139; svc 0. The stack pointer is at a struct rt_sigframe. */
	{ ARCH_ARM64, "\x68\x11\x80\xd2\x01\0\0\xd4", 8, 544, 560, 568 },
};

static struct unwind_rule rule_of_signal(const struct signal_return *kind, s16 popped)
{
	return (struct unwind_rule){
		.kind = RULE_FROM_SP,
		.flags = RULE_INDIRECT | RULE_SIGNAL,
		.fp_place = PLACE_AT_SP,
		.fp_offset = (s16)(kind->fp - popped),
		.cfa_offset = kind->sp - popped,
		.return_place = PLACE_AT_SP,
		.return_offset = kind->pc - popped,
	};
}

struct unwind_rule stubs_x86_64_signal_rule(void)
{
	return rule_of_signal(&signal_returns[0], 0);
}

static void describe_signal_return(const struct stub_code *code, const struct signal_return *kind)
{
	const u8 *end = code->bytes.at + code->bytes.left;

	for (const u8 *at = code->bytes.at;
	     (at = memmem(at, (size_t)(end - at), kind->code, kind->size)); at += kind->size) {
		u64 start = code->address + (u64)(at - code->bytes.at);

		/* It starts early, as a return address is looked up less one. */
		spans_add(code->spans, start - 1, start + 1, rule_of_signal(kind, 0));
		/* In a vDSO it ends late, for the pc during the call. See arch/edge.h for the rest. */
		spans_add(code->spans, start + 1, start + kind->size + (kind->arch != ARCH_X86_64),
			  rule_of_signal(kind, (s16)(kind->pops ? code->arch->word_size : 0)));
	}
}

static int compare_spans(const void *a, const void *b)
{
	return COMPARE(((const struct span *)a)->start, ((const struct span *)b)->start);
}

void stubs_add_signal_returns(const struct arch *arch, struct cursor bytes, u64 address,
			      span_vec *spans)
{
	for (size_t i = 0; i < ARRAY_SIZE(signal_returns); i++)
		if (signal_returns[i].arch == arch->id && bytes.left)
			describe_signal_return(&(struct stub_code){ arch, bytes, address, spans },
					       &signal_returns[i]);
	vec_sort(spans, compare_spans);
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
	if (is_vdso && arch->id != ARCH_X86_64 && load_code(file, ".text", &code))
		stubs_add_signal_returns(arch, code.bytes, code.address, spans);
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
