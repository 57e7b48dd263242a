/*
 * usage: ping_pong TRIPS
 * Passes a byte between two processes on one CPU, and prints the seconds that this took.
 */
#define _GNU_SOURCE
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void play(int from, int to, long trips)
{
	for (char ball; trips > 0; trips--)
		if (read(from, &ball, 1) != 1 || write(to, &ball, 1) != 1)
			err(1, "cannot pass the byte");
}

int main(int argc, char **argv)
{
	long trips = argc > 1 ? atol(argv[1]) : 1;
	cpu_set_t one_cpu = { 0 };
	int ping[2], pong[2];
	double start = now();
	pid_t child;

	CPU_SET(sched_getcpu(), &one_cpu);
	if (sched_setaffinity(0, sizeof(one_cpu), &one_cpu) || pipe(ping) || pipe(pong) ||
	    write(ping[1], "", 1) != 1 || (child = fork()) < 0)
		err(1, "cannot start");
	if (!child) {
		play(ping[0], pong[1], trips);
		return 0;
	}
	play(pong[0], ping[1], trips);
	wait(NULL);
	printf("%f\n", now() - start);
}
