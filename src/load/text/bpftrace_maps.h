/*
 * The entries of bpftrace's maps, kept until all are read. The text does not say which key is the
 * kernel's stack, and one short stack may not show it, so all the entries of a map decide together.
 */
#pragma once

#include "format.h"

/* Of a map with more keys than this, the later ones count as one. */
#define MOST_KEYS 8U
/* Put before the text of a frame of the kernel. No line holds this character. */
#define KERNEL_FRAME_MARK '\n'

struct bpftrace_map {
	str_id name;
	/*
	 * By key position: the number of entries whose stack there looks like the kernel's, minus
	 * the number whose stack looks like a program's.
	 */
	s64 kernel_votes[MOST_KEYS];
	u32 stack_keys; /* a bit for each place that held a stack */
	u32 most_stacks; /* in one entry */
	bool has_other_keys;
	const char *refusal; /* why the map is not a profile, as a static string; or NULL */
};

struct bpftrace_frame {
	str_id text;
	u32 key;
};

struct bpftrace_entry {
	u32 map;
	str_id comm;
	size_t frames_end; /* its frames begin where those of the entry before end */
	u64 count;
};

/* Zero-initialise. */
struct bpftrace_maps {
	struct strpool strings;
	VEC(struct bpftrace_map) maps;
	VEC(struct bpftrace_frame) frames;
	VEC(struct bpftrace_entry) entries;
};

void bpftrace_maps_deinit(struct bpftrace_maps *maps);

/* 1 if the text of @frame shows it to be the kernel's, -1 if a program's, and otherwise 0. */
int bpftrace_frame_vote(const char *frame);

/* Adds the entries to @load. Warns of each map that it leaves out, and fails if none remains. */
MUST_CHECK struct error *bpftrace_maps_add(const struct bpftrace_maps *maps,
					   struct text_load *load);
