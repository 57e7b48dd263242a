/*
 * A stand-in for a JIT compiler. For each line of input it announces a function of that name,
 * always at one address, and runs it under that thread name. argv[1] = map or dump.
 */
#include "../case.h"

#include <poll.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

/* Counts its argument down to zero. */
#ifdef __aarch64__
static const uint32_t loop[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
#else
static const uint8_t loop[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
#endif

static FILE *open_dump(void)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 0, 0, getpid() };
	char path[32];
	FILE *file;

	sprintf(path, "jit-%d.dump", getpid());
	file = fopen(path, "w+");
	fwrite(header, sizeof(header), 1, file);
	(void)mmap(NULL, sizeof(header), PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0);
	return file;
}

static FILE *open_map(void)
{
	char path[32];

	sprintf(path, "/tmp/perf-%d.map", getpid());
	return fopen(path, "w");
}

static void write_load_record(FILE *file, const void *code, const char *name)
{
	const uint64_t size = 7 * sizeof(uint64_t) + strlen(name) + 1 + sizeof(loop);
	const uint64_t fields[7] = { size << 32,      (uint64_t)(now() * 1e9), 0,
				     (uintptr_t)code, (uintptr_t)code,	       sizeof(loop) };

	fwrite(fields, sizeof(fields), 1, file);
	fwrite(name, strlen(name) + 1, 1, file);
	fwrite(code, sizeof(loop), 1, file);
}

int main(int argc, char **argv)
{
	const int dumps = argc > 1 && strcmp(argv[1], "dump") == 0;
	FILE *file = dumps ? open_dump() : open_map();
	char *code = mmap(NULL, sizeof(loop), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct pollfd input = { STDIN_FILENO, POLLIN };
	char name[16];

	memcpy(code, loop, sizeof(loop));
	__builtin___clear_cache(code, code + sizeof(loop));
	while (scanf("%15s", name) == 1) {
		prctl(PR_SET_NAME, name);
		if (dumps)
			write_load_record(file, code, name);
		else
			fprintf(file, "%lx %zx %s\n", (unsigned long)code, sizeof(loop), name);
		fflush(file);
		puts("running");
		fflush(stdout);
		while (!poll(&input, 1, 0))
			((void (*)(long))code)(1000000);
	}
}
