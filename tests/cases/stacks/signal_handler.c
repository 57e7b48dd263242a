/* True path: main > interrupted > (signal frame) > handler > hot. */
#include "../case.h"

#include <signal.h>

static double secs;
static volatile sig_atomic_t ready, done;
KEEP void hot(void)
{
	BURN(secs);
}
KEEP void handler(int sig)
{
	/* On a slow machine, a signal may come before there is a loop to interrupt. */
	if (!ready || done)
		return;
	hot();
	done = sig;
}
KEEP void interrupted(void)
{
	ready = 1;
	while (!done)
		;
}
int main(int argc, char **argv)
{
	static char alt[65536]; /* any argv[2]: run the handler on an alternate stack */
	secs = seconds(argc, argv);
	sigaltstack(&(stack_t){ .ss_sp = alt, .ss_size = sizeof alt }, NULL);
	sigaction(SIGALRM,
		  &(struct sigaction){ .sa_handler = handler,
				       .sa_flags = argc > 2 ? SA_ONSTACK : 0 },
		  NULL);
	ualarm(5000, 5000);
	interrupted();
}
