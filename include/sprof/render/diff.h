/* A comparison as a table or as JSON. docs/comparing.md describes both. */
#pragma once

#include <sprof/analysis/diff.h>
#include <sprof/base/output.h>

/* Leaves out functions that are unchanged and below @percent_limit on both sides. */
void diff_write_table(const struct diff *diff, double percent_limit, bool colour,
		      struct output *out);
void diff_write_json(const struct diff *diff, struct output *out);
