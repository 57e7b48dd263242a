/*
 * The stacks of a view's rows as plain arrays of frames, with inlined frames expanded, all in the
 * order asked for, so that histograms and trees only step forward. The caller owns the arrays.
 */
#pragma once

#include <sprof/analysis/histogram.h>

struct chains {
	/* Indices into profile.frames. A value of frames.len + N stands for the thread N. */
	u32_vec frames;
	u32_vec starts; /* where each row's frames begin; one more entry ends the last row */
};

/* A pass over fewer rows than this is not worth a thread. */
#define ROWS_IN_A_SLICE 10000

struct chain_shape {
	enum chain_order order;
	bool threads; /* a row whose thread has a comm gets that as its outermost frame */
	const bool *wanted_rows; /* if it is not NULL, the other rows get empty chains */
};

void chains_init(struct chains *chains, const struct view *view, const struct chain_shape *shape);
void chains_deinit(struct chains *chains);

/* Rows whose chains are equal. */
struct chain_group {
	u32 start, length; /* in chains.frames */
	u64 samples, weight;
};

typedef VEC(struct chain_group) chain_group_vec;

/*
 * Appends the distinct chains, each cut to @max_length, in lexical order. The caller first replaces
 * the frames with keys from 1 to @highest: frames with the same key count as equal.
 */
void chains_group(const struct chains *chains, const struct view *view, u32 highest, u32 max_length,
		  chain_group_vec *groups);
