/*
 * The feed supplies the BPF walker with unwind tables: it builds each on a background thread, which
 * it owns, and loads it into the kernel. Until then, samples that need the table carry stack
 * copies.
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
	FEED_NEEDED, /* a walk has failed, perhaps because this table was missing */
};

/* Queues a request for @object's table. Repeats are nearly free. @now is a record's time. */
void bpf_feed_request(struct bpf_feed *feed, struct object *object, enum feed_urgency urgency,
		      u64 now);
