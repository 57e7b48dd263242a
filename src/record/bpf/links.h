/*
 * Attaches the walker to the events of whole CPUs, and takes it off a CPU for a while when the
 * kernel drops samples there on its account (see bpf/skipped.h). An event without a program
 * drops none, and its samples come with a copy of the stack.
 */
#pragma once

#include <sprof/record/bpf_walker.h>

struct bpf_links;

/* @collector must exist during every call but the last. */
MUST_CHECK struct error *bpf_links_create(const struct bpf_walker *walker,
					  const struct collector *collector,
					  struct bpf_links **created);
void bpf_links_destroy(struct bpf_links *links);

/* For a walked sample, before which @skipped were dropped. True if the walker was taken off. */
bool bpf_links_note_walk(struct bpf_links *links, const struct record_origin *origin, u32 skipped);
/* For a sample with a copy of the stack. Puts the walker back when its time has come. */
void bpf_links_note_copy(struct bpf_links *links, const struct record_origin *origin);
