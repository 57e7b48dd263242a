/*
 * Hosts with PMUs that are not at hand: their folders in sysfs, and the answers that their kernels
 * give to perf_event_open(). The rules are those of kernel/events/core.c and of each driver.
 *
 * A driver is one function and a PMU one row of a table. To cover another attribute,
 * give struct fake_pmu its capability and the driver its rule.
 */
#pragma once

#include <sprof/collect/open.h>

#include <stdarg.h>

#define FAKE_CPU_COUNT 8U
#define FAKE_MOST_PMUS 2
#define LINUX(major, minor) ((major)*100 + (minor))

struct fake_host;

/* One call of perf_event_open(). A driver may rewrite @attr for another PMU, as AMD's does. */
struct fake_call {
	const struct fake_host *host;
	struct perf_event_attr attr;
	struct event_target target;
};

struct fake_pmu {
	const char *name;
	u32 type;
	/* Returns 0, ENOENT for an event that is not this PMU's, or another errno. */
	int (*init_event)(const struct fake_pmu *pmu, struct fake_call *call);
	const char *const *files; /* of its folder: pairs of a path and a text, then NULL */
	u32 first_cpu;
	u32 cpu_count; /* 0 if it serves all, and has no list of them */
	u32 best_precision;
	u64 branch_filters; /* the bits of branch_sample_type that it takes */
};

struct fake_host {
	const char *name;
	int version; /* of Linux */
	struct fake_pmu pmus[FAKE_MOST_PMUS];
};

extern const struct fake_host fake_intel, fake_intel_hybrid, fake_amd, fake_amd_6_1, fake_apple_m1,
	fake_big_little;

void fake_host_write_sysfs(const struct fake_host *host, const char *root);
/* Returns 0 or an errno, as with kernel.perf_event_paranoid at 2. */
int fake_host_open(struct fake_call call, bool is_root);
/* The body of a test's own syscall(). Any call but perf_event_open() fails. */
long fake_host_syscall(const struct fake_host *host, bool is_root, long number, va_list arguments);
/* Appends the sample that the kernel would write for an event of this thread, at a user's @ip. */
void fake_host_sample(byte_vec *to, const struct perf_event_attr *attr, u64 ip,
		      const struct perf_branch_entry *branches, size_t branch_count);
