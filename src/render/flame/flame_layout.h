/* Which frames a flame graph draws and where, what it leaves out, and how each frame changed. */
#pragma once

#include <sprof/analysis/tree.h>
#include <sprof/render/flamegraph.h>

struct flame_frame {
	node_id node;
	u64 start; /* the weight to its left */
};

struct flame_layout {
	struct tree tree;
	VEC(struct flame_frame) frames; /* depth first, from left to right; the root leads */
	u32 max_depth;
	u64 min_weight;
	/* By name: the weight of the stacks that hold it only in frames below @min_weight. */
	u64_vec undrawn;

	/* In a comparison. */
	struct diff_measure *changes; /* one for each frame */
	u64 vanished; /* the weight of BEFORE on paths that AFTER lacks */
};

void flame_layout_init(struct flame_layout *layout, const struct view *view,
		       const struct flamegraph_options *options);
void flame_layout_deinit(struct flame_layout *layout);
