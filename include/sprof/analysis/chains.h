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
};

/* Makes one row's chain at a time, on any number of threads. It borrows the view. */
struct chain_reader {
	const struct view *view;
	struct chain_shape shape;
	/* By location, and compact so that they stay in the cache. */
	u16 *counts; /* of the frames that chains show */
	u32 *only_frames; /* NO_ID unless it has exactly one frame, and chains show that */
	u32 most_frames; /* of any location */
};

void chain_reader_init(struct chain_reader *reader, const struct view *view,
		       struct chain_shape shape);
void chain_reader_deinit(struct chain_reader *reader);
/* Returns the @count frames of @row, which lie somewhere in @buffer. */
const u32 *chain_read(const struct chain_reader *reader, const struct view_row *row,
		      u32_vec *buffer, u32 *count);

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
