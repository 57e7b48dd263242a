/* A tour of the C library, with callbacks, tail calls, signals and longjmp(). */
#include <math.h>
#include <regex.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEEP __attribute__((noinline))
#define WORDS 6

static sigjmp_buf escape;
static char words[WORDS][32];
static volatile double sum;

KEEP static int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

KEEP static void handle(int number)
{
	sum += (double)strlen(words[number % WORDS]);
	if (number == SIGUSR2)
		siglongjmp(escape, 1);
}

KEEP static void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		raise(SIGUSR2);
	sum += depth;
}

KEEP static void match(void)
{
	regex_t pattern;

	if (regcomp(&pattern, "[0-4]+", REG_EXTENDED))
		abort();
	sum += regexec(&pattern, words[0], 0, NULL, 0);
	regfree(&pattern);
}

KEEP void work(int round)
{
	raise(SIGUSR1);
	if (!sigsetjmp(escape, 1))
		descend(3);
	for (int i = 0; i < WORDS; i++)
		snprintf(words[i], sizeof(words[i]), "%.3f %x", sin(round + i) * exp(i), round);
	qsort(words, WORDS, sizeof(words[0]), compare);
	free(realloc(strdup(words[1]), (size_t)round * 16 + 1));
	sum += strtod(words[2], NULL);
	match();
}

int main(void)
{
	struct sigaction action = { .sa_handler = handle };

	sigaction(SIGUSR1, &action, NULL);
	sigaction(SIGUSR2, &action, NULL);
	for (int round = 0; round < 1000; round++)
		work(round);
}
