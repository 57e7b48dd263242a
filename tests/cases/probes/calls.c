/*
 * usage: calls [thread|fork|family [SECONDS]|wait]
 * True path: main > outer > inner > probed, exactly 1,000 times. Each call passes the marker
 * shop:sale, writes to WATCHED and calls getppid(). The argument says who makes the calls.
 */
#include "../case.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

/* The sysroots of the guests lack this header. */
#if __has_include(<sys/sdt.h>)
#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>
#else
#define STAP_PROBE(provider, name) (void)0
#endif

#define CALLS 1000
#define PARTS 10
#define WATCHED ((volatile long *)0x10000000)

__attribute__((section(".probes"))) volatile unsigned short shop_sale_semaphore;

/* It never has a frame. */
KEEP void idle(void)
{
	SPIN(1);
}
KEEP void probed(void)
{
	idle();
	*WATCHED = getppid();
	if (shop_sale_semaphore)
		STAP_PROBE(shop, sale);
}
KEEP void inner(void)
{
	probed();
}
KEEP void *outer(void *count)
{
	for (long i = 0; i < (long)count; i++)
		inner();
	return NULL;
}
KEEP int descend(int depth)
{
	return depth ? descend(depth - 1) : 0;
}

/* Each child calls nothing, and exits on its parent's CPU. The first is followed by a pause. */
KEEP void raise_family(int pause)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	for (int i = 0; i < PARTS; i++) {
		if (!fork())
			_exit(0);
		wait(NULL);
		sleep(i ? 0 : pause);
		outer((void *)(CALLS / PARTS));
	}
}

int main(int argc, char **argv)
{
	const char *who = argc > 1 ? argv[1] : "";
	pthread_t threads[PARTS];

	if (mmap((void *)WATCHED, sizeof(long), PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_POPULATE, -1,
		 0) != WATCHED)
		return 1;
	descend(9);
	if (strcmp(who, "thread") == 0) {
		for (int i = 0; i < PARTS; i++)
			pthread_create(&threads[i], NULL, outer, (void *)(CALLS / PARTS));
		for (int i = 0; i < PARTS; i++)
			pthread_join(threads[i], NULL);
	} else if (strcmp(who, "fork") == 0) {
		for (int i = 0; i < PARTS; i++)
			if (!fork())
				_exit(!!outer((void *)(CALLS / PARTS)));
	} else if (strcmp(who, "family") == 0) {
		if (!fork())
			raise_family(argc > 2 ? atoi(argv[2]) : 0);
	} else {
		if (strcmp(who, "wait") == 0)
			getchar();
		outer((void *)CALLS);
	}
	while (wait(NULL) > 0)
		;
}
