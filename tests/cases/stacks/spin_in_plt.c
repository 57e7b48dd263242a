/*
 * True path: main > call_library > rand_r@plt, a stub that is made to jump to itself until SIGALRM.
 * Build it without PIE, so that the function's address is that of its stub.
 */
#include "../case.h"

#include <dlfcn.h>
#include <link.h>

KEEP void call_library(void)
{
	unsigned int seed = 1;

	rand_r(&seed);
}
int main(int argc, char **argv)
{
	void *function = dlsym(RTLD_NEXT, "rand_r"), **slot;
	const Elf64_Dyn *entry = _DYNAMIC;

	call_library();
	while (entry->d_tag != DT_PLTGOT)
		entry++;
	for (slot = (void **)entry->d_un.d_ptr; *slot != function;)
		slot++;
	*slot = (void *)rand_r;
	alarm(1 + (unsigned int)seconds(argc, argv));
	call_library();
}
