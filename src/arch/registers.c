#include <sprof/arch/registers.h>

/* A 64-bit kernel refuses DS, ES, FS and GS. */
#define X86_64_REGISTERS 0xff0fffULL
#define I386_REGISTERS 0xffffULL

static const char *const x86_names[] = {
	"AX", "BX", "CX", "DX", "SI", "DI", "BP",  "SP",  "IP",	 "FLAGS", "CS",	 "SS",
	"DS", "ES", "FS", "GS", "R8", "R9", "R10", "R11", "R12", "R13",	  "R14", "R15",
};

static const char *const arm64_names[] = {
	"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",	 "x7",	"x8",  "x9",  "x10",
	"x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
	"x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "lr",  "sp",  "pc",
};

static const char *const arm_names[] = {
	"r0", "r1", "r2",  "r3", "r4", "r5", "r6", "r7",
	"r8", "r9", "r10", "fp", "ip", "sp", "lr", "pc",
};

const char *arch_register_name(const struct arch *arch, u32 number)
{
	if (arch->id == ARCH_ARM64)
		return number < ARRAY_SIZE(arm64_names) ? arm64_names[number] : NULL;
	if (arch->id == ARCH_ARM)
		return number < ARRAY_SIZE(arm_names) ? arm_names[number] : NULL;
	return number < ARRAY_SIZE(x86_names) ? x86_names[number] : NULL;
}

u64 arch_general_registers(const struct arch *arch)
{
	if (arch->id == ARCH_ARM64)
		return (1ULL << ARRAY_SIZE(arm64_names)) - 1;
	if (arch->id == ARCH_ARM)
		return (1ULL << ARRAY_SIZE(arm_names)) - 1;
	return arch->id == ARCH_X86_64 ? X86_64_REGISTERS : I386_REGISTERS;
}
