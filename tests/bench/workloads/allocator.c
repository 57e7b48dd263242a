/* usage: allocator COUNT SIZE. Prints the nanoseconds of CPU time for each malloc() and free(). */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void *volatile block;

static double cpu_nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
	double start = cpu_nanoseconds();
	size_t count, size;

	if (argc != 3)
		return 2;
	count = strtoul(argv[1], NULL, 10);
	size = strtoul(argv[2], NULL, 10);
	for (size_t i = 0; i < count; i++) {
		block = malloc(size);
		free(block);
	}
	printf("%f\n", (cpu_nanoseconds() - start) / (double)count);
}
