#include "tracee.h"

#include <sprof/base/memory.h>

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#define EXIT_STOP (SIGTRAP | PTRACE_EVENT_EXIT << 8)

static void request(const struct tracee *tracee, int what, u64 address, u64 data)
{
	if (ptrace(what, tracee->pid, address, data))
		err(STATUS_BROKEN, "ptrace request %d", what);
}

static u64 peek(const struct tracee *tracee, u64 address)
{
	long word;

	errno = 0;
	word = ptrace(PTRACE_PEEKDATA, tracee->pid, address, NULL);
	if (errno)
		err(STATUS_BROKEN, "cannot read the program's memory at %#llx", address);
	return (u64)word;
}

static void move_registers(const struct tracee *tracee, int what, struct user_regs_struct *all)
{
	struct iovec buffer = { all, sizeof(*all) };

	request(tracee, what, NT_PRSTATUS, (uintptr_t)&buffer);
}

#ifdef __x86_64__

#define PC rip
#define SP rsp
#define BREAKPOINT 0xccULL
#define BREAKPOINT_MASK 0xffULL

static u8 code_byte(const struct tracee *tracee, u64 address)
{
	/* An aligned word never reaches into the next page, which may be unmapped. */
	return (u8)(peek(tracee, address & ~7ULL) >> address % 8 * 8);
}

/* The oracle reads opcodes by itself, so that it shares no fault with the product's decoder. */
static enum step_kind next_instruction(const struct tracee *tracee)
{
	u64 at = tracee->pc;
	u8 opcode, operation;

	do
		opcode = code_byte(tracee, at++);
	while ((opcode & 0xf0) == 0x40 || (opcode && strchr("\x2e\x3e\x66\x67\xf2\xf3", opcode)));
	switch (opcode) {
	case 0xe8:
		return STEP_CALL;
	case 0xc2:
	case 0xc3:
		return STEP_LEAP;
	case 0x0f:
		return code_byte(tracee, at) == 0x05 ? STEP_SYSCALL : STEP_PLAIN;
	case 0xff:
		operation = code_byte(tracee, at) >> 3 & 7;
		return operation == 2 ? STEP_CALL : operation == 4 ? STEP_LEAP : STEP_PLAIN;
	default:
		return STEP_PLAIN;
	}
}

struct resumption tracee_caller(const struct tracee *tracee)
{
	return (struct resumption){ peek(tracee, tracee->sp), tracee->sp + sizeof(u64) };
}

struct resumption tracee_interrupted(const struct tracee *tracee)
{
	u64 saved = tracee->sp + sizeof(u64) + offsetof(ucontext_t, uc_mcontext.gregs);

	return (struct resumption){ peek(tracee, saved + REG_RIP * sizeof(u64)),
				    peek(tracee, saved + REG_RSP * sizeof(u64)) };
}

#else

#define PC pc
#define SP sp
#define BREAKPOINT 0xd4200000ULL
#define BREAKPOINT_MASK 0xffffffffULL

static enum step_kind next_instruction(const struct tracee *tracee)
{
	u32 word = (u32)(peek(tracee, tracee->pc & ~7ULL) >> tracee->pc % 8 * 8);

	/* bl; then the branches to a register, of which the calls have bit 21 set. */
	if ((word & 0xfc000000) == 0x94000000)
		return STEP_CALL;
	if ((word & 0xfe000000) == 0xd6000000)
		return word & 1U << 21 ? STEP_CALL : STEP_LEAP;
	return word == 0xd4000001 ? STEP_SYSCALL : STEP_PLAIN;
}

struct resumption tracee_caller(const struct tracee *tracee)
{
	struct user_regs_struct all;

	move_registers(tracee, PTRACE_GETREGSET, &all);
	return (struct resumption){ all.regs[30], tracee->sp };
}

struct resumption tracee_interrupted(const struct tracee *tracee)
{
	u64 context = tracee->sp + sizeof(siginfo_t);

	return (struct resumption){ peek(tracee, context + offsetof(ucontext_t, uc_mcontext.pc)),
				    peek(tracee, context + offsetof(ucontext_t, uc_mcontext.sp)) };
}

#endif

/* Returns the signal of the stop, or EXIT_STOP. */
static int await_stop(struct tracee *tracee)
{
	struct user_regs_struct all;
	int status;

	if (waitpid(tracee->pid, &status, 0) < 0 || !WIFSTOPPED(status))
		errx(STATUS_BROKEN, "the program did not start, or was killed");
	move_registers(tracee, PTRACE_GETREGSET, &all);
	tracee->pc = all.PC;
	tracee->sp = all.SP;
	status >>= 8;
	tracee->signal = status == SIGTRAP || status == EXIT_STOP ? 0 : status;
	return status;
}

