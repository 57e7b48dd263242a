/* True path: main > hot, in a thread whose name holds a space, a semicolon, a newline and non-UTF-8. */
#include "../case.h"

#include <sys/prctl.h>

KEEP void hot(double s)
{
	BURN(s);
}
int main(int argc, char **argv)
{
	prctl(PR_SET_NAME, "a b;c) \xff\xfe\n1 2");
	hot(seconds(argc, argv));
}
