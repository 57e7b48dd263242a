/*
 * The linker folds two functions into one, and only the second runs. Whichever name is
 * shown must be marked as folded, and have its own inlined function and its own line.
 */
#include "../../case.h"

INLINE void first_part(void)
{
	BURN(0.1); /* in first */
}

INLINE void second_part(void)
{
	BURN(0.1); /* in second */
}

__attribute__((noinline)) void first(void)
{
	first_part();
}

__attribute__((noinline)) void second(void)
{
	second_part();
}

int main(int argc, char **argv)
{
	(void)argv;
	if (argc > 5)
		first();
	second();
	return 0;
}