void tracee_start(struct tracee *tracee, char **command)
{
	*tracee = (struct tracee){ fork() };
	if (!tracee->pid) {
		/* The oracle's standard output is for its verdict. */
		dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
		if (!ptrace(PTRACE_TRACEME, 0, NULL, NULL))
			execvp(command[0], command);
		err(STATUS_BROKEN, "cannot trace %s", command[0]);
	}
	await_stop(tracee);
	request(tracee, PTRACE_SETOPTIONS, 0, PTRACE_O_EXITKILL | PTRACE_O_TRACEEXIT);
}

static void run_to_address(struct tracee *tracee, u64 address)
{
	u64 original = peek(tracee, address);
	struct user_regs_struct all;
	int stop;

	request(tracee, PTRACE_POKETEXT, address, (original & ~BREAKPOINT_MASK) | BREAKPOINT);
	do {
		request(tracee, PTRACE_CONT, 0, (u64)tracee->signal);
		stop = await_stop(tracee);
		if (stop == EXIT_STOP)
			errx(STATUS_BROKEN, "the program ended before it called the function");
	} while (stop != SIGTRAP);
	request(tracee, PTRACE_POKETEXT, address, original);
	move_registers(tracee, PTRACE_GETREGSET, &all);
	all.PC = tracee->pc = address;
	move_registers(tracee, PTRACE_SETREGSET, &all);
}

static u64 entry_point(const struct tracee *tracee)
{
	AUTO_FREE char *path = string_format("/proc/%d/auxv", tracee->pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf64_auxv_t entry;

	while (read(fd, &entry, sizeof(entry)) == sizeof(entry))
		if (entry.a_type == AT_ENTRY)
			return entry.a_un.a_val;
	errx(STATUS_BROKEN, "%s gives no entry point", path);
}

struct symbol_search {
	const char *name;
	u64 address;
};

static int search_module(Dwfl_Module *module, void **data UNUSED, const char *path UNUSED,
			 Dwarf_Addr start UNUSED, void *argument)
{
	struct symbol_search *search = argument;

	for (int i = 1; i < dwfl_module_getsymtab(module); i++) {
		GElf_Sym symbol;
		GElf_Addr address;
		const char *name =
			dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);

		if (name && symbol.st_shndx != SHN_UNDEF && strcmp(name, search->name) == 0) {
			search->address = address;
			return DWARF_CB_ABORT;
		}
	}
	return DWARF_CB_OK;
}

void tracee_run_to(struct tracee *tracee, const char *function)
{
	struct symbol_search search = { function };
	Dwfl *modules;

	/* By then the libraries are loaded. */
	run_to_address(tracee, entry_point(tracee));
	modules = tracee_modules(tracee);
	dwfl_getmodules(modules, search_module, &search, 0);
	dwfl_end(modules);
	if (!search.address)
		errx(STATUS_BROKEN, "the program has no function %s", function);
	run_to_address(tracee, search.address);
}

enum step_kind tracee_step(struct tracee *tracee)
{
	enum step_kind kind = next_instruction(tracee);
	struct tracee before = *tracee;
	siginfo_t cause;

	request(tracee, PTRACE_SINGLESTEP, 0, (u64)tracee->signal);
	if (await_stop(tracee) == EXIT_STOP)
		return STEP_EXIT;
	/* A signal stops the program before the instruction, or in a system call. */
	if (tracee->signal)
		return kind == STEP_SYSCALL && tracee->pc != before.pc ? kind : STEP_PLAIN;
	if (!before.signal)
		return kind;
	/* Entry to a handler is reported by ptrace_notify(), whose code is the signal's number. */
	request(tracee, PTRACE_GETSIGINFO, 0, (uintptr_t)&cause);
	return cause.si_code == SIGTRAP ? STEP_HANDLER : kind;
}

void tracee_kill(struct tracee *tracee)
{
	int status;

	kill(tracee->pid, SIGKILL);
	do
		ptrace(PTRACE_CONT, tracee->pid, NULL, NULL);
	while (waitpid(tracee->pid, &status, 0) > 0 && WIFSTOPPED(status));
}

static int find_no_debug_file(Dwfl_Module *module UNUSED, void **data UNUSED,
			      const char *name UNUSED, Dwarf_Addr start UNUSED,
			      const char *path UNUSED, const char *link UNUSED,
			      GElf_Word checksum UNUSED, char **found UNUSED)
{
	return -1;
}

Dwfl *tracee_modules(const struct tracee *tracee)
{
	static const Dwfl_Callbacks callbacks = { dwfl_linux_proc_find_elf, find_no_debug_file };
	Dwfl *modules = dwfl_begin(&callbacks);

	if (!modules || dwfl_linux_proc_report(modules, tracee->pid) ||
	    dwfl_report_end(modules, NULL, NULL))
		errx(STATUS_BROKEN, "cannot list the program's files: %s", dwfl_errmsg(-1));
	return modules;
}
