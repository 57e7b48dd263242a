/* True path: main > outer > inner > hot. It takes a tenth of a second of CPU time, on any load. */
#include "../case.h"

KEEP void hot(void)
{
	while (clock() < CLOCKS_PER_SEC / 10)
		SPIN(3000000);
}
KEEP void inner(void)
{
	hot();
}
KEEP void outer(void)
{
	inner();
}
int main(void)
{
	outer();
}
