/*
 * True path: main > outer > realigned > leaf. The calls are so short that many samples fall in
 * prologues and epilogues, where gcc keeps the CFA in a scratch register or behind a pointer.
 */
#include "../case.h"

KEEP void leaf(volatile char *aligned, volatile char *sized)
{
	*aligned = *sized;
}
KEEP void realigned(int size)
{
	_Alignas(128) volatile char aligned[128];
	volatile char sized[size];
	sized[0] = 1;
	leaf(aligned, sized);
}
KEEP void outer(double s)
{
	for (double end = now() + s; now() < end;)
		for (int i = 0; i < 10000; i++)
			realigned(1 + i % 64);
}
int main(int argc, char **argv)
{
	outer(seconds(argc, argv));
}
