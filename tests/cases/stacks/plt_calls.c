/*
 * True path: main > call_often > toascii, or its PLT stub.
 * With LD_BIND_NOT=1 every call also goes through the dynamic loader's resolver.
 */
#include "../case.h"

int library_function(int) __asm__("toascii");

KEEP void call_often(double s)
{
	for (double end = now() + s; now() < end;)
		for (int i = 0; i < 10000; i++)
			library_function(i);
}
int main(int argc, char **argv)
{
	call_often(seconds(argc, argv));
}
