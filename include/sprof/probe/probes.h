/*
 * Finds probes by name, and makes them ready to be opened. docs/probes.md gives the grammar.
 *
 * The order of calls: parse the events, with one of the functions below as the list's add_probe;
 * probes_install(); open and close the events; probes_remove().
 */
#pragma once

#include <sprof/base/hash.h>
#include <sprof/collect/counters.h>
#include <sprof/event/catalog.h>
#include <sprof/event/spec.h>

/* For counting: a glob adds an event for each name that it matches. */
MUST_CHECK struct error *probes_add_each(struct event_list *list, const char *text);
/*
 * For sampling: a glob adds one event, as a sample's address tells which function was hit. That of
 * a return does not, so there it adds one for each name.
 */
MUST_CHECK struct error *probes_add_merged(struct event_list *list, const char *text);

/* Adds an event whose probe has no sites yet, and takes @name. Fails if the kernel lacks @kind. */
MUST_CHECK struct error *probe_event_add(struct event_list *list, enum probe_kind kind, char *name);

/* Whether `list` should take @text for probes: KIND:..., or the path of a file. */
bool probes_can_list(const char *text);
/* Adds the probes that @text matches. Without a name, or with only a path, that is all of them. */
MUST_CHECK struct error *probes_list(const char *text, struct event_catalog *catalog);

struct record;

/* The events that keep inherited uprobes in place. See anchors.c. */
struct probe_anchors {
	struct event_list dummy;
	struct counters dummies;
	bool may_swap;
	bool has_warned;
	u64_vec tracepoints;
	const u32_vec *owners; /* the target's */
	struct u64_map processes; /* the descriptors of each descendant */
};

/* The definitions in tracefs that some events need. Zero-initialise. */
struct installed_probes {
	char *group; /* their system in tracefs; NULL until there is one */
	int tracefs;
	u32 count;
	pid_t janitor; /* a process that removes them if this one is killed */
	int janitor_pipe;
	struct probe_anchors anchors;
};

/*
 * Lets the probes among @events be opened on @target, which must outlive them, and whose
 * command must be forked already. It
 * passes over hooked ones, and may be called again for further events.
 * Call probes_remove() whatever the result.
 */
MUST_CHECK struct error *probes_install(struct installed_probes *installed,
					struct event_list *events, const struct target *target);
/*
 * Older kernels can take a uprobe from a descendant of the target. This mends that, given each of
 * the target's sideband records, and warns once a hit may have been missed meanwhile.
 */
void probes_follow(struct installed_probes *installed, const struct record *record,
		   struct notes *notes);
/* That warning, for a caller that has no records; NULL if the kernel loses nothing. */
struct error *probes_loss_note(const struct installed_probes *installed);
/* Call it once the events are closed. */
void probes_remove(struct installed_probes *installed);
