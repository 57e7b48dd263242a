#include "guard.h"

#include <sprof/base/file.h>

#include <errno.h>
#include <signal.h>

/* Every catchable signal that ends the process by default, and SIGTSTP. */
static const int guarded_signals[] = {
	SIGHUP,	 SIGINT,  SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS,  SIGFPE, SIGUSR1,
	SIGSEGV, SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ, SIGSYS, SIGTSTP,
};

/* Signal handlers and exit() take no argument, so this cannot be anything but global. */
static struct {
	volatile sig_atomic_t holds_terminal;
	volatile sig_atomic_t resumed;
	bool hooked_exit;
	struct terminal_state shell, program;
	struct sigaction earlier[NSIG];
} guard;

/*
 * A terminal that has gone away needs nothing restored, so errors are dropped.
 * The modes come first: in the background they stop us until the terminal is ours.
 */
static void enter_state(const struct terminal_state *state)
{
	if (tcsetattr(STDOUT_FILENO, TCSADRAIN, &state->modes) == 0 &&
	    file_write_all(STDOUT_FILENO, state->sequence, strlen(state->sequence)) == 0)
		tcdrain(STDOUT_FILENO);
}

/* Returns false if there was nothing to give back, as when a stopped process is killed. */
static bool give_back(void)
{
	if (!guard.holds_terminal)
		return false;
	guard.holds_terminal = false;
	enter_state(&guard.shell);
	return true;
}

static void give_back_at_exit(void)
{
	give_back();
}

/* Restores the terminal and takes the signal's default action. Only a stop returns from that. */
static void handle_signal(int number)
{
	int saved_errno = errno;
	bool held = give_back();
	struct sigaction ours;

	sigaction(number, &guard.earlier[number], &ours);
	raise(number);
	sigaction(number, &ours, NULL);
	if (held) {
		enter_state(&guard.program);
		guard.holds_terminal = guard.resumed = true;
	}
	errno = saved_errno;
}

void guard_arm(const struct terminal_state *shell, const struct terminal_state *program)
{
	struct sigaction action = { .sa_handler = handle_signal,
				    .sa_flags = SA_NODEFER | SA_RESTART };

	guard.shell = *shell;
	guard.program = *program;
	guard.holds_terminal = true;
	if (!guard.hooked_exit)
		guard.hooked_exit = atexit(give_back_at_exit) == 0;
	for (size_t i = 0; i < ARRAY_SIZE(guarded_signals); i++) {
		int number = guarded_signals[i];

		if (guard.earlier[number].sa_handler != SIG_IGN)
			sigaction(number, &action, NULL);
	}
}

void guard_prepare(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(guarded_signals); i++)
		sigaction(guarded_signals[i], NULL, &guard.earlier[guarded_signals[i]]);
}

void guard_disarm(void)
{
	guard.holds_terminal = false;
	for (size_t i = 0; i < ARRAY_SIZE(guarded_signals); i++)
		sigaction(guarded_signals[i], &guard.earlier[guarded_signals[i]], NULL);
}

bool guard_take_resumed(void)
{
	bool resumed = guard.resumed;

	guard.resumed = false;
	return resumed;
}
