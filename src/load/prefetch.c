#include "prefetch.h"

#include <pthread.h>

#define SLOTS 8U

struct prefetcher {
	struct perfdata_reader *reader;
	bool has_thread;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	/* A slot belongs to the thread until it is counted as filled, then to the user. */
	struct prefetched {
		byte_vec block;
		u64 position;
		struct error *error;
	} slots[SLOTS];
	u64 filled;
	u64 taken;
	bool must_stop;
};

/* Returns false if the thread is to stop. */
static bool wait_for_room(struct prefetcher *prefetcher)
{
	bool goes_on;

	pthread_mutex_lock(&prefetcher->lock);
	/* Once full it sleeps until half are free, which saves most of the wake-ups. */
	if (prefetcher->filled - prefetcher->taken == SLOTS)
		while (!prefetcher->must_stop && prefetcher->filled - prefetcher->taken > SLOTS / 2)
			pthread_cond_wait(&prefetcher->changed, &prefetcher->lock);
	goes_on = !prefetcher->must_stop;
	pthread_mutex_unlock(&prefetcher->lock);
	return goes_on;
}

static void *prefetch(void *argument)
{
	struct prefetcher *prefetcher = argument;

	for (bool has_more = true; has_more && wait_for_room(prefetcher);) {
		struct prefetched *slot = &prefetcher->slots[prefetcher->filled % SLOTS];

		slot->error = perfdata_reader_read(prefetcher->reader, &slot->block);
		slot->position = perfdata_reader_position(prefetcher->reader);
		has_more = slot->block.len && !slot->error;
		pthread_mutex_lock(&prefetcher->lock);
		prefetcher->filled++;
		pthread_mutex_unlock(&prefetcher->lock);
		pthread_cond_signal(&prefetcher->changed);
	}
	return NULL;
}

struct prefetcher *prefetcher_create(struct perfdata_reader *reader, bool threaded)
{
	struct prefetcher *prefetcher = NEW(struct prefetcher);

	prefetcher->reader = reader;
	pthread_mutex_init(&prefetcher->lock, NULL);
	pthread_cond_init(&prefetcher->changed, NULL);
	prefetcher->has_thread =
		threaded && pthread_create(&prefetcher->thread, NULL, prefetch, prefetcher) == 0;
	return prefetcher;
}

void prefetcher_destroy(struct prefetcher *prefetcher)
{
	if (prefetcher->has_thread) {
		pthread_mutex_lock(&prefetcher->lock);
		prefetcher->must_stop = true;
		pthread_mutex_unlock(&prefetcher->lock);
		pthread_cond_signal(&prefetcher->changed);
		pthread_join(prefetcher->thread, NULL);
	}
	for (size_t i = 0; i < SLOTS; i++) {
		vec_deinit(&prefetcher->slots[i].block);
		error_destroy(prefetcher->slots[i].error);
	}
	pthread_mutex_destroy(&prefetcher->lock);
	pthread_cond_destroy(&prefetcher->changed);
	free(prefetcher);
}

struct error *prefetcher_read(struct prefetcher *prefetcher, byte_vec *block, u64 *position)
{
	struct prefetched *slot = &prefetcher->slots[prefetcher->taken % SLOTS];
	byte_vec storage = *block;
	struct error *error;

	if (!prefetcher->has_thread) {
		error = perfdata_reader_read(prefetcher->reader, block);
		*position = perfdata_reader_position(prefetcher->reader);
		return error;
	}
	pthread_mutex_lock(&prefetcher->lock);
	while (prefetcher->taken == prefetcher->filled)
		pthread_cond_wait(&prefetcher->changed, &prefetcher->lock);
	*block = slot->block;
	*position = slot->position;
	error = TAKE(slot->error);
	slot->block = storage;
	if (prefetcher->filled - ++prefetcher->taken == SLOTS / 2)
		pthread_cond_signal(&prefetcher->changed);
	pthread_mutex_unlock(&prefetcher->lock);
	return error;
}
