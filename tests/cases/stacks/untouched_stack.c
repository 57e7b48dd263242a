/*
 * True path: main > spacious > child > hot, in a forked child. The frame of main lies on a page of
 * the stack that the child never touches.
 */
#include "../case.h"

#include <sys/wait.h>

KEEP void hot(double s)
{
	BURN(s);
}
KEEP void child(double s)
{
	hot(s);
	_exit(0);
}
KEEP void spacious(double s)
{
	volatile char pad[12288];

	pad[0] = 0;
	if (fork() == 0)
		child(s);
	wait(NULL);
	(void)pad[0];
}
int main(int argc, char **argv)
{
	spacious(seconds(argc, argv));
}
