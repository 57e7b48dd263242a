/*
 * Fixed work of five kinds, which a busy machine slows by different amounts. Usage: mixed_work
 * ROUNDS [FUNCTION PERCENT], where FUNCTION then does PERCENT more work.
 */
#include "../case.h"

#include <string.h>

#define TABLE_SIZE (1 << 15)
#define SORTED 500

static unsigned table[TABLE_SIZE], seed = 1;
static volatile unsigned sink;

INLINE unsigned next(void)
{
	return seed = seed * 1664525 + 1013904223;
}

KEEP void checksum(long n)
{
	unsigned sum = sink;

	for (long i = 0; i < n * 5000; i++)
		sum = (sum ^ sum >> 7) * 31 + (unsigned)i;
	sink = sum;
}

KEEP void look_up(long n)
{
	unsigned at = sink;

	for (long i = 0; i < n * 2000; i++)
		at += table[(at + next()) >> 17]++;
	sink = at;
}

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

KEEP void sort(long n)
{
	int items[SORTED];

	for (long i = 0; i < n * 3 / 10; i++) {
		for (int k = 0; k < SORTED; k++)
			items[k] = (int)(next() >> 8);
		qsort(items, SORTED, sizeof(*items), compare);
	}
}

KEEP void format(long n)
{
	char text[64];

	for (long i = 0; i < n * 20; i++)
		sink += snprintf(text, sizeof(text), "%u %f", next(), next() / 7.0);
}

KEEP void ask_kernel(long n)
{
	for (long i = 0; i < n * 20; i++)
		sink += access("/", F_OK);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(long n);
	} parts[] = { { "checksum", checksum },
		      { "look_up", look_up },
		      { "sort", sort },
		      { "format", format },
		      { "ask_kernel", ask_kernel } };

	for (int round = argc > 1 ? atoi(argv[1]) : 100; round > 0; round--)
		for (int i = 0; i < 5; i++)
			parts[i].run(argc > 3 && !strcmp(argv[2], parts[i].name) ?
					     100 + atoi(argv[3]) :
					     100);
}
