/*
 * For each byte of its input, takes exactly argv[1] page faults. It writes a byte when it is ready,
 * and after each round.
 */
#include "../case.h"

#include <sys/mman.h>

int main(int argc, char **argv)
{
	size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
	size_t size = page_size * (argc > 1 ? strtoul(argv[1], NULL, 10) : 1);
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char byte = 0;

	if (memory == MAP_FAILED)
		return 1;
	madvise(memory, size, MADV_NOHUGEPAGE);
	/* This read and the first round take the faults of the program's own code. */
	if (read(STDIN_FILENO, &byte, 0))
		return 1;
	do {
		for (size_t offset = 0; offset < size; offset += page_size)
			memory[offset] = 1;
		madvise(memory, size, MADV_DONTNEED);
	} while (write(STDOUT_FILENO, &byte, 1) == 1 && read(STDIN_FILENO, &byte, 1) == 1);
}
