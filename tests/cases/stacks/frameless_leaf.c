/* True path: main > caller > leaf (leaf has no frame, even with -fno-omit-frame-pointer). */
#include "../case.h"

KEEP void leaf(void)
{
	SPIN(1000000);
}
KEEP void caller(double s)
{
	for (double end = now() + s; now() < end;)
		leaf();
}
int main(int argc, char **argv)
{
	caller(seconds(argc, argv));
}
