/*
 * True path: main > wide (512 KB of locals) > 40 times recurse (2 KB each) > hot.
 * The program has so many functions that its unwind table takes a while to build.
 */
#include "../case.h"

#ifndef FUNCTIONS
#define FUNCTIONS "100000"
#endif

__asm__(".text\n"
	".rept " FUNCTIONS "\n"
	".cfi_startproc\n"
	"nop\n"
	".cfi_adjust_cfa_offset 16\n"
	"nop\n"
	".cfi_adjust_cfa_offset -16\n"
	"ret\n"
	".cfi_endproc\n"
	".endr\n");

KEEP void hot(double s)
{
	BURN(s);
}
KEEP void recurse(int depth, double s)
{
	volatile char locals[2048];

	locals[0] = 1;
	if (depth > 1)
		recurse(depth - 1, s);
	else
		hot(s);
}
KEEP void wide(double s)
{
	volatile char locals[512 * 1024];

	for (size_t i = 0; i < sizeof(locals); i += 512)
		locals[i] = 1;
	recurse(40, s);
}
int main(int argc, char **argv)
{
	wide(seconds(argc, argv));
}
