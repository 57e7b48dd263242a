/*
 * The child process for the demanglers that take no limit. A request is a language and a name; an
 * answer is an outcome and a text. A name that takes too long ends the child, and stays mangled.
 *
 * LLVM knows the C++20 names that libiberty does not. Its library is over 100 MB, so only this
 * process loads it, and only for such a name.
 */
#include "languages.h"

#include <sprof/base/limits.h>

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>

#define LIMIT_NAME_CPU_US 200000
#define MOST_FAILURES 8
#define OLDEST_LLVM 19
#define NEWEST_LLVM 30

/* llvm::itaniumDemangle(std::string_view, bool with_parameters) and llvm::rustDemangle(). */
#define STRING_VIEW "St17basic_string_viewIcSt11char_traitsIcEE"
#define LLVM_CXX "_ZN4llvm15itaniumDemangleE" STRING_VIEW "b"
#define LLVM_RUST "_ZN4llvm12rustDemangleE" STRING_VIEW

/* As libstdc++ lays it out. The symbols above exist only in a build that uses libstdc++. */
struct string_view {
	size_t length;
	const char *text;
};

enum outcome {
	OUTCOME_DEMANGLED,
	OUTCOME_REFUSED,
	OUTCOME_NO_LLVM
};

struct llvm {
	bool is_tried;
	char *(*cxx)(struct string_view name, bool with_parameters);
	char *(*rust)(struct string_view name);
};

static bool load_llvm(struct llvm *llvm)
{
	for (int major = NEWEST_LLVM; !llvm->is_tried && major >= OLDEST_LLVM; major--) {
		AUTO_FREE char *name = string_format("libLLVM.so.%d.1", major);
		void *library = dlopen(name, RTLD_LAZY);

		llvm->cxx = library ? dlsym(library, LLVM_CXX) : NULL;
		llvm->rust = library ? dlsym(library, LLVM_RUST) : NULL;
		if (llvm->cxx && llvm->rust)
			break;
	}
	llvm->is_tried = true;
	return llvm->cxx && llvm->rust;
}

/* libiberty always gives a D function its parameters, and may put attributes after them. */
static char *without_parameters(char *name)
{
	char *at = name ? strrchr(name, ')') : NULL;

	if (!at || strchr(at, '.'))
		return name;
	for (size_t depth = 0; at > name; at--) {
		depth += *at == ')';
		if (*at == '(' && !--depth) {
			*at = '\0';
			break;
		}
	}
	return name;
}

/* Returns NULL if it is not a name of that language. */
static char *run_demangler(const struct llvm *llvm, enum child_language language, const char *name)
{
	const struct string_view view = { strlen(name), name };
	AUTO_FREE char *ada = NULL;

	switch (language) {
	case LANGUAGE_CXX:
		return llvm->cxx(view, false);
	case LANGUAGE_RUST:
		return llvm->rust(view);
	case LANGUAGE_D:
		return without_parameters(dlang_demangle(name, DMGL_NO_OPTS));
	default:
		ada = ada_demangle(name, DMGL_NO_OPTS);
		return ada[0] == '<' ? NULL : TAKE(ada);
	}
}

static void limit_cpu_time(long microseconds)
{
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_usec = microseconds }, NULL);
}

static void answer(int socket, struct llvm *llvm, enum child_language language, const char *name)
{
	AUTO_FREE char *text = NULL;
	AUTO_FREE char *message = NULL;
	enum outcome outcome = OUTCOME_NO_LLVM;

	if (language == LANGUAGE_D || language == LANGUAGE_ADA || load_llvm(llvm)) {
		limit_cpu_time(LIMIT_NAME_CPU_US);
		text = run_demangler(llvm, language, name);
		limit_cpu_time(0);
		outcome = text && strlen(text) <= LIMIT_NAME_LENGTH ? OUTCOME_DEMANGLED :
								      OUTCOME_REFUSED;
	}
	message = string_format("%c%s", outcome, outcome == OUTCOME_DEMANGLED ? text : "");
	send(socket, message, 1 + strlen(message + 1), MSG_NOSIGNAL);
}

/* It ends when the parent closes the socket, and must keep none of the parent's files open. */
static _Noreturn void serve(int socket)
{
	char request[1 + LIMIT_MANGLED_LENGTH + 1];
	struct llvm llvm = { 0 };
	sigset_t blocked;
	ssize_t length;

	sigfillset(&blocked);
	sigdelset(&blocked, SIGPROF);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	(void)signal(SIGPROF, SIG_DFL);
	dup2(socket, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	while ((length = recv(STDIN_FILENO, request, sizeof(request) - 1, 0)) > 0) {
		request[length] = '\0';
		answer(STDIN_FILENO, &llvm, (enum child_language)request[0], request + 1);
	}
	_exit(0);
}

static bool start_child(struct demangler *demangler)
{
	int sockets[2];
	pid_t child;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		return false;
	child = fork();
	if (!child)
		serve(sockets[1]);
	close(sockets[1]);
	if (child < 0) {
		close(sockets[0]);
		return false;
	}
	demangler->child = child;
	demangler->socket = sockets[0];
	return true;
}

static void stop_child(struct demangler *demangler)
{
	if (!demangler->child)
		return;
	shutdown(demangler->socket, SHUT_RDWR);
	close(demangler->socket);
	TEMP_FAILURE_RETRY(waitpid(demangler->child, NULL, 0));
	demangler->child = 0;
}

bool demangle_in_child(struct demangler *demangler, enum child_language language, const char *name,
		       struct output *out)
{
	AUTO_FREE char *request = string_format("%c%s", language, name);
	AUTO_FREE char *reply = memory_resize(NULL, 1 + LIMIT_NAME_LENGTH, 1);
	ssize_t length = 0;

	if (!demangler || demangler->failures >= MOST_FAILURES)
		return false;
	if ((demangler->child || start_child(demangler)) &&
	    TEMP_FAILURE_RETRY(send(demangler->socket, request, strlen(request), MSG_NOSIGNAL)) > 0)
		length = TEMP_FAILURE_RETRY(
			recv(demangler->socket, reply, 1 + LIMIT_NAME_LENGTH, 0));
	if (length <= 0) {
		stop_child(demangler);
		demangler->failures++;
		return false;
	}
	demangler->lacks_llvm |= reply[0] == OUTCOME_NO_LLVM;
	output_bytes(out, reply + 1, (size_t)length - 1);
	return reply[0] == OUTCOME_DEMANGLED;
}

void demangler_deinit(struct demangler *demangler, struct notes *notes)
{
	stop_child(demangler);
	if (demangler->lacks_llvm)
		notes_add(
			notes,
			error_remedy(
				error_new(
					"some names stay mangled, as they are too new for libiberty"),
				"install the library of LLVM %d or later (libllvm%d, llvm-libs)",
				OLDEST_LLVM, OLDEST_LLVM));
}
