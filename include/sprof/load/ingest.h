/*
 * The ingester adds records to a profile, one at a time and in time order. It owns the tables of
 * tasks and objects that this needs, and borrows the profile. The loader passes it the records of a
 * file, and the window sink passes it the recorder's.
 */
#pragma once

#include <sprof/event/record.h>
#include <sprof/load/load.h>

struct ingester;

/*
 * Creates an ingester for records that this machine is producing now. Adds one source to @profile.
 * @profile and the strings and notes of @options must outlive the ingester. @options->observe is
 * ignored.
 */
MUST_CHECK struct error *ingester_create_live(struct profile *profile,
					      const struct load_options *options,
					      struct ingester **created);
void ingester_destroy(struct ingester *ingester);
DEFINE_AUTO(struct ingester, ingester_destroy)

/* Copies what it needs of @event. Events are numbered from 0 in the order of these calls. */
void ingester_add_event(struct ingester *ingester, const struct event_description *event);

/* Adds a record of any type, laid out for the event whose id it has. Unused types are skipped. */
MUST_CHECK struct error *ingester_add_record(struct ingester *ingester,
					     const struct record *record);
/* Takes a sample that is already decoded. */
MUST_CHECK struct error *ingester_add_sample(struct ingester *ingester, u32 event,
					     const struct sample *sample);

/* Totals and symbolizes what was added since the last call. Call before reading the profile. */
void ingester_sync(struct ingester *ingester);

/*
 * Sends later samples to the empty @profile, which gets the source and the events.
 * Threads, mappings and the symbols in use stay. A profile only grows, so this is how
 * a long-running caller bounds its memory.
 */
void ingester_restart(struct ingester *ingester, struct profile *profile);
