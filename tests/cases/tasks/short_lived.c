/* True path: main > child > hot, in a series of forked children that live 0.5 ms each. */
#include "../case.h"

#include <sys/wait.h>

KEEP void hot(void)
{
	for (double end = now() + 0.0005; now() < end;)
		SPIN(10000);
}
KEEP void child(void)
{
	hot();
	_exit(0);
}
int main(int argc, char **argv)
{
	for (double end = now() + seconds(argc, argv); now() < end; wait(NULL))
		if (fork() == 0)
			child();
}
