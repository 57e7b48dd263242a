/* Why a walk stopped before its thread's entry, told from where it stopped. */
#pragma once

#include "walk.h"

#include <sprof/profile/source.h>

/*
 * The cause that lies in the code of the last frame of @walk's chain, or CUT_UNEXPLAINED if that
 * code has a rule to follow. It needs only the walk's cache, space and chain.
 */
enum cut_cause cut_by_code(struct walk *walk);
/* The cause for a @walk of a stack copy, which @is_precise if the event was. */
enum cut_cause cut_of_copy(struct walk *walk, bool is_precise);
