#include "space.h"

#include <sprof/base/hash.h>

/* The program, its interpreter and the vDSO. The vDSO comes last, but may be turned off. */
#define MAPPINGS_OF_EXEC 3

/*
 * A node of a treap: a search tree by address, and a heap by random priority, which keeps it
 * shallow. The functions on trees take over the references that they are given.
 */
struct mapping_node {
	struct mapping mapping;
	struct mapping_node *below;
	struct mapping_node *above;
	u32 priority;
	u32 references; /* atomic */
};

static struct mapping_node *node_create(const struct mapping *mapping)
{
	struct mapping_node *node = NEW(struct mapping_node);

	node->mapping = *mapping;
	object_ref(mapping->object);
	/* With the node's own address in the hash, no recording can choose the tree's shape. */
	node->priority = (u32)hash_combine(hash_u64((uintptr_t)node), mapping->start);
	node->references = 1;
	return node;
}

static struct mapping_node *node_ref(struct mapping_node *node)
{
	if (node)
		__atomic_fetch_add(&node->references, 1, __ATOMIC_RELAXED);
	return node;
}

static void node_unref(struct mapping_node *node)
{
	if (!node || __atomic_sub_fetch(&node->references, 1, __ATOMIC_ACQ_REL))
		return;
	node_unref(node->below);
	node_unref(node->above);
	object_unref(node->mapping.object);
	free(node);
}

/* Returns @node for changing it: itself, or a copy if it is shared. */
static struct mapping_node *node_unshare(struct mapping_node *node)
{
	struct mapping_node *copy;

	if (__atomic_load_n(&node->references, __ATOMIC_ACQUIRE) == 1)
		return node;
	copy = node_create(&node->mapping);
	copy->priority = node->priority;
	copy->below = node_ref(node->below);
	copy->above = node_ref(node->above);
	node_unref(node);
	return copy;
}

/* All of @low lies below all of @high. */
static struct mapping_node *tree_join(struct mapping_node *low, struct mapping_node *high)
{
	if (!low || !high)
		return low ?: high;
	if (low->priority > high->priority) {
		low = node_unshare(low);
		low->above = tree_join(low->above, high);
		return low;
	}
	high = node_unshare(high);
	high->below = tree_join(low, high->below);
	return high;
}

/* Leaves in *@tree what lies below @address, and returns the rest. It may cut a mapping in two. */
static struct mapping_node *tree_split(struct mapping_node **tree, u64 address)
{
	struct mapping_node *node;
	struct mapping upper;

	if (!*tree)
		return NULL;
	*tree = node = node_unshare(*tree);
	if (node->mapping.end <= address)
		return tree_split(&node->above, address);
	if (node->mapping.start >= address) {
		*tree = node->below;
		node->below = tree_split(tree, address);
		return node;
	}
	upper = (struct mapping){ address, node->mapping.end,
				  mapping_offset(&node->mapping, address), node->mapping.object };
	node->mapping.end = address;
	return tree_join(node_create(&upper), TAKE(node->above));
}

/* Clears [@start, @end) and puts @node there, which may be NULL. */
static void tree_replace(struct mapping_node **tree, u64 start, u64 end, struct mapping_node *node)
{
	struct mapping_node *covered = tree_split(tree, start), *high = tree_split(&covered, end);

	node_unref(covered);
	*tree = tree_join(tree_join(*tree, node), high);
}

static const struct mapping *tree_find(const struct mapping_node *node, u64 address)
{
	while (node && address - node->mapping.start >= node->mapping.end - node->mapping.start)
		node = address < node->mapping.start ? node->below : node->above;
	return node ? &node->mapping : NULL;
}

void address_space_deinit(struct address_space *space)
{
	node_unref(TAKE(space->root));
	node_unref(TAKE(space->before_exec));
}

const struct mapping *address_space_insert(struct address_space *space,
					   const struct mapping *mapping, u64 version)
{
	struct mapping_node *node = node_create(mapping);

	tree_replace(&space->root, mapping->start, mapping->end, node);
	space->version = version;
	space->has_jit |= object_is_jit(mapping->object);
	if (space->before_exec && (mapping->object->key.kind == OBJECT_VDSO ||
				   ++space->mappings_since_exec >= MAPPINGS_OF_EXEC))
		node_unref(TAKE(space->before_exec));
	return &node->mapping;
}

void address_space_insert_behind(struct address_space *space, const struct mapping *mapping,
				 u64 version)
{
	struct address_space *before = address_space_snapshot(space);

	address_space_insert(space, mapping, version);
	address_space_for_each(other, before)
		if (other->object->key.kind != mapping->object->key.kind)
			address_space_insert(space, other, version);
	address_space_destroy(before);
}

void address_space_remove(struct address_space *space, u64 start, u64 end, u64 version)
{
	tree_replace(&space->root, start, end, NULL);
	space->version = version;
}

void address_space_exec(struct address_space *space, u64 version)
{
	if (!space->root)
		return;
	node_unref(space->before_exec);
	*space = (struct address_space){ .before_exec = space->root, .version = version };
}

void address_space_fork(struct address_space *child, const struct address_space *parent)
{
	*child = *parent;
	node_ref(child->root);
	node_ref(child->before_exec);
}

void address_space_own_jit(struct address_space *child, const struct address_space *parent,
			   struct object *object, u64 version)
{
	address_space_for_each(mapping, parent) {
		struct mapping own = { mapping->start, mapping->end, mapping->file_offset, object };

		if (mapping->object->key.kind == object->key.kind)
			tree_replace(&child->root, own.start, own.end, node_create(&own));
	}
	child->version = version;
}

struct address_space *address_space_snapshot(const struct address_space *space)
{
	struct address_space *snapshot = NEW(struct address_space);

	address_space_fork(snapshot, space);
	return snapshot;
}

void address_space_destroy(struct address_space *snapshot)
{
	address_space_deinit(snapshot);
	free(snapshot);
}

const struct mapping *address_space_find(const struct address_space *space, u64 address)
{
	return tree_find(space->root, address) ?: tree_find(space->before_exec, address);
}

const struct mapping *address_space_next(const struct address_space *space, u64 address)
{
	const struct mapping *next = NULL;

	for (const struct mapping_node *node = space->root; node;) {
		if (node->mapping.end > address)
			next = &node->mapping;
		node = node->mapping.end > address ? node->below : node->above;
	}
	return next;
}

u64 address_space_version(const struct address_space *space)
{
	return space->version;
}
