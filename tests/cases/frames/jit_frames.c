/*
 * True path: main > big > (JIT code) > hot. argv[2] says what kind of JIT code it is:
 *
 *	shared, private	in a memfd that is mapped so, and with a frame pointer
 *	trampoline	without a frame pointer, and as CPython's -X perf writes it
 *	described	without a frame pointer, and with an unwind record in a jitdump
 *
 * argv[3] is the size of big's frame.
 */
#include "../case.h"

#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#ifdef __x86_64__
/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
static const char with_record[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
#else
/* stp x29, x30, [sp, -16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], 16; ret */
static const uint32_t with_record[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd,
					0xd65f03c0 };
#endif
/* The rest is for x86_64. sub $8, %rsp; call *%rdi; add $8, %rsp; ret */
static const char trampoline[] = "\x48\x83\xec\x08\xff\xd7\x48\x83\xc4\x08\xc3";
/* push %rbp; xor %ebp, %ebp; call *%rdi; pop %rbp; ret */
static const char described[8] = "\x55\x31\xed\xff\xd7\x5d\xc3";
static const unsigned char eh_frame[] = {
	/* A CIE: "zR" with relative addresses; the CFA is %rsp + 8, above the return address. */
	20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1, 0, 0,
	/* An FDE of the 8 bytes before the CIE. */
	28, 0, 0, 0, 28, 0, 0, 0, 0xd8, 0xff, 0xff, 0xff, 8, 0, 0, 0, 0,
	/* From byte 1 the CFA is %rsp + 16 and %rbp is saved; from byte 6, neither. */
	0x41, 0x0e, 16, 0x86, 2, 0x45, 0x0e, 8, 0xc6, 0, 0, 0, 0, 0, 0
};

typedef void jit_function(void (*)(void));
static double secs;

KEEP void hot(void)
{
	BURN(secs);
}
KEEP void big(jit_function *jit, size_t size)
{
	volatile char pad[size];

	pad[0] = 0;
	jit(hot);
	(void)pad[0];
}

static void *in_memfd(int flags)
{
	int fd = memfd_create("code", 0);

	if (write(fd, with_record, sizeof(with_record)) < 0)
		exit(1);
	return mmap(NULL, sizeof(with_record), PROT_READ | PROT_EXEC, flags, fd, 0);
}

static void *in_memory(const char *code, size_t size)
{
	return memcpy(mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		      code, size);
}

static void *announce(void *code)
{
	const uint64_t pid = getpid(), address = (uintptr_t)code;
	const uint64_t time = (uint64_t)(now() * 1e9);
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 62 /* x86_64 */, 0, pid };
	/* A record begins with its type and its size, in one word here. */
	const uint64_t unwinding[5] = { 4 | (sizeof(unwinding) + sizeof(eh_frame)) << 32, time,
					sizeof(eh_frame) };
	const char name[8] = "jitted";
	const uint64_t load[7] = { (sizeof(load) + sizeof(name) + sizeof(described)) << 32,
				   time,
				   pid | pid << 32,
				   address,
				   address,
				   sizeof(described) };
	char path[32];
	FILE *dump;

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	dump = fopen(path, "w+");
	if (!dump)
		exit(1);
	fwrite(header, sizeof(header), 1, dump);
	fwrite(unwinding, sizeof(unwinding), 1, dump);
	fwrite(eh_frame, sizeof(eh_frame), 1, dump);
	fwrite(load, sizeof(load), 1, dump);
	fwrite(name, sizeof(name), 1, dump);
	fwrite(described, sizeof(described), 1, dump);
	fflush(dump);
	if (mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		exit(1);
	fclose(dump);
	return code;
}

int main(int argc, char **argv)
{
	const char *kind = argc > 2 ? argv[2] : "shared";
	void *code;

	secs = seconds(argc, argv);
	if (strcmp(kind, "trampoline") == 0)
		code = in_memory(trampoline, sizeof(trampoline));
	else if (strcmp(kind, "described") == 0)
		code = announce(in_memory(described, sizeof(described)));
	else
		code = in_memfd(strcmp(kind, "shared") == 0 ? MAP_SHARED : MAP_PRIVATE);
	big((jit_function *)code, argc > 3 ? atoi(argv[3]) : 1);
}
