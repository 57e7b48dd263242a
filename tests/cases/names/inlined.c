/* True path: main > outer > mid (inlined) > innermost (inlined). */
#include "../case.h"

INLINE void innermost(double s)
{
	BURN(s);
}
INLINE void mid(double s)
{
	innermost(s);
}
KEEP void outer(double s)
{
	mid(s);
}
int main(int argc, char **argv)
{
	outer(seconds(argc, argv));
}
