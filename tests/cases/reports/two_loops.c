/* In work(), the line marked HEAVY takes three times as long as the one marked LIGHT. */
#include "../case.h"

KEEP void helper(void)
{
	SPIN(1000000);
}
KEEP void work(void)
{
	SPIN(3000000); /* HEAVY */
	SPIN(1000000); /* LIGHT */
	helper();
}
int main(int argc, char **argv)
{
	double end = now() + seconds(argc, argv);

	/* Some rounds in any case, so that a slow or busy machine samples each line. */
	for (int round = 0; round < 100 || now() < end; round++)
		work();
}
