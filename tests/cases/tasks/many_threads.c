/* True path: main > hot, while 2000 threads sit in start_thread > idle > pause. */
#include "../case.h"

#include <pthread.h>

KEEP void hot(double s)
{
	BURN(s);
}
KEEP void *idle(void *arg)
{
	pause();
	return arg;
}
int main(int argc, char **argv)
{
	pthread_attr_t attr;
	pthread_t t;
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 65536);
	for (int i = 0; i < 2000; i++)
		if (pthread_create(&t, &attr, idle, NULL))
			return 1;
	hot(seconds(argc, argv));
}
