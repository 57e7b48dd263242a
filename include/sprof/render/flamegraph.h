/* A flame graph as one SVG file, which a script inside it makes interactive. */
#pragma once

#include <sprof/analysis/diff.h>
#include <sprof/base/output.h>

struct flamegraph_options {
	const char *title; /* NULL for the default */
	const char *subtitle; /* NULL to name the event and count the samples */
	u32 width; /* in pixels, where the script does not fit it to a window */
	bool reverse; /* merge stacks from their leaves */
	bool inverted; /* grow downwards */
	bool has_min_share; /* otherwise as many frames are drawn as a browser handles well */
	double min_share; /* narrower frames are left out; from 0 to 1 */
	const struct diff *diff; /* colour by the change from its BEFORE; may be NULL */
};

/* With a diff, @view must be its AFTER. */
void flamegraph_write(struct output *out, const struct view *view,
		      const struct flamegraph_options *options);
