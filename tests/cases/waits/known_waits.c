/*
 * Waits whose answers are known. Usage: known_waits SCENE [ROUNDS]. In each round the main thread
 * waits once, for at least 20 ms, while two threads idle in a pool and one ticks.
 *
 *   lock    in want_lock, until "holder" calls release_lock
 *   pipe    in read_pipe, until the process "producer" calls write_pipe
 *   socket  in await_reply, until "server" on the loopback address calls send_reply
 *   poll    the same, but in poll()
 *   sleep   in take_nap; the last is three times as long
 *   child   in reap_child
 *   disk    in flush_file, for as long as the disk takes
 *   stuck   in want_lock, for 1.5 s and across the recorder's sweeps
 */
#include "../case.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static int rounds = 10, delay_us = 20000, ends[2];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, pool_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t pool_has_work = PTHREAD_COND_INITIALIZER;
static atomic_int held, taken;
static pid_t main_id;

static void check(int is_well)
{
	if (!is_well) {
		perror("known_waits");
		exit(1);
	}
}

/* Returns once the main thread has slept for the delay, however busy the machine is. */
KEEP void let_main_wait(void)
{
	char path[64], text[256] = "";

	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", main_id, main_id);
	while (!strstr(text, ") S ")) {
		int fd = open(path, O_RDONLY);

		check(read(fd, text, sizeof(text) - 1) > 0);
		close(fd);
		usleep(100);
	}
	usleep(delay_us);
}

KEEP void *await_work(void *unused)
{
	prctl(PR_SET_NAME, "pool");
	pthread_mutex_lock(&pool_lock);
	while (!pthread_cond_wait(&pool_has_work, &pool_lock))
		;
	return unused;
}

KEEP void *tick(void *unused)
{
	prctl(PR_SET_NAME, "ticker");
	while (!usleep(50000))
		;
	return unused;
}

KEEP void release_lock(void)
{
	pthread_mutex_unlock(&lock);
}

KEEP void *hold_lock(void *unused)
{
	prctl(PR_SET_NAME, "holder");
	for (int round = 1; round <= rounds; round++) {
		pthread_mutex_lock(&lock);
		held = round;
		let_main_wait();
		release_lock();
		while (taken != round)
			sched_yield();
	}
	return unused;
}

KEEP void want_lock(int round)
{
	while (held != round)
		sched_yield();
	pthread_mutex_lock(&lock); /* WAITS */
	pthread_mutex_unlock(&lock);
	taken = round;
}

KEEP void write_pipe(void)
{
	check(write(ends[1], "x", 1) == 1);
}

KEEP void read_pipe(void)
{
	check(read(ends[0], &(char){ 0 }, 1) == 1);
}

KEEP void send_reply(int fd)
{
	check(send(fd, "x", 1, 0) == 1);
}

KEEP void *serve(void *unused)
{
	prctl(PR_SET_NAME, "server");
	while (recv(ends[1], &(char){ 0 }, 1, 0) == 1) {
		let_main_wait();
		send_reply(ends[1]);
	}
	return unused;
}

KEEP void await_reply(int polls)
{
	check(send(ends[0], "x", 1, 0) == 1);
	if (polls)
		poll(&(struct pollfd){ ends[0], POLLIN }, 1, -1);
	check(recv(ends[0], &(char){ 0 }, 1, 0) == 1);
}

KEEP void take_nap(int round)
{
	usleep(round == rounds ? 3 * delay_us : delay_us);
}

KEEP void reap_child(void)
{
	if (!fork()) {
		prctl(PR_SET_NAME, "offspring");
		let_main_wait();
		_exit(0);
	}
	wait(NULL);
}

KEEP void flush_file(void)
{
	int fd = open("flushed", O_WRONLY | O_CREAT | O_APPEND, 0600);

	check(write(fd, "x", 1) == 1 && !fsync(fd));
	close(fd);
}

static void start(void *(*run)(void *))
{
	check(!pthread_create(&(pthread_t){ 0 }, NULL, run, NULL));
}

static void start_producer(void)
{
	check(!pipe(ends));
	if (fork())
		return;
	prctl(PR_SET_NAME, "producer");
	for (int round = 0; round < rounds; round++) {
		let_main_wait();
		write_pipe();
	}
	_exit(0);
}

static void start_server(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	ends[0] = socket(AF_INET, SOCK_STREAM, 0);
	check(!bind(listener, (void *)&address, size) && !listen(listener, 1) &&
	      !getsockname(listener, (void *)&address, &size) &&
	      !connect(ends[0], (void *)&address, size));
	ends[1] = accept(listener, NULL, NULL);
	start(serve);
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "lock";
	int locks = !strcmp(scene, "lock") || !strcmp(scene, "stuck");
	int asks = !strcmp(scene, "socket") || !strcmp(scene, "poll");

	main_id = getpid();
	rounds = argc > 2 ? atoi(argv[2]) : rounds;
	delay_us = strcmp(scene, "stuck") ? delay_us : 1500000;
	if (!strcmp(scene, "pipe"))
		start_producer();
	start(await_work);
	start(await_work);
	start(tick);
	if (locks)
		start(hold_lock);
	if (asks)
		start_server();
	for (int round = 1; round <= rounds; round++) {
		if (locks)
			want_lock(round);
		else if (asks)
			await_reply(!strcmp(scene, "poll"));
		else if (!strcmp(scene, "pipe"))
			read_pipe();
		else if (!strcmp(scene, "sleep"))
			take_nap(round);
		else if (!strcmp(scene, "child"))
			reap_child();
		else
			flush_file();
	}
}
