/* Releasing a resource when its owner goes out of scope. */
#pragma once

#include <stdlib.h>
#include <unistd.h>

/* For a structure held by value: CLEANUP(arena_deinit) struct arena arena = { 0 }; */
#define CLEANUP(function) __attribute__((cleanup(function)))

/*
 * For a pointer. DEFINE_AUTO(DIR, closedir) allows AUTO(closedir) DIR *dir = ...;
 * A null pointer is left alone.
 */
#define DEFINE_AUTO(type, release)                                                          \
	static inline __attribute__((unused)) void auto_##release(__typeof__(type) **owner) \
	{                                                                                   \
		if (*owner)                                                                 \
			release(*owner);                                                    \
	}
#define AUTO(release) CLEANUP(auto_##release)

static inline void auto_free(void *owner)
{
	free(*(void **)owner);
}
#define AUTO_FREE CLEANUP(auto_free)

static inline void auto_close(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}
#define AUTO_CLOSE CLEANUP(auto_close)

/* Moves a pointer out of its scoped owner. */
#define TAKE(owner)                                 \
	({                                          \
		__typeof__(owner) taken_ = (owner); \
		(owner) = NULL;                     \
		taken_;                             \
	})

/* Moves a descriptor out of its scoped owner. */
static inline int take_fd(int *owner)
{
	int fd = *owner;

	*owner = -1;
	return fd;
}
