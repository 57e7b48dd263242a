/* True path: main > recurse (x500) > hot. */
#include "../case.h"

KEEP void hot(double s)
{
	BURN(s);
}
KEEP void recurse(int depth, double s)
{
	volatile char pad[32];
	pad[0] = 0;
	if (depth > 1)
		recurse(depth - 1, s);
	else
		hot(s);
	(void)pad[0];
}
int main(int argc, char **argv)
{
	recurse(500, seconds(argc, argv));
}
