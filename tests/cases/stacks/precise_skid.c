/*
 * usage: precise_skid SAMPLES [COMMAND...]
 *
 * Stands in for a precise PMU. It stops a child, steps it by one instruction, and writes three
 * perf.data pipes with copies of the stack, in which each sample is of the same instruction:
 *
 *   exact.data  the address, registers and stack before the step: the right answer
 *   pebs.data   that address, also as the registers' own; all else from after the step
 *   skid.data   that address; the registers and the stack from after the step
 *
 * Without a command, the child runs main > outer > {left > {leaf, framed > leaf}, right > leaf}.
 */
#include "../case.h"

#ifdef __x86_64__
#include <linux/perf_event.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#define RECORD_ATTR 64
#define PAGE 4096UL
#define COPY_PAGES 8
#define ALL_BUT_SEGMENTS_AND_FLAGS 0xff01ff
#define START_MICROSECONDS 300000
#define MOST_EXTRA_STEPS 37

enum {
	EXACT,
	PEBS,
	SKID,
	FILE_COUNT
};

static volatile long sink;
static pid_t child;

KEEP long leaf(long n)
{
	return n * sink + 1;
}

/* Its frame has no fixed size, so it is unwound by the frame pointer. */
KEEP long framed(long n)
{
	volatile long room[(n & 3) + 1];

	room[0] = leaf(n);
	return room[0] + 1;
}

KEEP long left(long n)
{
	return leaf(n) + framed(n) * n;
}

KEEP long right(long n)
{
	return leaf(n) * n + leaf(n + 1);
}

KEEP void outer(void)
{
	for (long n = 0; sink >= 0; n++)
		sink = (left(n) + right(n)) & 1;
}

static void put(FILE *file, const void *data, size_t size)
{
	if (size && fwrite(data, size, 1, file) != 1)
		exit(1);
}

static void put_header(FILE *file, uint32_t type, uint16_t misc, size_t size)
{
	struct perf_event_header header = { type, misc, (uint16_t)(sizeof(header) + size) };

	put(file, &header, sizeof(header));
}

static uint64_t thread_word(void)
{
	return (uint64_t)child << 32 | (uint64_t)child;
}

static void put_mappings(FILE *file)
{
	char line[PAGE];
	FILE *maps;

	snprintf(line, sizeof(line), "/proc/%d/maps", child);
	maps = fopen(line, "r");
	if (!maps)
		exit(1);
	while (fgets(line, sizeof(line), maps)) {
		char path[PAGE] = "", *rest = strstr(line, " r-xp "), *name = strpbrk(line, "/[");
		uint64_t words[4] = { thread_word() };
		size_t size;

		if (!rest || !name)
			continue;
		words[3] = strtoull(rest + strlen(" r-xp "), NULL, 16);
		words[1] = strtoull(line, &rest, 16);
		words[2] = strtoull(rest + 1, NULL, 16) - words[1];
		memcpy(path, name, strcspn(name, "\n"));
		size = (strlen(path) + 8) & ~7UL;
		put_header(file, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, sizeof(words) + size);
		put(file, words, sizeof(words));
		put(file, path, size);
	}
	fclose(maps);
}

static FILE *begin_file(const char *name, int is_precise)
{
	const uint64_t header_size = 16, id = 1;
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN |
			       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_regs_user = ALL_BUT_SEGMENTS_AND_FLAGS,
		.sample_stack_user = COPY_PAGES * PAGE,
		.exclude_callchain_user = 1,
		.precise_ip = is_precise ? 2 : 0,
	};
	FILE *file = fopen(name, "w");

	if (!file)
		exit(1);
	put(file, "PERFILE2", 8);
	put(file, &header_size, sizeof(header_size));
	put_header(file, RECORD_ATTR, 0, sizeof(attr) + sizeof(id));
	put(file, &attr, sizeof(attr));
	put(file, &id, sizeof(id));
	put_mappings(file);
	return file;
}

