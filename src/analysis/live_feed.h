/*
 * Runs a recorder on a thread of its own, and queues its finished records. Naming
 * one address can take seconds, and the recorder must not wait for that.
 */
#pragma once

#include <sprof/record/recorder.h>

/* A batch holds items: a u32 tag, a u32 size and that many bytes. Other tags are events. */
#define FEED_RECORD NO_ID
/* Forget every task and object: those that still exist follow. */
#define FEED_RENEWAL (NO_ID - 1)

/* Zero-initialise, and keep it from one call of feed_take() to the next. */
struct feed_batch {
	byte_vec items;
	u64 lost_samples; /* since the start, by the kernel or for want of room here */
	bool kernel_excluded;
	bool is_last;
	struct error *error; /* why it is the last, for the caller to take; may be NULL */
};

struct feed;

/* Starts sampling. @notes is not kept. */
MUST_CHECK struct error *feed_start(const struct recorder_options *options, struct notes *notes,
				    struct feed **started);

/* Ends the thread, after which nothing that the options point to is used. */
void feed_halt(struct feed *feed);
void feed_destroy(struct feed *feed);
DEFINE_AUTO(struct feed, feed_destroy)

/* Only its events may be read. */
const struct recording *feed_recording(const struct feed *feed);
/* Replaces @batch with what has come since the last call. */
void feed_take(struct feed *feed, struct feed_batch *batch);
