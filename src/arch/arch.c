#include <sprof/arch/arch.h>

#include <elf.h>
#include <string.h>

#define REGISTER_RANGE(first, last) ((2ULL << (last)) - (1ULL << (first)))

/* DWARF order: ax cx dx bx sp bp si di ip. */
static const struct arch arch_i386 = {
	.id = ARCH_I386,
	.name = "i686",
	.elf_machine = EM_386,
	.word_size = 4,
	.sp = 4,
	.fp = 5,
	.pc = 8,
	.link = 8,
	.register_count = 9,
	.perf_register = { 0, 2, 3, 1, 7, 6, 4, 5, 8 },
	.callee_saved = REGISTER_RANGE(3, 3) | REGISTER_RANGE(5, 7),
};

/* DWARF order: ax dx cx bx si di bp sp r8-r15 ip. */
static const struct arch arch_x86_64 = {
	.id = ARCH_X86_64,
	.name = "x86_64",
	.elf_machine = EM_X86_64,
	.word_size = 8,
	.sp = 7,
	.fp = 6,
	.pc = 16,
	.link = 16,
	.register_count = 17,
	.perf_register = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 },
	.callee_saved = REGISTER_RANGE(3, 3) | REGISTER_RANGE(6, 6) | REGISTER_RANGE(12, 15),
	.compat = &arch_i386,
};

static const struct arch arch_arm = {
	.id = ARCH_ARM,
	.name = "armv7l",
	.elf_machine = EM_ARM,
	.word_size = 4,
	.sp = 13,
	.fp = 11,
	.pc = 15,
	.link = 14,
	.register_count = 16,
	.perf_register = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 },
	.callee_saved = REGISTER_RANGE(4, 11),
};

static const struct arch arch_arm64 = {
	.id = ARCH_ARM64,
	.name = "aarch64",
	.elf_machine = EM_AARCH64,
	.word_size = 8,
	.sp = 31,
	.fp = 29,
	.pc = 32,
	.link = 30,
	.register_count = 33,
	.perf_register = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
			   17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 },
	.callee_saved = REGISTER_RANGE(19, 29),
	.signs_addresses = true,
	.compat = &arch_arm,
};

const struct arch *arch_by_name(const char *name)
{
	static const struct {
		const char *prefix;
		const struct arch *arch;
	} names[] = {
		{ "x86_64", &arch_x86_64 }, { "amd64", &arch_x86_64 }, { "aarch64", &arch_arm64 },
		{ "arm64", &arch_arm64 },   { "arm", &arch_arm },      { "i386", &arch_i386 },
		{ "i486", &arch_i386 },	    { "i586", &arch_i386 },    { "i686", &arch_i386 },
	};

	for (size_t i = 0; name && i < ARRAY_SIZE(names); i++)
		if (strncmp(name, names[i].prefix, strlen(names[i].prefix)) == 0)
			return names[i].arch;
	return NULL;
}

const struct arch *arch_by_elf_machine(u16 machine)
{
	static const struct arch *const all[] = { &arch_x86_64, &arch_i386, &arch_arm64,
						  &arch_arm };

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (all[i]->elf_machine == machine)
			return all[i];
	return NULL;
}

const struct arch *arch_host(void)
{
#if defined(__x86_64__)
	return &arch_x86_64;
#elif defined(__aarch64__)
	return &arch_arm64;
#else
#error "sprof runs on x86_64 and arm64"
#endif
}

u64 arch_host_code_address_mask(void)
{
#if defined(__aarch64__)
	/* Bit 55 would make it an address of the kernel, and the top byte is never part of one. */
	register u64 link __asm__("x30") = (1ULL << 55) - 1;

	/* XPACLRI clears the bits of a signature, and does nothing on a CPU that makes none. */
	__asm__("hint #7" : "+r"(link));
	return link;
#else
	return UINT64_MAX;
#endif
}

u64 arch_sample_registers(const struct arch *arch)
{
	u64 mask = 0;

	for (unsigned int i = 0; i < arch->register_count; i++)
		mask |= 1ULL << arch->perf_register[i];
	return mask;
}
