/* Decides which functions fail --fail-above. docs/comparing.md has the rules. */
#pragma once

#include "side.h"

/* Sets @fails_gate in the entries of @diff, which are not yet sorted, and counts the failures. */
void gate_judge(struct diff *diff, const struct side sides[2]);
