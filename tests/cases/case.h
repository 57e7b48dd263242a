/* Shared helpers. Build cases with: cc -O2 -g -fno-optimize-sibling-calls -pthread */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noipa))
#endif
#define INLINE static inline __attribute__((always_inline))
#define SPIN(n)                           \
	for (long i_ = 0; i_ < (n); i_++) \
	__asm__ volatile("")
#define BURN(secs)                                        \
	for (double end_ = now() + (secs); now() < end_;) \
	SPIN(1000000)

INLINE double now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

INLINE double seconds(int argc, char **argv)
{
	return argc > 1 ? atof(argv[1]) : 1;
}
