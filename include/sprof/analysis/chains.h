/*
 * The stacks of a view's rows as plain arrays of frames, with inlined ones spelled
 * out, all in one direction. Histograms and trees then only ever step forward.
 */
#pragma once

#include <sprof/analysis/histogram.h>

struct chains {
	/* Indices into profile.frames. Past its end, they stand for threads, by id. */
	u32_vec frames;
	u32_vec starts; /* of each row's frames, and then the end of the last */
};

/* With @threads, a row whose thread has a comm gets that as its outermost frame. */
void chains_init(struct chains *chains, const struct view *view, enum chain_order order,
		 bool threads);
void chains_deinit(struct chains *chains);

/* Rows whose chains are equal. */
struct chain_group {
	u32 start, length; /* in chains.frames */
	u64 samples, weight;
};

typedef VEC(struct chain_group) chain_group_vec;

/*
 * Appends the distinct chains, each cut to @max_length, in lexical order. The caller first
 * replaces the frames with numbers of its own, from 1 to @highest, which say what is equal.
 */
void chains_group(const struct chains *chains, const struct view *view, u32 highest, u32 max_length,
		  chain_group_vec *groups);
