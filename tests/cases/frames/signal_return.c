/*
 * True path: main > send > raise > ... > (signal frame) > handler > hot, and the same up to the
 * signal frame for the time in sigreturn(). "info" as argv[2] asks for a frame with a siginfo_t.
 */
#include "../case.h"

#include <signal.h>

KEEP void hot(void)
{
	SPIN(2000);
}
KEEP void handler(int sig __attribute__((unused)))
{
	hot();
}
KEEP void send(void)
{
	raise(SIGUSR1);
}
int main(int argc, char **argv)
{
	sigaction(SIGUSR1,
		  &(struct sigaction){ .sa_handler = handler,
				       .sa_flags = argc > 2 ? SA_SIGINFO : 0 },
		  NULL);
	while ((double)clock() < seconds(argc, argv) * CLOCKS_PER_SEC)
		for (int i = 0; i < 1000; i++)
			send();
}
