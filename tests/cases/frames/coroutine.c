/* True path: (the C library's start of a context) > body > hot, on a stack from makecontext(). */
#include "../case.h"

#include <ucontext.h>

static double secs;

KEEP void hot(void)
{
	BURN(secs);
}
KEEP void body(void)
{
	hot();
}
int main(int argc, char **argv)
{
	static char stack[65536];
	static ucontext_t home, fiber;

	secs = seconds(argc, argv);
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	fiber.uc_link = &home;
	makecontext(&fiber, body, 0);
	return swapcontext(&home, &fiber);
}
