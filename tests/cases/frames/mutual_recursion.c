/*
 * True path: main > outer > ping > pong > ping > ... > hot, argv[2] frames deep. With any argv[3]
 * the frames differ in size, so that no walk can leap over them.
 */
#include "../case.h"

static double secs;
static int is_uneven;

KEEP void ping(int depth);

KEEP void hot(void)
{
	BURN(secs);
}
KEEP void pong(int depth)
{
	volatile char pad[1 + (is_uneven ? random() % 100 : 0)];

	pad[0] = 0;
	if (depth > 1)
		ping(depth - 1);
	else
		hot();
	(void)pad[0];
}
KEEP void ping(int depth)
{
	pong(depth - 1);
}
KEEP void outer(int depth)
{
	ping(depth);
}
int main(int argc, char **argv)
{
	secs = seconds(argc, argv);
	is_uneven = argc > 3;
	outer(argc > 2 ? atoi(argv[2]) : 5000);
}
