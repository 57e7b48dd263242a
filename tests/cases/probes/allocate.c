/*
 * usage: allocate [ROUNDS]
 * Each site allocates a known number of bytes, and keeps some. At its end the program prints a line
 * for each: its name, the bytes that it allocated, and the bytes that were never freed.
 */
#include "../case.h"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>

#define SITES(SITE)     \
	SITE(tiny)      \
	SITE(large)     \
	SITE(even)      \
	SITE(odd)       \
	SITE(zeroed)    \
	SITE(grown)     \
	SITE(from_null) \
	SITE(aligned)   \
	SITE(posix)     \
	SITE(copied)    \
	SITE(halved)    \
	SITE(handed)    \
	SITE(object)
#define DECLARE(name) static size_t name##_bytes, name##_kept;
#define PRINT(name) printf(#name " %zu %zu\n", name##_bytes, name##_kept);
SITES(DECLARE)

static void *volatile last;
static void *(*new_object)(size_t);
static void (*delete_object)(void *);

/* With these sizes in turn, a sampler that takes every 4096th byte would see one site alone. */
KEEP void *wrapper(size_t size)
{
	return last = malloc(size);
}
KEEP void even(void)
{
	free(wrapper(384));
	even_bytes += 384;
}
KEEP void odd(void)
{
	wrapper(640);
	odd_kept = odd_bytes += 640;
}
KEEP void tiny(void)
{
	free(last = malloc(72));
	tiny_bytes += 72;
}
KEEP void large(void)
{
	free(last = malloc(300000));
	large_bytes += 300000;
}
KEEP void zeroed(void)
{
	last = calloc(30, 20);
	zeroed_kept = zeroed_bytes += 600;
}
KEEP void grown(void)
{
	last = malloc(200);
	last = realloc(last, 900);
	grown_bytes += 1100;
	grown_kept += 900;
}
KEEP void from_null(void)
{
	last = NULL;
	free(last = realloc(last, 500));
	from_null_bytes += 500;
}
KEEP void aligned(void)
{
	free(last = aligned_alloc(16, 320));
	last = memalign(256, 512);
	aligned_bytes += 832;
	aligned_kept += 512;
}
KEEP void posix(void)
{
	void *small, *wide;

	if (posix_memalign(&small, 16, 700) || posix_memalign(&wide, 128, 300))
		abort();
	last = small;
	free(last = wide);
	posix_bytes += 1000;
	posix_kept += 700;
}
KEEP void copied(const char *text)
{
	free(last = strdup(text));
	copied_bytes += strlen(text) + 1;
}
KEEP void halved(long round)
{
	last = malloc(5000);
	halved_bytes += 5000;
	if (round % 2)
		free(last);
	else
		halved_kept += 5000;
}
KEEP void object(void)
{
	delete_object(new_object(400));
	last = new_object(450);
	object_bytes += 850;
	object_kept += 450;
}
/* These calls fail, so they allocate nothing and free nothing. */
KEEP void refused(void *block)
{
	volatile size_t huge = SIZE_MAX / 4;

	if ((last = malloc(huge)) || (last = calloc(huge, 8)) || (last = realloc(block, huge)))
		abort();
}
/* A thread that exits allocates these, and the main thread frees one. */
KEEP void *handed(void *blocks)
{
	((void **)blocks)[0] = malloc(1 << 20);
	((void **)blocks)[1] = malloc(1 << 21);
	handed_bytes = 3 << 20;
	handed_kept = 1 << 21;
	return NULL;
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? atol(argv[1]) : 3000;
	char text[300] = "";
	pthread_t thread;
	void *blocks[2];

	/* jemalloc and tcmalloc have operators of their own. */
	new_object = dlsym(RTLD_DEFAULT, "_Znwm") ?: (void *)malloc;
	delete_object = dlsym(RTLD_DEFAULT, "_ZdlPv") ?: (void *)free;
	memset(text, 'x', sizeof(text) - 1);
	pthread_create(&thread, NULL, handed, blocks);
	pthread_join(thread, NULL);
	free(blocks[0]);
	refused(blocks[1]);
	for (long round = 0; round < rounds; round++) {
		even();
		odd();
		tiny();
		zeroed();
		grown();
		from_null();
		aligned();
		posix();
		copied(text);
		halved(round);
		object();
		if (round % 100 == 0)
			large();
	}
	SITES(PRINT)
}
