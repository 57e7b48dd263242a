/*
 * The waits of a view as a list of spells. A spell is all the waiting of one thread at one stack
 * that one waker ended.
 */
#pragma once

#include "causes.h"

struct spell {
	struct bucket_key key;
	struct wait_totals totals;
	enum wait_kind kind;
	enum waker_kind waker_kind;
	u32 waker; /* index into profile.wakers, or NO_ID */
	u32 task; /* dense; the same for a thread under each of its names */
	bool is_idling; /* it shows that the thread had nothing to do */
	bool awaits_work; /* it may do so */
	bool is_condition;
	bool is_of_idle_thread;
};

typedef VEC(struct spell) spell_vec;

/* Fills @spells, and sets what @waits says of the recording. */
void spells_list(struct waits *waits, struct causes *causes, struct own_code *own,
		 spell_vec *spells);
