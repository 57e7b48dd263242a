/* The private state of a BPF walker, which owns the libbpf skeleton. */
#pragma once

#include <sprof/record/bpf_walker.h>

#include "walker.skel.inc"

#include <bpf/bpf.h>

struct bpf_walker {
	struct walker_bpf *programs;
	u32 copy_size;
	u32 channel_indices[CHANNEL_COUNT]; /* in the collector; 0 until connected */
};

/* Runs find_file_key() on an address of this process. */
MUST_CHECK bool bpf_walker_key_at(struct bpf_walker *walker, const void *address, u64 *key);

/* Attaches @program to the hook that it was written for. @link belongs to the skeleton. */
MUST_CHECK struct error *bpf_walker_attach(struct bpf_program *program, struct bpf_link **link);