/* Reads page by page, so that the end of the stack only shortens the copy. */
static uint64_t copy_stack(uint64_t sp, char *copy)
{
	struct iovec local = { copy, COPY_PAGES * PAGE }, pages[COPY_PAGES];
	ssize_t size;

	for (int i = 0; i < COPY_PAGES; i++) {
		uint64_t end = (sp | (PAGE - 1)) + 1;

		/* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the child */
		pages[i] = (struct iovec){ (void *)sp, end - sp };
		sp = end;
	}
	size = process_vm_readv(child, &local, 1, pages, COPY_PAGES, 0);
	return size < 0 ? 0 : (uint64_t)size & ~7UL;
}

static void put_sample(FILE *file, uint16_t misc, uint64_t ip, const struct user_regs_struct *r)
{
	static char copy[COPY_PAGES * PAGE];
	const uint64_t size = copy_stack(r->rsp, copy);
	const uint64_t head[] = { ip, thread_word(), 0, PERF_SAMPLE_REGS_ABI_64 };
	const uint64_t registers[] = { r->rax, r->rbx, r->rcx, r->rdx, r->rsi, r->rdi,
				       r->rbp, r->rsp, r->rip, r->r8,  r->r9,  r->r10,
				       r->r11, r->r12, r->r13, r->r14, r->r15 };

	put_header(file, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER | misc,
		   sizeof(head) + sizeof(registers) + size + 2 * sizeof(size));
	put(file, head, sizeof(head));
	put(file, registers, sizeof(registers));
	put(file, &size, sizeof(size));
	put(file, copy, size);
	put(file, &size, sizeof(size));
}

static struct user_regs_struct resume_until_stop(enum __ptrace_request request)
{
	struct user_regs_struct registers;
	int status;

	if (ptrace(request, child, 0, 0) || waitpid(child, &status, 0) < 0 || !WIFSTOPPED(status) ||
	    ptrace(PTRACE_GETREGS, child, 0, &registers))
		exit(1);
	return registers;
}

/* Some steps more spread the samples over instructions that interrupts seldom hit. */
static void take_sample(FILE **files, long number)
{
	struct user_regs_struct before = resume_until_stop(PTRACE_INTERRUPT), after;

	for (long i = 0; i < number % MOST_EXTRA_STEPS; i++)
		before = resume_until_stop(PTRACE_SINGLESTEP);
	if ((long)before.orig_rax < 0) {
		put_sample(files[EXACT], 0, before.rip, &before);
		after = resume_until_stop(PTRACE_SINGLESTEP);
		put_sample(files[SKID], PERF_RECORD_MISC_EXACT_IP, before.rip, &after);
		after.rip = before.rip;
		put_sample(files[PEBS], PERF_RECORD_MISC_EXACT_IP, before.rip, &after);
	}
	ptrace(PTRACE_CONT, child, 0, 0);
	usleep(100);
}

int main(int argc, char **argv)
{
	static const char *const names[] = { "exact.data", "pebs.data", "skid.data" };
	long samples = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	FILE *files[FILE_COUNT];

	child = fork();
	if (!child) {
		if (argc > 2)
			execvp(argv[2], argv + 2);
		else
			outer();
		_exit(1);
	}
	usleep(START_MICROSECONDS);
	if (child < 0 || ptrace(PTRACE_SEIZE, child, 0, PTRACE_O_EXITKILL)) {
		perror("ptrace");
		if (child > 0)
			kill(child, SIGKILL);
		return 1;
	}
	for (int i = 0; i < FILE_COUNT; i++)
		files[i] = begin_file(names[i], i != EXACT);
	for (long i = 0; i < samples; i++)
		take_sample(files, i);
	kill(child, SIGKILL);
	for (int i = 0; i < FILE_COUNT; i++)
		fclose(files[i]);
	return 0;
}
#else
int main(void)
{
	fputs("only x86_64 has precise events with stacks\n", stderr);
	return 1;
}
#endif
