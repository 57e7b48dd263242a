/*
 * The linker drops dead() and leaves its line table at address 0, where it is long enough to
 * overlap hot(). Every sample is on the line marked HOT.
 */
#define TIMES_4(code) code code code code
#define TIMES_16(code) TIMES_4(TIMES_4(code))

static volatile unsigned long sink;

static inline __attribute__((always_inline)) void dead_part(void)
{
	sink += 3;
}

void dead(void)
{
	TIMES_4(TIMES_16(TIMES_16(dead_part();)))
}

__attribute__((noinline)) void hot(void)
{
	/* clang-format off */
	for (unsigned long i = 0; i < 100000000; i++) sink += i; /* HOT */
	/* clang-format on */
}

int main(void)
{
	hot();
	return 0;
}
