/*
 * Owns the BPF links that attach the walker to CPU-wide events. It detaches the walker from a CPU
 * for a while when the kernel drops samples there instead of running it (see bpf/skipped.h). An
 * event without a program drops none, and its samples carry a stack copy.
 */
#pragma once

#include <sprof/record/bpf_walker.h>

struct bpf_links;

/* @collector must exist during every call except bpf_links_destroy(). */
MUST_CHECK struct error *bpf_links_create(const struct bpf_walker *walker,
					  const struct collector *collector,
					  struct bpf_links **created);
/* Attaches the walker to the new events of a @cpu that has come online. */
MUST_CHECK struct error *bpf_links_renew(struct bpf_links *links, const struct collector *collector,
					 u32 cpu);
void bpf_links_destroy(struct bpf_links *links);

/* Call for a walked sample that followed @skipped drops. True if the walker was detached. */
bool bpf_links_note_walk(struct bpf_links *links, const struct record_origin *origin, u32 skipped);
/* Call for a sample with a stack copy. Reattaches the walker once its pause is over. */
void bpf_links_note_copy(struct bpf_links *links, const struct record_origin *origin);
