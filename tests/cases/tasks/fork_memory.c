/* Makes 2,000 executable mappings, then 3,000 children, one at a time, that each make one more. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static int map_page(int fd)
{
	return mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED;
}

int main(void)
{
	int fd = open("/proc/self/exe", O_RDONLY), status = 0;

	for (int i = 0; i < 2000 && !status; i++)
		status = map_page(fd);
	for (int i = 0; i < 3000 && !status; i++) {
		if (fork() == 0)
			_exit(map_page(fd));
		if (wait(&status) < 0)
			return 1;
	}
	return status != 0;
}
