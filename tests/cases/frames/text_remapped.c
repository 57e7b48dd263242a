/*
 * True path: main > caller > hot. The program first moves an anonymous copy of its code over the
 * original, as loaders of huge pages do. It can be linked as a library too.
 */
#include "../case.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>

extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

KEEP void hot(double s)
{
	BURN(s);
}
KEEP void caller(double s)
{
	hot(s);
}

static void remap(char *code, size_t size)
{
	size_t lead = (size_t)code % getpagesize();
	char *start = code - lead, *copy;

	size += lead;
	copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (copy == MAP_FAILED)
		exit(1);
	memcpy(copy, start, size);
	/* mremap() makes no record. The last call does. */
	if (mprotect(copy, size, PROT_READ | PROT_WRITE | PROT_EXEC) ||
	    mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED ||
	    mprotect(start, size, PROT_READ | PROT_EXEC))
		exit(1);
}

int main(int argc, char **argv)
{
	char *base = (char *)&__ehdr_start;
	const ElfW(Phdr) *segments = (const void *)(base + __ehdr_start.e_phoff);

	for (int i = 0; i < __ehdr_start.e_phnum; i++)
		if (segments[i].p_type == PT_LOAD && (segments[i].p_flags & PF_X))
			remap(base + segments[i].p_vaddr, segments[i].p_filesz);
	caller(seconds(argc, argv));
}
