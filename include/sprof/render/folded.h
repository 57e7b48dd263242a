/* Folded stacks: "comm;root;...;leaf weight", one distinct stack a line, sorted by bytes. */
#pragma once

#include <sprof/analysis/view.h>
#include <sprof/base/output.h>

struct folded_options {
	bool samples; /* count samples in place of weight */
	bool annotate; /* add _[k], _[i] and _[j] */
};

void folded_write(const struct view *view, const struct folded_options *options,
		  struct output *out);
