/*
 * True path: begin > body > hot, when it is linked with -e begin. Like Zig's _start, that entry
 * point has the unwind rules of any other function.
 */
#include "../case.h"

KEEP void hot(void)
{
	BURN(0.4);
}
KEEP void body(void)
{
	hot();
	_exit(0);
}
#ifdef __x86_64__
__attribute__((force_align_arg_pointer))
#endif
KEEP void
begin(void)
{
	body();
}
int main(void)
{
	begin();
}
