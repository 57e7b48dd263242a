/*
 * A steady server with one stall. Usage: spike [compact|sleep|steady]. Right answer: compact_cache
 * runs for 200 ms, or flush_log sleeps for a second, between the two times that are printed.
 * On a busy machine the stall lasts until it has had its share of the CPU, and the rest grows too.
 */
#include "../case.h"

#include <string.h>
#include <sys/mman.h>

#define BLOCK (1 << 20)

static double cpu_time(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}

KEEP void serve(void)
{
	void *volatile request = malloc(4000);

	SPIN(200000);
	free(request);
}

KEEP void compact_cache(void)
{
	for (double start = now(), used = cpu_time();
	     now() - start < 0.2 || cpu_time() - used < 0.04;) {
		char *block =
			mmap(0, BLOCK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		memset(block, 1, BLOCK);
		munmap(block, BLOCK);
		SPIN(500000);
	}
}

/* Long enough to stand out from the waits for a CPU on a busy machine. */
KEEP void flush_log(void)
{
	usleep(1000000);
}

KEEP void serve_for(double seconds)
{
	for (double end = now() + seconds; now() < end; usleep(200))
		serve();
}

int main(int argc, char **argv)
{
	const char *stall = argc > 1 ? argv[1] : "compact";
	double start, end;

	serve_for(0.6);
	start = now();
	if (strcmp(stall, "compact") == 0)
		compact_cache();
	else if (strcmp(stall, "sleep") == 0)
		flush_log();
	end = now();
	printf("%f %f\n", start, end);
	serve_for(strcmp(stall, "compact") == 0 ? 3 * (end - start) : 0.6);
}
