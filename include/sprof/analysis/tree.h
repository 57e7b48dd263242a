/*
 * Call trees, built lazily as nodes are expanded: the trees of a histogram's entries, or one merged
 * tree of a whole view. A tree borrows what it is made from.
 *
 * A node is one frame. Nodes move as the tree grows, so keep ids and not pointers. Stacks may be
 * thousands of frames deep: walk without recursion.
 */
#pragma once

#include <sprof/analysis/histogram.h>

typedef u32 node_id;

enum node_kind {
	NODE_ROOT, /* stands for an entry or for the whole view, and has no name */
	NODE_THREAD, /* a comm */
	NODE_USER,
	NODE_KERNEL,
	NODE_JIT,
};

struct tree_node {
	u64 weight; /* of the samples that pass through it */
	u64 samples;
	u64 self_weight; /* of the samples that end at it; known once it is expanded */
	u64 self_samples;
	str_id name;
	u32 frame; /* one of its frames in profile.frames; NO_ID for a root or a thread */
	node_id parent; /* NO_ID for a root */
	node_id first_child; /* the children's ids follow each other, and are above the parent's */
	u32 child_count;
	u32 depth; /* 0 for a root */
	enum node_kind kind;
	enum thread_state state; /* always STATE_RUNNING in the trees of entries */
	bool is_inlined;
	bool is_expanded;
	u32 first_chain, chain_count; /* see tree_chain() */
};

struct tree {
	VEC(struct tree_node) nodes;
	struct tree_builder *builder; /* private */
};

/*
 * Starts an empty tree for the entries of @histogram, in its options' order.
 * Children sort by falling weight. With @by_line, each source line is a node of its own.
 * No entry or node that is lighter than @min_weight may be asked for. The trees that one histogram
 * has at a time must agree in both settings.
 */
void tree_init_entries(struct tree *tree, struct histogram *histogram, bool by_line,
		       u64 min_weight);
/* Makes children sort by falling address alone, which orders equal chains in a flat report. */
void tree_sort_by_address(struct tree *tree);
/*
 * Adds a root for @entry. Its children are the first frames of the entry's chains: usually the
 * entry's function, but in caller order the chains of its self samples start at their outermost
 * caller.
 */
node_id tree_add_entry(struct tree *tree, const struct histogram_entry *entry);
/* Drops every node, and keeps the tree ready for more entries. */
void tree_clear(struct tree *tree);

struct merge_options {
	bool reverse; /* from the leaves to the roots */
	bool threads; /* stacks have their comm, where there is one, as their outermost frame */
};

#define TREE_ROOT 0

/*
 * Starts the tree of all of @view, at TREE_ROOT. Frames merge where name, kind,
 * inlining and thread state agree, and children sort by those, in that order.
 */
void tree_init_merged(struct tree *tree, const struct view *view,
		      const struct merge_options *options);

/* Creates the children of node @id that weigh @min_weight or more. A repeated call does nothing. */
void tree_expand(struct tree *tree, node_id id, u64 min_weight);

/*
 * The frames below the unexpanded @node in one of its @chain_count stacks, numbered as in
 * chains.h. Sets their @count, and the @weight of the stack.
 */
const u32 *tree_chain(const struct tree *tree, const struct tree_node *node, u32 index, u32 *count,
		      u64 *weight);

/* Accepts a zeroed tree. */
void tree_deinit(struct tree *tree);
