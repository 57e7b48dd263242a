/* usage: thread_burst SECONDS [THREADS]. 200 busy threads start at once, and share the CPU time. */
#include "../case.h"

#include <pthread.h>

#define MOST_THREADS 200

static double each;

KEEP void *work(void *unused)
{
	struct timespec used = { 0 };

	while ((double)used.tv_sec + (double)used.tv_nsec / 1e9 < each) {
		SPIN(100000);
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	}
	return unused;
}
int main(int argc, char **argv)
{
	const int count = argc > 2 ? atoi(argv[2]) : MOST_THREADS;
	pthread_t threads[MOST_THREADS];

	if (count < 1 || count > MOST_THREADS)
		return 2;
	each = seconds(argc, argv) / count;
	for (int i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, work, NULL))
			return 1;
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}
