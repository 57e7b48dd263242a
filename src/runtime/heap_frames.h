/*
 * The frames of a runtime that a stack copy does not hold, which the walker sends ahead of the copy
 * (bpf/runtimes/heap_frames.h). They come in groups, each after its anchor: an address within the
 * native frame that runs them. Zero-initialise.
 */
#pragma once

#include <sprof/runtime/runtimes.h>

struct heap_frames {
	VEC(struct kept_frames {
		struct record_origin origin;
		u64 sp;
		bool is_truncated;
		bool is_claimed;
		u64_vec words;
	}) by_cpu;

	/* For the sample in hand. */
	const struct kept_frames *current; /* or NULL */
	struct cursor left;
};

void heap_frames_deinit(struct heap_frames *frames);
void heap_frames_add(struct heap_frames *frames, const struct record_origin *origin,
		     const struct sent_frames *sent);
/* Takes up the frames that were sent for the sample of @origin, if any. Each serves one sample. */
void heap_frames_begin_sample(struct heap_frames *frames, const struct record_origin *origin);
/* Call it at the walk's leaf. */
void heap_frames_begin_walk(struct heap_frames *frames, const struct walk_visit *visit);
/* Adds the group whose anchor is in the native frame of @visit. */
enum visit_result heap_frames_visit(struct heap_frames *frames, const struct walk_visit *visit);
