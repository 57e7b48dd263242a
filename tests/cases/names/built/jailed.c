/* Changes its root to the folder argv[1], and then runs main;hot;inner. */
#include "../../case.h"

INLINE void inner(void)
{
	BURN(0.2);
}

KEEP void hot(void)
{
	inner();
}

int main(int argc, char **argv)
{
	if (argc < 2 || chroot(argv[1]) || chdir("/"))
		return 1;
	hot();
	return 0;
}
