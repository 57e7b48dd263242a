/* True path: main > outer > inner > hot. */
#include "../case.h"

KEEP void hot(double s)
{
	BURN(s);
}
KEEP void inner(double s)
{
	hot(s);
}
KEEP void outer(double s)
{
	inner(s);
}
int main(int argc, char **argv)
{
	outer(seconds(argc, argv));
}
