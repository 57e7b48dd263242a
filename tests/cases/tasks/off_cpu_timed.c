/*
 * off_cpu.c, which also writes the wall time of each function to the file argv[2]: on a busy
 * machine the shares are not the 60%, 30% and 10% that it asks for.
 */
#include "../case.h"

#include <poll.h>

KEEP void wait_db(void)
{
	usleep(60000);
}
KEEP void wait_cache(void)
{
	poll(NULL, 0, 30);
}
KEEP void compute(void)
{
	BURN(0.01);
}
int main(int argc, char **argv)
{
	void (*const steps[])(void) = { wait_db, wait_cache, compute };
	double spent[3] = { 0 };
	FILE *times = argc > 2 ? fopen(argv[2], "w") : stdout;

	for (double end = now() + seconds(argc, argv); now() < end;) {
		for (int i = 0; i < 3; i++) {
			double start = now();
			steps[i]();
			spent[i] += now() - start;
		}
	}
	return !times || fprintf(times, "wait_db %f\nwait_cache %f\ncompute %f\n", spent[0],
				 spent[1], spent[2]) < 0;
}
