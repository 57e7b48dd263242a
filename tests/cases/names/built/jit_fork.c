/*
 * A process makes some code, lists it in its perf map, and forks a worker through a process that
 * exits, as a daemon does. The worker's samples are in inherited_code. Prints the map's path.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int main(void)
{
	/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
	static const unsigned char code[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
					      0xcf, 0x75, 0xfb, 0x5d, 0xc3 };
	void *page = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);
	char path[64];
	int done[2];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	if (page == MAP_FAILED || !map || pipe(done))
		return 1;
	memcpy(page, code, sizeof(code));
	fprintf(map, "%lx %zx inherited_code\n", (unsigned long)page, sizeof(code));
	fclose(map);
	if (!fork()) {
		if (!fork())
			((void (*)(long))page)(300000000);
		_exit(0);
	}
	puts(path);
	close(done[1]);
	return (int)read(done[0], path, 1);
}
