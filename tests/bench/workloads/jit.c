/*
 * usage: jit FUNCTIONS
 * Makes that many functions at run time, names them in a perf map whose path it prints, and then
 * calls them all in turn for two seconds of CPU time.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define SLOT_SIZE 64UL
#define SPINS 2000
#define CPU_SECONDS 2

extern const char __start_pattern[], __stop_pattern[];

__attribute__((section("pattern"), used)) static void spin(int count)
{
	while (count-- > 0)
		__asm__ volatile("");
}

int main(int argc, char **argv)
{
	size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) : 1;
	size_t size = (size_t)(__stop_pattern - __start_pattern);
	char *code = mmap(NULL, count * SLOT_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	if (code == MAP_FAILED || !map || size > SLOT_SIZE)
		err(1, "cannot make the functions");
	puts(path);
	for (size_t i = 0; i < count; i++) {
		memcpy(code + i * SLOT_SIZE, __start_pattern, size);
		fprintf(map, "%lx %zx compiled_%zu\n", (unsigned long)(code + i * SLOT_SIZE), size,
			i);
	}
	fclose(map);
	__builtin___clear_cache(code, code + count * SLOT_SIZE);
	while (clock() < CPU_SECONDS * CLOCKS_PER_SEC)
		for (size_t i = 0; i < count; i++)
			((void (*)(int))(code + i * SLOT_SIZE))(SPINS);
}
