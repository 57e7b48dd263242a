/*
 * A probe: an event that fires when a thread reaches one of some instructions. probe/probes.h finds
 * and installs them. A probe belongs to its event, and owns its sites.
 */
#pragma once

#include <sprof/base/error.h>

#include <linux/perf_event.h>

enum probe_kind {
	PROBE_NONE,
	PROBE_USER,
	PROBE_USER_RETURN,
	PROBE_MARKER, /* USDT */
	PROBE_KERNEL,
	PROBE_KERNEL_RETURN,
	PROBE_ALLOCATIONS, /* the event of --alloc, which has no sites and is always hooked */
};

struct probe_site {
	char *place; /* the path of a file, or a kernel function's name or address */
	u64 offset; /* in the file */
	u64 semaphore; /* the offset of a counter that the kernel raises meanwhile, or 0 */
};

struct probe {
	enum probe_kind kind;
	VEC(struct probe_site) sites;
	u64 tracepoint; /* the id under which it is defined in tracefs; 0 to open it by its PMU */
	bool is_hooked; /* a BPF program makes its samples, so its event is opened as a dummy */
};

/* "uprobe", "usdt" and so on. */
const char *probe_kind_name(enum probe_kind kind);
/* The kind whose name and a colon begin @text. */
enum probe_kind probe_kind_of(const char *text);
/* The length of the probe that begins the list @text. A template's arguments may hold commas. */
size_t probe_text_length(const char *text);

static inline bool probe_kind_is_kernel(enum probe_kind kind)
{
	return kind == PROBE_KERNEL || kind == PROBE_KERNEL_RETURN;
}

static inline bool probe_kind_is_return(enum probe_kind kind)
{
	return kind == PROBE_USER_RETURN || kind == PROBE_KERNEL_RETURN;
}

/* Copies @place. A site that @probe has already is not added again. */
void probe_add_site(struct probe *probe, const char *place, u64 offset, u64 semaphore);
/* Accepts NULL. */
void probe_destroy(struct probe *probe);

/* @attr as perf_event_open() needs it for @probe, which may be NULL. It may point into @probe. */
struct perf_event_attr probe_attributes(const struct probe *probe, struct perf_event_attr attr);
/* Why the kernel refused to define or open @probe with @errnum. */
MUST_CHECK NEVER_NULL struct error *probe_explain_refusal(const struct probe *probe, int errnum);
