/* What the back ends share: one sample's walk, and the chain that it adds to. */
#pragma once

#include "cache.h"
#include "jit/jit_rules.h"

#include <sprof/task/frames.h>
#include <sprof/unwind/visit.h>

struct walk {
	const struct arch *arch; /* the sampled process's */
	u64 code_address_mask; /* clears the signature of a return address */
	struct rule_cache *cache;
	const struct address_space *space;
	struct registers registers; /* as sampled */
	struct step_memory memory;
	u64_vec *chain;
	size_t chain_start; /* where the user's part begins */
	const struct mapping *mapping; /* the last that was found */
	const struct walk_hook *hook; /* may be NULL */

	/* Only a live unwinder has the rest. */
	struct jit_rules *jit;
	const struct record_origin *origin;
	const unaligned_u64 *kernel_chain; /* the user's part of it, from its marker on */
	size_t kernel_chain_length;
};

/* A copy holds fewer frames, so only signal frames that lead in a circle reach this. */
#define WALK_ENTRY_LIMIT 20000

static inline const struct mapping *walk_find_mapping(struct walk *walk, u64 address)
{
	if (!walk->mapping || address < walk->mapping->start || address >= walk->mapping->end)
		walk->mapping = address_space_find(walk->space, address);
	return walk->mapping;
}

/* Whether it is the page of the trampoline that return probes put in place of return addresses. */
static inline bool mapping_is_of_probes(const struct mapping *mapping)
{
	return strcmp(mapping->object->key.path, "[uprobes]") == 0;
}

/* Returns false if the chain is full. */
static inline bool walk_add_frame(struct walk *walk, u64 pc, bool is_exact)
{
	if (is_exact)
		chain_begin_run(walk->chain, MODE_USER);
	vec_push(walk->chain, pc);
	return walk->chain->len - walk->chain_start < WALK_ENTRY_LIMIT;
}

/* Each adds the user's frames to the chain, and returns whether they reach the thread's entry. */
bool walk_by_rules(struct walk *walk);
bool walk_by_libunwind(struct walk *walk, void *address_space);

/* libunwind's address space, for the host's architecture. */
void *libunwind_create(void);
void libunwind_destroy(void *address_space);
