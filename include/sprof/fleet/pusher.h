/*
 * The pusher delivers a recorder's windows. Each goes to a bounded folder first, from which a
 * background thread sends it, so a server that is down or slow never holds up the recorder.
 */
#pragma once

#include <sprof/fleet/batch.h>

#define PUSHER_DEFAULT_FOLDER_SIZE (256 * MIB)

struct pusher_options {
	const char *folder; /* NULL for one in the user's state folder */
	u64 folder_size;
	/* Borrows @note. It is called on any thread. */
	void (*on_note)(void *context, const struct error *note);
	void *context;
};

struct pusher_totals {
	u64 sent_windows, sent_samples;
	u64 dropped_windows, dropped_samples;
	u64 waiting_windows; /* still in the folder */
};

struct pusher;

/* Fails if the folder cannot be made; destroy the pusher even so. It borrows its arguments. */
MUST_CHECK struct error *pusher_create(struct database *database,
				       const struct pusher_options *options,
				       struct pusher **created);
void pusher_destroy(struct pusher *pusher);
DEFINE_AUTO(struct pusher, pusher_destroy)

/* Sends what earlier runs left, in the background. Call it only after any fork for a command. */
void pusher_start(struct pusher *pusher);
/* Stores a window, and has it sent. One thread at a time may call it. */
void pusher_add(struct pusher *pusher, const struct batch_plan *plan);
/* Goes on sending for at most @patience_ns. */
struct pusher_totals pusher_finish(struct pusher *pusher, u64 patience_ns);
/* The folder that holds those of all databases. */
const char *pusher_folder(const struct pusher *pusher);

/* Sends what waits in the folder for a prepared @database, with no recorder. */
MUST_CHECK struct error *pusher_send_waiting(struct database *database,
					     const struct pusher_options *options,
					     struct pusher_totals *totals);
