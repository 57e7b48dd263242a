/* One job that a thread of its own runs on request, while the caller goes on. */
#pragma once

#include <sprof/base/error.h>

#include <pthread.h>

/* Set the first three, and zero the rest. One thread at a time may use an errand. */
struct errand {
	const char *name; /* of the thread */
	void (*job)(void *context);
	void *context;

	bool has_thread;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool is_running;
	bool must_stop;
};

/* Begins a run, once the last has ended. Where no thread can be had, runs the job here. */
void errand_begin(struct errand *errand);
/* Waits until no run is under way. What the job uses is then the caller's again. */
void errand_wait(struct errand *errand);
/* Waits, and ends the thread. */
void errand_deinit(struct errand *errand);
