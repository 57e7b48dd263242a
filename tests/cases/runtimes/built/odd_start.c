/* Preloaded, it gives the main thread a frame with a rule that the walk in BPF leaves to a copy. */
#define _GNU_SOURCE
#include <dlfcn.h>

#ifdef __x86_64__
#define FRAME_POINTER "6"
#else
#define FRAME_POINTER "29"
#endif

typedef int start_function(void *, int, char **, void *, void *, void *, void *);

start_function odd_start __asm__("__libc_start_main");

int odd_start(void *entry, int argc, char **argv, void *init, void *fini, void *at_exit, void *end)
{
	start_function *start = (start_function *)dlsym(RTLD_NEXT, "__libc_start_main");

	/* DW_CFA_val_expression: the caller's frame pointer is DW_OP_lit0. */
	__asm__ volatile(".cfi_escape 0x16, " FRAME_POINTER ", 1, 0x30");
	return start(entry, argc, argv, init, fini, at_exit, end);
}
