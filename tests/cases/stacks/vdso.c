/* True path: main > poll_clock > clock_gettime > __vdso_clock_gettime. */
#include "../case.h"

KEEP void poll_clock(double s)
{
	for (double end = now() + s; now() < end;)
		;
}
int main(int argc, char **argv)
{
	poll_clock(seconds(argc, argv));
}
