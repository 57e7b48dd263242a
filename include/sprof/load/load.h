/*
 * Loads any supported input into a profile, which the caller owns: perf.data in file or pipe form,
 * merged files, pprof, and the text of perf script, folded stacks, DTrace and bpftrace. Each is recognised by its
 * content.
 */
#pragma once

#include <sprof/base/error.h>
#include <sprof/load/detail.h>
#include <sprof/unwind/unwind.h>

#include <sys/stat.h>

struct load_progress {
	const char *activity; /* "reading perf.data" */
	u64 done;
	u64 total; /* 0 where it is not known */
};

enum load_depth {
	LOAD_EVERYTHING,
	LOAD_STATS, /* sources with their record counts, and events with their totals */
	LOAD_HEADER, /* sources with their header lines, and events without samples */
};

/* What becomes of branch stacks. */
enum branch_use {
	BRANCHES_UNUSED, /* unless they hold call stacks */
	BRANCHES_AS_SAMPLES, /* each branch is a sample of weight 1, with its traits */
	BRANCHES_AS_BLOCKS, /* so is the code between two branches, weighted by its cycles */
	BRANCHES_AS_HISTORY, /* their ends are frames, between the sampled address and its callers */
};

/* Zero gives the defaults. Callbacks run on the caller's thread. */
struct load_options {
	const char *symfs;
	const char *kallsyms;
	const char *vmlinux;
	bool no_demangle;
	bool no_inline;
	bool runtime_internals; /* keep a runtime's own frames between those of the program */
	bool short_names;
	bool source_lines; /* fill in the file and line of each frame */
	bool keep_timeline;
	bool keep_cpus;
	bool keep_waits; /* their counts, lengths and wakers; it needs @keep_timeline */
	bool keep_command_lines;
	bool keep_runs; /* tell apart the threads of each run, so that inputs share none */
	bool force; /* read a file that belongs to neither the user nor root */
	enum load_depth depth;
	enum unwind_backend unwinder; /* for samples that hold a copy of the stack */
	int output_fd; /* if not 0, where @observe writes; a folder's scan skips that file */

	/* These apply to recordings, and not to text. */
	u32 traits; /* a bit for each trait to keep */
	enum branch_use branches;
	bool weigh_by_latency; /* a sample weighs its TRAIT_WEIGHT, and not its period */
	/* A call stack of branches begins at the last call's target, and not at the sampled address. */
	bool shows_call_entry;
	bool raw_traces; /* a tracepoint's text is NAME=VALUE for each field */
	bool ignore_vmlinux; /* do not look for the kernel's image */
	bool keep_file_order; /* do not sort the records by time */
	const char *switch_on, *switch_off; /* events whose samples begin and end what is kept */
	bool keep_switches; /* keep those samples too */
	bool details; /* @observe gets a sample's detail, and no traits */
	bool locate_branches; /* with the ends of its branches */
	struct record_types records; /* @observe gets these too, in order */

	struct notes *notes; /* may be NULL */
	void *progress_context, *context; /* for @progress and @observe, which may be NULL */
	void (*progress)(void *context, const struct load_progress *progress);
	/*
	 * Gets each sample in time order, input by input, with its frames named. An off-CPU sample
	 * is ordered by the end of its wait, and has the time of its start. An error ends the load, which returns it.
	 */
	struct error *(*observe)(void *context, const struct profile *profile,
				 const struct profile_sample *sample);
};

/*
 * Adds @count inputs to @profile, each as one source. A path is a file, "-" for
 * standard input, or a folder, which stands for the profiles directly in it.
 * After an error @profile is fit only for profile_deinit().
 */
MUST_CHECK struct error *load_profile(struct profile *profile, const char *const *paths,
				      size_t count, const struct load_options *options);

/* Borrows the @profile of the file at @path. An error ends the load, which returns it. */
typedef struct error *profile_consumer(void *context, const char *path,
				       const struct profile *profile);
/* Like load_profile(), but gives each file a profile of its own, so memory holds one at a time. */
MUST_CHECK struct error *load_each(const char *const *paths, size_t count,
				   const struct load_options *options, profile_consumer *consume,
				   void *context);

/* Whether load_profile() would take anything from @file if it were given @path. */
bool load_would_read(const char *path, const struct stat *file);
