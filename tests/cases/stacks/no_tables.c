/*
 * True path: main > framed > plain > aligned > leaf. The last two are assembly with no unwind
 * tables. Only framed sets the frame pointer, so a step by that would skip to main.
 */
#include "../case.h"

#define FUNCTION(name, body)                                                                     \
	".text; .globl " #name "; .type " #name ", %function; " #name ": " body "; .size " #name \
	", . - " #name "\n"

#ifdef __aarch64__
__asm__(FUNCTION(leaf, "mov x9, 0x100000; 1: subs x9, x9, 1; b.ne 1b; ret")
		FUNCTION(aligned,
			 "mov x9, sp; sub x10, sp, 64; and sp, x10, -64; stp x9, x30, [sp];"
			 "bl leaf; ldp x9, x30, [sp]; mov sp, x9; ret"));
#else
__asm__(FUNCTION(leaf, "mov $0x100000, %ecx; 1: dec %ecx; jnz 1b; ret")
		FUNCTION(aligned, "mov %rsp, %rax; sub $64, %rsp; and $-64, %rsp; mov %rax, (%rsp);"
				  "call leaf; mov (%rsp), %rsp; ret"));
#endif
void aligned(void);

KEEP void plain(volatile char *buffer)
{
	aligned();
	*buffer = 0;
}
KEEP void framed(int size)
{
	volatile char buffer[size];
	plain(buffer);
}
int main(int argc, char **argv)
{
	for (double end = now() + seconds(argc, argv); now() < end;)
		framed(argc * 16);
}
