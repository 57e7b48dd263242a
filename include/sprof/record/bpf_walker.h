/*
 * The BPF programs that walk stacks in the kernel, and their maps. The walker owns both.
 *
 * A build with NO_BPF=1 lacks src/record/bpf. Guard each call from elsewhere with HAVE_BPF, a
 * constant, so that the compiler drops it.
 */
#pragma once

#include <sprof/collect/collector.h>
#include <sprof/record/bpf_shared.h>
#include <sprof/runtime/runtimes.h>

#ifdef SPROF_NO_BPF
#define HAVE_BPF 0
#else
#define HAVE_BPF 1
#endif

struct bpf_walker;

struct bpf_walker_options {
	u32 copy_size; /* of the stack copies that an unfinished walk falls back to */
	bool waits; /* load the programs that follow threads off the CPU too */
	bool runtimes; /* and the code that walks the frames of language runtimes */
	bool hooks; /* and the program for probes */
	u64 allocation_period; /* with its code for --alloc, unless this is 0 */
	bool follows_frees;
};

/* Loads the programs. An error says why this kernel or this user cannot run them. */
MUST_CHECK struct error *bpf_walker_load(const struct bpf_walker_options *options,
					 struct bpf_walker **loaded);
void bpf_walker_destroy(struct bpf_walker *walker);

/* bpf_walker_load(), in any build. */
static inline MUST_CHECK struct error *bpf_walker_create(const struct bpf_walker_options *options,
							 struct bpf_walker **created)
{
	if (HAVE_BPF)
		return bpf_walker_load(options, created);
	return error_remedy(error_new("this sprof was built without BPF"),
			    "build it without NO_BPF=1");
}

/* Returns NULL if stacks can be walked in BPF here. */
static inline MUST_CHECK struct error *bpf_walker_probe(void)
{
	struct bpf_walker *walker = NULL;

	TRY(bpf_walker_create(&(struct bpf_walker_options){ 0 }, &walker));
	if (HAVE_BPF)
		bpf_walker_destroy(walker);
	return NULL;
}

/* The program for every sampling event. */
int bpf_walker_program(const struct bpf_walker *walker);

/* From now on, a stack of @pid that has JIT code in it is copied. */
void bpf_walker_copy_jit_stacks(struct bpf_walker *walker, u32 pid);

bool bpf_walker_has_runtimes(const struct bpf_walker *walker);
struct runtime_walker bpf_walker_for_runtimes(struct bpf_walker *walker);
/* Tells the programs of the runtime in @file, if it has one. Any thread may call it. */
void bpf_walker_describe_file(struct bpf_walker *walker, u64 file_key, struct elf_file *file);

/* From now on, walks only @pids and their later children. */
MUST_CHECK struct error *bpf_walker_follow(struct bpf_walker *walker, const u32_vec *pids);

/* Channels carry the programs' output as raw sample data: a stack_message, unless noted. */
enum bpf_channel {
	CHANNEL_SAMPLE,
	CHANNEL_HOOK, /* the hits of probes */
	CHANNEL_HOOK_COPY, /* likewise, with a stack copy */
	CHANNEL_WAIT_STACK, /* of waits and wakers. From here on, the target's filter does not apply. */
	CHANNEL_WAIT_COPY, /* its samples carry a stack copy, as the user stack was not walked */
	CHANNEL_WAIT, /* a wait_message, sent from whichever task was running */
	CHANNEL_COUNT,
};

/* Opens @channel on @collector, and gives the index that its samples will have. */
MUST_CHECK struct error *bpf_walker_connect(struct bpf_walker *walker, enum bpf_channel channel,
					    struct collector *collector, u32 *index);

/* Connects those channels on a @cpu that has come online. */
MUST_CHECK struct error *bpf_walker_connect_cpu(struct bpf_walker *walker,
						const struct collector *collector, u32 cpu);

typedef VEC(struct sleeper_message) sleeper_vec;

/* Attaches to the scheduler's tracepoints. No wait is counted before the next function runs. */
MUST_CHECK struct error *bpf_walker_attach_waits(struct bpf_walker *walker);
/* The first call starts counting waits. Lists the threads that have been asleep since then. */
MUST_CHECK struct error *bpf_walker_list_sleepers(struct bpf_walker *walker, sleeper_vec *sleepers);
/* Flushes the off-CPU time not yet sent, including that of waits still in progress. */
MUST_CHECK struct error *bpf_walker_sweep_waits(struct bpf_walker *walker);

/* Where the registers are in a sleeper_message. */
const struct walker_machine *bpf_walker_machine(void);
