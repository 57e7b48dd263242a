/*
 * True path: main > outer > (code made at run time) > hot. With any argv[2] that code keeps no
 * frame pointer, so that nothing above it can be known.
 */
#include "../case.h"

#include <string.h>
#include <sys/mman.h>

/* Each calls its first argument. */
#ifdef __aarch64__
/* stp x29, x30, [sp, -16]!; then mov x29, sp or mov x29, 1; blr x0; ldp x29, x30, [sp], 16; ret */
static const unsigned int code[2][5] = {
	{ 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 },
	{ 0xa9bf7bfd, 0xd280003d, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 },
};
#else
/* push %rbp; then mov %rsp, %rbp or push $1; pop %rbp; then call *%rdi; pop %rbp; ret */
static const unsigned char code[2][8] = {
	{ 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 },
	{ 0x55, 0x6a, 0x01, 0x5d, 0xff, 0xd7, 0x5d, 0xc3 },
};
#endif

static double secs;
KEEP void hot(void)
{
	BURN(secs);
}
KEEP void outer(void (*made)(void (*)(void)))
{
	made(hot);
}
int main(int argc, char **argv)
{
	char *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (page == MAP_FAILED)
		return 1;
	secs = seconds(argc, argv);
	memcpy(page, code[argc > 2], sizeof(code[0]));
	__builtin___clear_cache(page, page + sizeof(code));
	outer((void (*)(void (*)(void)))page);
}
