/*
 * True paths: a random walk of calls among eight functions, with recursion, so that a report has
 * branches of every weight. argv[1] is roughly seconds, argv[2] a seed, and argv[3] adds that many named
 * threads, which also spend time in the kernel.
 */
#include "../case.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define MAX_THREADS 8
#define MAX_DEPTH 6
#define STEPS(X) X(parse) X(eval) X(apply) X(lookup) X(emit) X(fold) X(scan) X(flush)

struct walk {
	unsigned long long random;
	double seconds;
	int number; /* of the thread; 0 for the first */
};

static unsigned int next(struct walk *walk, unsigned int limit)
{
	walk->random = walk->random * 6364136223846793005ULL + 1442695040888963407ULL;
	return (walk->random >> 33) % limit;
}

#define DECLARE(name) void name(struct walk *walk, int depth);
STEPS(DECLARE)
#define LIST(name) name,
static void (*const steps[])(struct walk *, int) = { STEPS(LIST) };

/* The product of two draws favours the first functions. */
#define DEFINE(name)                                                               \
	KEEP void name(struct walk *walk, int depth)                               \
	{                                                                          \
		if (depth < MAX_DEPTH && next(walk, 4))                            \
			steps[next(walk, 8) * next(walk, 9) / 8](walk, depth + 1); \
		else if (walk->number && !next(walk, 3))                           \
			for (int i = 0; i < 500; i++)                              \
				syscall(SYS_getppid);                              \
		else                                                               \
			SPIN(300000);                                              \
	}
STEPS(DEFINE)

KEEP void *run(void *argument)
{
	struct walk *walk = argument;

	if (walk->number)
		prctl(PR_SET_NAME, walk->number % 2 ? "odd worker" : "even");
	/* By count and not by the clock, so that no sample falls in the vDSO. */
	for (int i = 0; i < walk->seconds * 10000; i++)
		steps[next(walk, 2)](walk, 0);
	return NULL;
}

int main(int argc, char **argv)
{
	int count = argc > 3 ? atoi(argv[3]) % (MAX_THREADS + 1) : 0;
	struct walk walks[MAX_THREADS + 1] = { 0 };
	pthread_t threads[MAX_THREADS + 1];

	for (int i = 0; i <= count; i++) {
		walks[i] =
			(struct walk){ (argc > 2 ? atoi(argv[2]) : 1) + i, seconds(argc, argv), i };
		if (i)
			pthread_create(&threads[i], NULL, run, &walks[i]);
	}
	run(&walks[0]);
	for (int i = 1; i <= count; i++)
		pthread_join(threads[i], NULL);
}
