/* True path: main > call_library > rand_r@plt, the stub of a function that does very little. */
#include "case.h"

KEEP void call_library(double s)
{
	unsigned int seed = 1;

	for (double end = now() + s; now() < end;)
		for (int i = 0; i < 100000; i++)
			rand_r(&seed);
}
int main(int argc, char **argv)
{
	call_library(seconds(argc, argv));
}
