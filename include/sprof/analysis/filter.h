/*
 * The user's choice of samples. A filter only borrows its strings, so it may be
 * copied and changed freely, as a browser does to zoom. Zeroed, it keeps everything.
 */
#pragma once

#include <sprof/analysis/own.h>

/* In a list of names, this starts the path of a file that holds more of them. */
#define FILTER_FILE_PREFIX "file://"

struct filter {
	/* Comma-separated names. An item file://PATH stands for the lines of that file. */
	const char *comms;
	const char *dsos; /* the object of the sampled address */
	const char *symbols; /* the function of the sampled address */
	const char *cgroups; /* each with the groups below it */
	/* Lists of numbers and ranges. */
	const char *pids;
	const char *tids;
	const char *cpus;
	/* "START,STOP" in seconds, "+3,+3.2", "14:05,14:06", or shares: "0%-10%" and "10%/2". */
	const char *time;
	/* Extended regular expressions, which may match the name of any frame. */
	const char *focus;
	const char *ignore;

	const char *symbol_part; /* text that the name of the sampled function must hold */
	bool hide_kernel, hide_user; /* by the sampled address */
	/* These need TRAIT_SOCKET and TRAIT_PARENT in the profile. */
	bool has_socket, needs_parent;
	u64 socket;

	/* The browser's zoom to one thread or object. Unlike a list, it matches exactly. */
	struct filter_zoom {
		str_id comm; /* 0 for any */
		str_id object_name; /* of the sampled address; 0 for any */
		bool has_tid;
		s32 tid;
	} zoom;

	bool hide_unnamed; /* drops samples in code with no name, and such frames from trees */

	bool all_core_types; /* selecting cycles selects them on every type of core */

	/* These change how stacks are shown, and drop no sample. */
	u64 max_stack; /* the addresses nearest the leaf that count; 0 for all */
	/* Shows only the user's code: "" by the default rule of own.h, or else by this pattern. */
	const char *own;
	bool keeps_frames; /* @own only decides what @dsos and @symbols select */
	u64 time_quantum; /* if not 0, a row holds the samples of only so many nanoseconds */
	bool merge_names; /* functions of one name in one object count as one, inlined or not */
};

/* Whether a view of @filter needs the profile's timeline. */
static inline bool filter_uses_times(const struct filter *filter)
{
	return filter->time || filter->time_quantum;
}

/* Fails if @filter is malformed, which is worth knowing before a long load. */
MUST_CHECK struct error *filter_check(const struct filter *filter);

/* Adds the names of @list, which is written as those of struct filter are, to @names. */
MUST_CHECK struct error *filter_parse_names(const char *list, struct strpool *names);
/*
 * Reads a date, a date and a time, or a time of day, which is then the first from @after on.
 * It is local unless it has a zone. @after and *@seconds count from 1970.
 */
bool filter_parse_date(const char *text, u64 after, u64 *seconds);

/* Returns a warning if the ranges of time of a valid @filter miss all of @profile, or else NULL. */
MUST_CHECK struct error *filter_note_times(const struct filter *filter,
					   const struct profile *profile);

/* Which optional fields occur in at least one sample of a profile. */
struct sample_fields {
	bool cpus, cgroups, times;
	bool are_from_text; /* so recording again would not supply the missing fields */
	bool are_from_pprof; /* likewise */
};

/* Fails if @filter tests a field that was not recorded, and so would silently drop every sample. */
MUST_CHECK struct error *filter_check_fields(const struct filter *filter,
					     const struct sample_fields *fields);

/* A filter compiled for one profile, which it borrows and which may still be growing. */
struct matcher;

MUST_CHECK struct error *matcher_create(const struct filter *filter, const struct profile *profile,
					struct matcher **matcher);
void matcher_destroy(struct matcher *matcher);
DEFINE_AUTO(struct matcher, matcher_destroy)

/* The rule of --own, which the matcher owns; NULL if the filter has none. */
struct own_code *matcher_own_code(const struct matcher *matcher);

/* The CPU and time filters define the 100% total. The other filters select a part of it. */
bool matcher_takes_cpu(const struct matcher *matcher, u32 cpu);
bool matcher_takes_time(struct matcher *matcher, thread_id thread, u64 time);
/* Narrows @wait to its part within the ranges of time. Returns false if it has none there. */
bool matcher_clip_wait(struct matcher *matcher, thread_id thread, struct profile_tick *wait);
/* Fails if the ranges of time cannot be placed in one of the profile's sources. */
MUST_CHECK struct error *matcher_check_times(struct matcher *matcher);
/* Whether they cannot be placed until a source has been read to its end. */
bool matcher_needs_all_times(const struct matcher *matcher);
bool matcher_takes_key(struct matcher *matcher, const struct bucket_key *key);
/* Whether @function passes the lists of objects and symbols. */
bool matcher_takes_function(struct matcher *matcher, function_id function);
