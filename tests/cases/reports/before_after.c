/* True path: main > parse > work and main > render, fixed work (about argv[1] s); any argv[2] triples parse only. */
#include "../case.h"

KEEP void work(long n)
{
	SPIN(n);
}
KEEP void parse(long n)
{
	work(n);
}
KEEP void render(long n)
{
	SPIN(n);
}
int main(int argc, char **argv)
{
	for (int i = 0; i < seconds(argc, argv) * 1000; i++) {
		parse(argc > 2 ? 3000000 : 1000000);
		render(1000000);
	}
}
