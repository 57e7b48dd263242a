/*
 * Finds probes by name, and makes them ready to be opened. docs/probes.md gives the grammar.
 *
 * The order of calls: parse the events, with one of the functions below as the list's add_probe;
 * probes_install(); open and close the events; probes_remove().
 */
#pragma once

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

/* The definitions in tracefs that some events need. Zero-initialise. */
struct installed_probes {
	char *group; /* their system in tracefs; NULL until there is one */
	int tracefs;
	u32 count;
	pid_t janitor; /* a process that removes them if this one is killed */
	int janitor_pipe;
	struct event_list pin; /* the event that keeps each task's events its own */
	struct counters pins;
};

/*
 * Lets the probes among @events be opened on @target, whose command must be forked already. It
 * passes over hooked ones, and may be called again for further events.
 * Call probes_remove() whatever the result.
 */
MUST_CHECK struct error *probes_install(struct installed_probes *installed,
					struct event_list *events, const struct target *target,
					struct notes *notes);
/* Call it once the events are closed. */
void probes_remove(struct installed_probes *installed);
