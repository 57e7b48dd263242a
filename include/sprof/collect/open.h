/*
 * perf_event_open(), with fallbacks for what the kernel or the user's privileges do not allow, and
 * errors that explain a refusal. The caller owns the descriptors.
 *
 * The order of calls: fill in each event's attributes; event_list_negotiate(), once, which leaves
 * attributes that the kernel takes; then event_open() for each CPU and thread.
 */
#pragma once

#include <sprof/event/spec.h>

/* The task, CPU or cgroup that an event measures, as perf_event_open() takes it. */
struct event_target {
	s32 pid; /* a thread; 0 for this one; -1 for all; a cgroup's descriptor */
	s32 cpu; /* -1 for any */
	bool is_cgroup;
};

/*
 * Tries @event on this thread, or on a whole CPU if @cpu_wide, and changes it until the kernel
 * accepts: it lowers the precision if the event asks for the best available, excludes the kernel if
 * the user may not profile it (the name gains ":u"), and drops the optional fields that the kernel
 * refuses: build_id, cgroup and PERF_SAMPLE_CGROUP, bpf_event, ksymbol, namespaces, text_poke,
 * PERF_FORMAT_LOST, use_clockid, comm_exec, exclude_guest. What the user loses by it goes to
 * @notes.
 *
 * On failure @event is as it was.
 */
MUST_CHECK struct error *event_negotiate(struct event_spec *event, bool cpu_wide,
					 struct notes *notes);

/* Whether @error, from opening an event, says that the machine lacks it. */
bool event_is_unsupported(const struct error *error);

/*
 * Negotiates every event. If the default cycles cannot be sampled, one cpu-clock with the same
 * attributes replaces them all, with a note: the list may get shorter. So it does for
 * cycles that the user named, if the machine has no such event.
 */
MUST_CHECK struct error *event_list_negotiate(struct event_list *list, bool cpu_wide,
					      struct notes *notes);

/*
 * Opens @event as it is, close-on-exec, and sets its filter. @group_fd is its leader's descriptor
 * for the same target, or -1. The error has the cause and the remedy, and keeps the errno: ESRCH
 * for a thread that has gone, ENODEV for an offline CPU, EMFILE.
 */
MUST_CHECK struct error *event_open(const struct event_spec *event, struct event_target target,
				    int group_fd, int *fd);

/* The highest kernel.perf_event_paranoid at which an ordinary user may watch each thing. */
enum paranoid_level {
	PARANOID_NOTHING = -1, /* nothing is withheld */
	PARANOID_CPUS,
	PARANOID_KERNEL,
	PARANOID_USER,
	PARANOID_UNKNOWN = INT32_MAX, /* the kernel has no perf events */
};

int event_paranoid_level(void);
/* Whether this process has CAP_PERFMON or CAP_SYS_ADMIN, which lift the levels up to 2. */
bool event_is_privileged(void);
/* Whether this process has @capability over the machine, and not just in a user namespace. */
bool process_has_capability(unsigned int capability);
