/*
 * The lines of the table: a histogram's entries, each followed by as much of
 * its call tree as is open.
 *
 * A line is known by a hash of the names that lead to it. What is open therefore
 * stays open when the view changes, or when a live profile is replaced.
 *
 * With every tree open, the number of lines is quadratic in the depth of the stacks. So only the
 * entries around the cursor's are listed, and the others are expanded as it comes near them.
 */
#pragma once

#include "list.h"
#include "page.h"

#include <sprof/analysis/tree.h>

enum fold {
	FOLD_NONE = ' ',
	FOLD_CLOSED = '+',
	FOLD_OPEN = '-',
};

struct outline_line {
	u64 identity;
	u32 entry; /* index into the histogram's entries */
	u32 shown; /* the same entry's index into outline.shown */
	node_id node; /* NO_ID on the entry's own line */
	u32 level; /* branches between it and the entry */
	enum fold fold;
	bool is_branch; /* and not a frame that merely continues the one above */
};

/* Zero-initialise. */
struct outline {
	struct view object_view; /* used where the zoom's object picks samples, and not rows */
	struct histogram histogram;
	struct tree tree;
	VEC(struct outline_entry {
		u64 identity;
		u32 entry;
		node_id root;
	}) shown;
	VEC(struct outline_line) lines;
	int widths[SORT_KEY_COUNT]; /* of the longest value in each column */
	struct u64_map folds; /* what the user chose for a line */
	bool all_open;
	double branch_limit;
	u64 heavy_weight; /* what "open all" opens */
};

/* Where the cursor is, in terms that outlast a change of the lines. Zeroed, it is the top. */
struct outline_place {
	u64 entry, line; /* identities */
	u32 shown, offset; /* where they were: the entry among those shown, and the line in it */
	size_t screen_row;
	bool is_scrolled;
};

struct outline_place outline_note_place(const struct outline *outline, const struct list *list);
/* Lists the lines around @place, and puts the cursor on its line, its entry, or else the top. */
void outline_go_to(struct outline *outline, struct list *list, struct outline_place place);
/* Moves as list_move() does, through all the entries. */
void outline_move(struct outline *outline, struct list *list, int key);
/* Lists only the lines of one of the shown entries. */
void outline_list_alone(struct outline *outline, u32 shown);

/* Each of the following leaves the lines stale, until outline_go_to(). */

/* Starts over from the browser's view. Only rows that match @search, unless it is NULL, stay. */
void outline_load(struct outline *outline, struct browser *browser, const char *search);
void outline_fold(struct outline *outline, size_t line, enum fold fold);
/* The entry that line @line belongs to, with all its branches. */
void outline_fold_entry(struct outline *outline, size_t line, enum fold fold);
void outline_fold_all(struct outline *outline, enum fold fold);

void outline_deinit(struct outline *outline);

/* Whether entries with these keys stand for code, and not only for a thread or a CPU. */
bool outline_has_frames(const struct sort_keys *keys);
