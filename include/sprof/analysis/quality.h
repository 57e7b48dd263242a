/*
 * What a recording lacks, in words: one note, with its remedy, for each gap that
 * is large enough to matter. The recorder and every report share this wording.
 */
#pragma once

#include <sprof/analysis/view.h>

struct unnamed_code {
	const char *object; /* its name; borrowed */
	enum code_kind kind;
	u64 samples; /* whose sampled address has no symbol */
	/* Why, and what to do, where the symbolizer can say. Borrowed; each may be NULL or empty. */
	const char *cause;
	const char *remedy;
};

/* Zero stands for "none" and for "not known". */
struct quality_facts {
	u64 samples;
	u64 truncated_samples;
	u64 sampled_ns; /* the CPU time that the samples stand for */
	struct profile_quality recorded;
	VEC(struct unnamed_code) unnamed; /* in any order; the caller frees it */
	u64 unwalked_samples; /* waits with no stack, which cannot count as truncated or whole */
	u64 wait_ns;
	u64 stackless_wait_ns;
	bool is_text;
};

/* Adds a note for each problem that @facts show. Often there is none. */
void quality_describe(const struct quality_facts *facts, struct notes *notes);

/* Adds notes on the samples missing from @profile, which do not depend on any filter. */
void quality_describe_recordings(const struct profile *profile, struct notes *notes);
/* Adds notes on the samples of @view and on the recordings behind it. */
void quality_describe_view(const struct view *view, struct notes *notes);
/* The same for all the samples of @profile, of every event. */
void quality_describe_profile(const struct profile *profile, struct notes *notes);

/* The samples that all the recordings of @profile lost. */
u64 quality_lost_samples(const struct profile *profile);
