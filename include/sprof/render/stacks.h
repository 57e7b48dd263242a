/* The most frequent stacks as DTrace prints them, and then their leaf and caller pairs. */
#pragma once

#include <sprof/analysis/view.h>
#include <sprof/base/output.h>

struct stacks_options {
	u64 top; /* 0 for all */
	u64 depth; /* the frames nearest the leaf that count; 0 for all */
};

/* Writes the stacks by samples, or by nanoseconds in a view of waits. Returns the share shown. */
double stacks_write(const struct view *view, const struct stacks_options *options,
		    struct output *out);
