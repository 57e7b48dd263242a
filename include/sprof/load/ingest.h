/*
 * Records to a profile, one at a time and in time order. It follows threads and
 * mappings with tables of its own. The loader gives it the records of a file, and
 * the window sink those of the recorder.
 */
#pragma once

#include <sprof/event/record.h>
#include <sprof/load/load.h>

struct ingester;

/*
 * For records of this machine, made now. Adds one source to @profile. @profile
 * and the strings and notes of @options must outlive the ingester. An observer is not called.
 */
MUST_CHECK struct error *ingester_create_live(struct profile *profile,
					      const struct load_options *options,
					      struct ingester **created);
void ingester_destroy(struct ingester *ingester);
DEFINE_AUTO(struct ingester, ingester_destroy)

/* Copies what it needs of @event. Events are numbered from 0 in the order of these calls. */
void ingester_add_event(struct ingester *ingester, const struct event_description *event);

/* Takes any record, laid out as the event with its id says. One of no use is skipped. */
MUST_CHECK struct error *ingester_add_record(struct ingester *ingester,
					     const struct record *record);
/* Takes a sample that is already decoded. */
MUST_CHECK struct error *ingester_add_sample(struct ingester *ingester, u32 event,
					     const struct sample *sample);

/* Counts and names all that was added since the last call. Call it before reading the profile. */
void ingester_sync(struct ingester *ingester);

/*
 * Sends later samples to the empty @profile, which gets the source and the events.
 * Threads, mappings and the symbols in use stay. A profile only grows, so this is how
 * a long-running caller bounds its memory.
 */
void ingester_restart(struct ingester *ingester, struct profile *profile);
