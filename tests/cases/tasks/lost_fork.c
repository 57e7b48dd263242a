/*
 * Stops its parent, the recorder, overflows the ring of task records, and forks. The child then
 * runs in child_hot. Both move to another CPU if there is one, so that no later record makes the
 * kernel report the loss.
 */
#include "../case.h"

#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

KEEP void child_hot(void)
{
	while (clock() < CLOCKS_PER_SEC / 2)
		SPIN(1000000);
}

int main(void)
{
	cpu_set_t here, elsewhere;
	int cpu = sched_getcpu();
	pid_t child;

	sched_getaffinity(0, sizeof(elsewhere), &elsewhere);
	CPU_CLR(cpu, &elsewhere);
	CPU_ZERO(&here);
	CPU_SET(cpu, &here);
	sched_setaffinity(0, sizeof(here), &here);
	kill(getppid(), SIGSTOP);
	usleep(100000);
	for (int i = 0; i < 8000; i++)
		munmap(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
	child = fork();
	sched_setaffinity(0, sizeof(elsewhere), &elsewhere);
	if (!child) {
		child_hot();
		return 0;
	}
	kill(getppid(), SIGCONT);
	return wait(NULL) != child;
}
