/*
 * Builds the unwind tables that the walk in BPF lacks, on a thread of its own,
 * and loads them. Meanwhile the samples that need one come with stack copies.
 */
#pragma once

#include <sprof/object/object.h>
#include <sprof/record/bpf_walker.h>

struct bpf_feed;

/* @walker, and every object that is asked for, must outlive the feed. */
MUST_CHECK struct error *bpf_feed_create(struct bpf_walker *walker, struct bpf_feed **created);
void bpf_feed_destroy(struct bpf_feed *feed);

/*
 * Loads, before it returns, the tables that a stack is sure to need: those of
 * @program (a path, or a name on PATH; may be NULL), the C library and the vDSO.
 */
void bpf_feed_preload(struct bpf_feed *feed, const char *program);

enum feed_urgency {
	FEED_LIKELY, /* a target has mapped it: load it if there is room */
	FEED_NEEDED, /* a walk has failed for what may be the lack of it */
};

/* Returns at once, and costs next to nothing if it is repeated. @now is a record's time. */
void bpf_feed_request(struct bpf_feed *feed, struct object *object, enum feed_urgency urgency,
		      u64 now);
