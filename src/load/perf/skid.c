#include "ingester.h"

#include <sprof/event/spec.h>

static const struct mapping *mapping_of(struct ingester *ingester, const struct task *task,
					struct chain_frame frame)
{
	return frame_mapping(frame_space(ingester->tasks, task, frame.mode), frame, NULL);
}

/* The function that holds the sampled address, with any that are inlined in it. */
static struct profile_function sampled_function(struct ingester *ingester, const struct task *task,
						const struct sample *sample)
{
	enum address_mode mode = sample_mode(sample);
	struct address_context context = address_context_make(
		frame_space(ingester->tasks, task, mode), mode, sample->origin.time);
	location_id location = locator_find(&ingester->locator, &context, sample->ip, false);
	const struct profile *profile = ingester->builder.profile;
	const struct profile_frame *frames;
	u32 count;

	locator_name_new(&ingester->locator);
	frames = profile_location_frames(profile, location, &count);
	return profile->functions.data[frames[count - 1].function];
}

/* Sets the skid's chain to the sampled address, and the callers that follow @frame. */
static void join(struct skid *skid, const struct sample *sample, const struct chain_iterator *frame)
{
	skid->chain.len = 0;
	chain_begin_run(&skid->chain, sample_mode(sample));
	vec_push(&skid->chain, sample->ip);
	if (frame->is_done)
		chain_mark_truncated(&skid->chain);
	else
		vec_append(&skid->chain, frame->entries + frame->next, frame->length - frame->next);
}

static void note_lost_callers(struct ingester *ingester, bool is_precise)
{
	const char *cause = "the sampled function had returned when its stack was taken";
	struct error *note;

	ingester_count_cut(ingester, is_precise ? CUT_PRECISE : CUT_UNEXPLAINED);
	if (ingester->skid.told_of_lost_callers)
		return;
	ingester->skid.told_of_lost_callers = true;
	if (is_precise)
		note = error_remedy(
			error_new("some stacks are [truncated] because the event is precise: %s",
				  cause),
			EVENT_PRECISION_REMEDY);
	else
		note = error_new(
			"some stacks are [truncated] as if the event were precise, which it does not claim: %s",
			cause);
	notes_add(ingester->options.notes, note);
}

static void note_moved_leaf(struct ingester *ingester)
{
	if (!ingester->skid.told_of_moved_leaves)
		notes_add(
			ingester->options.notes,
			error_new(
				"the event is precise, but in code without symbols the address shown is the interrupt's, to which the stack belongs"));
	ingester->skid.told_of_moved_leaves = true;
}

void skid_resolve(struct ingester *ingester, const struct perf_event_attr *attr,
		  const struct task *task, struct sample *sample)
{
	const struct chain_frame leaf = { sample->ip, sample_mode(sample) };
	const struct profile_function function = sampled_function(ingester, task, sample);
	const struct mapping *home = mapping_of(ingester, task, leaf);
	struct chain_iterator at = chain_frames(sample->chain, sample->chain_length, leaf.mode);
	u64 start = home ? sample->ip - (mapping_offset(home, sample->ip) - function.start) :
			   function.start;

	/* In code of which nothing is known, the interrupt's stack says as much, and is true. */
	if (!function.size && at.frame.mode == leaf.mode &&
	    mapping_of(ingester, task, at.frame) == home) {
		sample->ip = at.frame.address;
		note_moved_leaf(ingester);
		return;
	}
	while (!at.is_done && (at.frame.mode != leaf.mode ||
			       frame_code_address(at.frame) - start >= function.size))
		chain_advance(&at);
	/* A call stack of branches is yet to supply the callers in user space. */
	if (at.is_done && !(leaf.mode == MODE_USER && attr_has_branch_call_stack(attr)))
		note_lost_callers(ingester, skid_is_precise(attr, sample));
	join(&ingester->skid, sample, &at);
	sample->chain = ingester->skid.chain.data;
	sample->chain_length = ingester->skid.chain.len;
}

void skid_note_copy(struct ingester *ingester, const struct sample *sample)
{
	const struct arch *arch;

	if (ingester->skid.told_of_copies || !sample->stack_size)
		return;
	/* Arm's PMUs accept a precision and ignore it. */
	arch = ingester->arch_name[0] ? arch_by_name(ingester->arch_name) : arch_host();
	if (arch && arch->id != ARCH_ARM64 && arch->id != ARCH_ARM)
		notes_add(ingester->options.notes, event_precise_copies_note());
	ingester->skid.told_of_copies = true;
}
