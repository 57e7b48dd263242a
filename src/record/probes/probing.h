/*
 * The recorder's probes. Where stacks are walked in BPF, a probe is *hooked*: a BPF program makes
 * its samples, and its event in the collector is a dummy. --alloc needs that.
 *
 * The order of calls: create; create the collector and attach the stacks; attach; then switch and
 * consume; finish; destroy the collector; destroy.
 */
#pragma once

#include "record/pipeline.h"

struct probing;

/* Sets *@created to NULL if no event is a probe. All arguments but @options must outlive it. */
MUST_CHECK struct error *probing_create(const struct recorder_options *options,
					struct pipeline *pipeline, struct notes *notes,
					struct probing **created);
/* This and the functions below, but for probing_consume(), accept NULL. */
void probing_destroy(struct probing *probing);

MUST_CHECK struct error *probing_attach(struct probing *probing);
/* As collector_switch(). */
void probing_switch(struct probing *probing, u32 event, bool is_on);
/* Sees every record of the stream before the pipeline does. */
MUST_CHECK struct error *probing_consume(struct probing *probing, struct collected *next);
/* Call it once the collector has stopped and given its last record. */
MUST_CHECK struct error *probing_finish(struct probing *probing);
