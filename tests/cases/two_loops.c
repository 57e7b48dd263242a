/* In work(), the line marked HEAVY takes three times as long as the one marked LIGHT. */
#include "case.h"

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
	for (double end = now() + seconds(argc, argv); now() < end;)
		work();
}
