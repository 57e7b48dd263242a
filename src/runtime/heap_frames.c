#include "heap_frames.h"

#include "naming.h"

void heap_frames_deinit(struct heap_frames *frames)
{
	vec_for_each(kept, &frames->by_cpu)
		vec_deinit(&kept->words);
	vec_deinit(&frames->by_cpu);
}

void heap_frames_add(struct heap_frames *frames, const struct record_origin *origin,
		     const struct sent_frames *sent)
{
	struct kept_frames *kept;

	frames->current = NULL;
	if (origin->cpu >= frames->by_cpu.len)
		vec_resize(&frames->by_cpu, origin->cpu + 1ULL, 0);
	kept = &frames->by_cpu.data[origin->cpu];
	*kept = (struct kept_frames){ *origin, sent->sp, sent->is_truncated, .words = kept->words };
	kept->words.len = 0;
	vec_append(&kept->words, sent->words, sent->count);
}

void heap_frames_begin_sample(struct heap_frames *frames, const struct record_origin *origin)
{
	struct kept_frames *kept;

	frames->current = NULL;
	if (origin->cpu >= frames->by_cpu.len)
		return;
	kept = &frames->by_cpu.data[origin->cpu];
	if (kept->is_claimed || !origins_coincide(&kept->origin, origin))
		return;
	kept->is_claimed = true;
	frames->current = kept;
}

void heap_frames_begin_walk(struct heap_frames *frames, const struct walk_visit *visit)
{
	const struct kept_frames *kept = frames->current;

	if (kept && kept->sp == visit->frame->sp)
		frames->left = cursor_make(kept->words.data, kept->words.len * sizeof(u64));
	else
		frames->current = NULL;
}

/* Returns false at the end of a group. */
static bool add_frame(struct heap_frames *frames, const struct walk_visit *visit)
{
	struct cursor ahead = frames->left;
	struct runtime_frame frame;

	if (!namer_take_frame(&ahead, cursor_u64(&ahead), &frame) || ahead.failed)
		return false;
	runtime_add_frame(visit, &frame);
	frames->left = ahead;
	return true;
}

enum visit_result heap_frames_visit(struct heap_frames *frames, const struct walk_visit *visit)
{
	struct cursor ahead = frames->left;
	u64 anchor = cursor_u64(&ahead), cfa;

	if (ahead.failed || !runtime_find_frame_end(visit, &cfa) || anchor < visit->frame->sp ||
	    anchor >= cfa)
		return VISIT_KEEP;
	frames->left = ahead;
	while (add_frame(frames, visit))
		continue;
	return frames->current->is_truncated && !frames->left.left ? VISIT_DEAD_END : VISIT_KEEP;
}
