/* True path: main > hot, with $SECRET in main's frame. */
#include "../case.h"

KEEP void hot(double s, const char *secret)
{
	BURN(s);
	__asm__ volatile("" : : "r"(secret) : "memory");
}
int main(int argc, char **argv)
{
	char secret[64];

	snprintf(secret, sizeof secret, "%s", getenv("SECRET") ?: "");
	hot(seconds(argc, argv), secret);
}
