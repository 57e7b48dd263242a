/*
 * A batch is one window of one host, as the rows that store it. It is complete in itself, so it can
 * wait in a file and be uploaded by a later run.
 */
#pragma once

#include <sprof/fleet/database.h>
#include <sprof/profile/profile.h>

/* Who pushes. It borrows its strings. */
struct origin {
	const char *host; /* NULL for the host that the profile names, or else this one */
	const char *const *labels; /* each is KEY=VALUE */
	size_t label_count;
};

/* Fails unless @label is KEY=VALUE. */
MUST_CHECK struct error *label_check(const char *label);
MUST_CHECK struct error *origin_check(const struct origin *origin);

/* Samples of one bucket that fall in a window. */
struct batch_entry {
	u32 bucket;
	u64 samples;
	u64 weight;
};
typedef VEC(struct batch_entry) batch_entries;

struct batch_plan {
	const struct profile *profile;
	u32 source;
	const struct origin *origin;
	u64 time; /* of its start, in seconds since 1970 */
	u64 start_ns, end_ns; /* the time that it covers, since 1970; 0 if it is not known */
	u64 serial; /* tells it from the host's other windows; the same window has the same */
	struct profile_quality quality;
	bool has_losses; /* the events' lost samples count in this window */
	const batch_entries *entries; /* a bucket may repeat; NULL for all buckets */
};

/* Zero-initialise. */
struct batch {
	u64 time;
	u64 upload; /* the id of the window */
	u64 digest; /* of its content */
	u64 samples;
	/* Each row of these two tables follows its id and its size. */
	byte_vec locations, stacks;
	byte_vec rows; /* of the samples table */
	byte_vec prefix; /* the columns that all of @rows begin with */
};

void batch_build(struct batch *batch, const struct batch_plan *plan);
void batch_deinit(struct batch *batch);

/* The name of its host, for the caller to free. */
NEVER_NULL char *batch_host(const struct batch *batch);

/* Adds the fact that the host had to drop @samples of its earlier windows. */
void batch_add_dropped(struct batch *batch, u64 samples);

enum upload_mode {
	UPLOAD_NEW, /* it was never sent before */
	UPLOAD_MAY_REPEAT,
	UPLOAD_UNDATED, /* it may also be there under another time, as its own is a guess */
};

/*
 * Stores @batch in a database that has been prepared. A window that is there already is replaced, so
 * a failed upload may be tried again. *@was_there tells whether it was there with the same content.
 */
MUST_CHECK struct error *batch_upload(const struct batch *batch, struct database *database,
				      enum upload_mode mode, bool *was_there);

/* What profile_upload() has done. Zero-initialise. */
struct upload_totals {
	u64 windows, samples;
	u64 repeated_windows; /* of @windows, those that were there already */
	u64 first_time, last_time;
};

/*
 * Stores every source of @profile, in a window for each minute where its timeline tells the time of
 * day, and otherwise in one window. A source with no date of its own gets @date, in seconds.
 */
MUST_CHECK struct error *profile_upload(const struct profile *profile, u64 date,
					const struct origin *origin, struct database *database,
					struct upload_totals *totals);
