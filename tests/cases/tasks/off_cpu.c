/* True path (wall time): main > wait_db > usleep 60%, main > wait_cache > poll 30%, main > compute 10%. */
#include "../case.h"

#include <poll.h>

KEEP void wait_db(void)
{
	usleep(60000);
}
KEEP void wait_cache(void)
{
	poll(NULL, 0, 30);
}
KEEP void compute(void)
{
	BURN(0.01);
}
int main(int argc, char **argv)
{
	for (double end = now() + seconds(argc, argv); now() < end;) {
		wait_db();
		wait_cache();
		compute();
	}
}
