/*
 * True path: main > outer > inner. outer keeps its frame address in a scratch register across a
 * call of a helper that leaves it alone, as OpenSSL's AES-GCM does.
 */
#include "../case.h"

#define FUNCTION(name, body)                                                                   \
	".text; .globl " #name "; .type " #name ", %function; " #name ": .cfi_startproc;" body \
	"; .cfi_endproc; .size " #name ", . - " #name "\n"

#ifdef __aarch64__
__asm__(FUNCTION(inner, "mov x9, 0x100000; 1: subs x9, x9, 1; b.ne 1b; ret")
		FUNCTION(outer,
			 "mov x11, sp; .cfi_def_cfa_register x11; sub x9, sp, 64; and sp, x9, -64;"
			 "str x30, [x11, -8]; .cfi_offset x30, -8; bl inner; ldr x30, [x11, -8];"
			 ".cfi_restore x30; mov sp, x11; .cfi_def_cfa_register sp; ret"));
#else
__asm__(FUNCTION(inner, "mov $0x100000, %ecx; 1: dec %ecx; jnz 1b; ret") FUNCTION(
	outer, "mov %rsp, %rax; .cfi_def_cfa_register %rax; sub $64, %rsp; and $-64, %rsp;"
	       "call inner; mov %rax, %rsp; .cfi_def_cfa_register %rsp; ret"));
#endif
void outer(void);

int main(int argc, char **argv)
{
	for (double end = now() + seconds(argc, argv); now() < end;)
		outer();
}
