/* True path: start_thread > worker > hot, in threads that each start the next and live 5 ms. */
#include "../case.h"

#include <pthread.h>

#define CHAINS 2
#define IDLE_THREADS 100

KEEP void hot(void)
{
	for (double end = now() + 0.005; now() < end;)
		SPIN(10000);
}
static void start(void *(*routine)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, routine, NULL) || pthread_detach(thread))
		exit(1);
}
KEEP void *worker(void *arg)
{
	hot();
	start(worker);
	return arg;
}
KEEP void *idle(void *arg)
{
	pause();
	return arg;
}
int main(int argc, char **argv)
{
	for (int i = 0; i < IDLE_THREADS; i++)
		start(idle);
	for (int i = 0; i < CHAINS; i++)
		start(worker);
	usleep((useconds_t)(seconds(argc, argv) * 1e6));
}
