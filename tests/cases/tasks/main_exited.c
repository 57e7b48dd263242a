/* True path: start_thread > worker > hot, after the main thread has called pthread_exit. */
#include "../case.h"

#include <pthread.h>

static double secs;
KEEP void hot(void)
{
	BURN(secs);
}
KEEP void *worker(void *arg)
{
	hot();
	return arg;
}
int main(int argc, char **argv)
{
	pthread_t t;
	secs = seconds(argc, argv);
	pthread_create(&t, NULL, worker, NULL);
	pthread_exit(NULL);
}
