/* True path: main > recurse (x1500, with 256 bytes of locals each) > hot. */
#include "../case.h"

KEEP void hot(double s)
{
	BURN(s);
}
KEEP void recurse(int depth, double s)
{
	volatile char pad[256];
	pad[0] = 0;
	if (depth > 1)
		recurse(depth - 1, s);
	else
		hot(s);
	(void)pad[0];
}
int main(int argc, char **argv)
{
	recurse(argc > 2 ? atoi(argv[2]) : 1500, seconds(argc, argv));
}
