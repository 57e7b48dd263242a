/*
 * True path: main > moving, which is assembly that lowers the stack pointer by an argument. Its
 * instructions do not tell where the caller is, but with -DWITH_DIRECTIVES its unwind rules do.
 */
#include "../case.h"

#ifdef WITH_DIRECTIVES
#define CFI(directive) ".cfi_" directive "\n"
#else
#define CFI(directive)
#endif

void moving(long spins, long size);

/* clang-format off */
__asm__(".text\n.globl moving\n.type moving, %function\nmoving:\n"
	CFI("startproc")
#ifdef __aarch64__
	"sub sp, sp, x1\n"
	CFI("def_cfa_offset 64")
	"mov x2, x30\n"
	CFI("register x30, x2")
	"eor x30, x30, x1\n1: subs x0, x0, 1\nb.ne 1b\nadd sp, sp, x1\n"
	CFI("def_cfa_offset 0")
	"ret x2\n"
#else
	"sub %rsi, %rsp\n"
	CFI("def_cfa_offset 72")
	"1: dec %rdi\njnz 1b\nadd %rsi, %rsp\n"
	CFI("def_cfa_offset 8")
	"ret\n"
#endif
	CFI("endproc")
	".size moving, . - moving\n");
/* clang-format on */

int main(int argc, char **argv)
{
	for (double end = now() + seconds(argc, argv); now() < end;)
		moving(1000000, 64);
}
