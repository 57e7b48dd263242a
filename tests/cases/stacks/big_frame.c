/* True path: main > outer > big (64 KB of locals) > hot. */
#include "../case.h"

KEEP void hot(double s)
{
	BURN(s);
}
KEEP void big(double s)
{
	volatile char buf[65536];
	for (size_t i = 0; i < sizeof buf; i += 512)
		buf[i] = 1;
	hot(s);
}
KEEP void outer(double s)
{
	big(s);
}
int main(int argc, char **argv)
{
	outer(seconds(argc, argv));
}
