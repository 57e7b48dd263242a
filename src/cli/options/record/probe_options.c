#include "probe_options.h"

#include "cli/message.h"

#include <sprof/probe/probes.h>
#include <sprof/profile/profile.h>
#include <sprof/record/bpf_shared.h>

/* A sample costs about as much as a few calls that are not sampled, so it can be this frequent. */
#define DEFAULT_BYTES_PER_SAMPLE (4 * KIB)

static struct error *parse_mode(void *field, const char *value)
{
	enum allocation_mode *mode = field;

	if (value && strcmp(value, "all") != 0 && strcmp(value, "live") != 0)
		return error_new("'%s' is neither all nor live", value);
	*mode = value && strcmp(value, "live") == 0 ? ALLOCATIONS_LIVE : ALLOCATIONS_ALL;
	return NULL;
}

static struct error *add_allocator(void *field, const char *value)
{
	vec_push(&((struct allocation_options *)field)->allocators, value);
	return NULL;
}

const struct option_spec allocation_option_specs[] = {
	{ 0, "alloc", OPTION_CALL_ATTACHED, "live",
	  "sample who allocates, by bytes; with =live, only what is not freed; -c sets the bytes for each sample; implies -g",
	  offsetof(struct allocation_options, mode), parse_mode, "all live" },
	{ 0, "allocator", OPTION_CALL, "FILE",
	  "also probe the malloc of this program or library, where --alloc does not find it", 0,
	  add_allocator },
	{ 0 },
};

static struct error *add_allocation_event(struct sampling_arguments *arguments)
{
	struct stack_options *stacks = &arguments->stacks;
	const struct sampling_options *sampling = &arguments->sampling;
	struct event_list *events = &arguments->events;
	bool is_live = stacks->allocations.mode == ALLOCATIONS_LIVE;
	struct event_spec *event;

	if (stacks->mode == STACKS_NONE)
		stacks->mode = STACKS_AUTO;
	if (stacks->mode != STACKS_AUTO && stacks->mode != STACKS_BPF)
		return error_remedy(
			error_new("--alloc needs its stacks to be walked in BPF"),
			"leave out --call-graph, and the options that need stack copies");
	if (sampling->kernel_only || sampling->extras.kernel_chains || sampling->extras.no_samples)
		return error_new("--alloc samples user space, which the other options leave out");
	if (sampling->frequency && !events->events.len)
		return error_remedy(error_new("--alloc samples by bytes, and has no frequency"),
				    "give the bytes for each sample with -c");
	if (events->events.len >= HOOKED_EVENT_LIMIT)
		return error_new("--alloc cannot be combined with so many events");
	stacks->allocations.period = sampling->period ?: DEFAULT_BYTES_PER_SAMPLE;
	TRY(probe_event_add(events, PROBE_ALLOCATIONS,
			    string_copy(is_live ? LIVE_BYTES_EVENT_NAME : ALLOC_BYTES_EVENT_NAME)));
	event = &vec_last(&events->events);
	event->attr.sample_period = stacks->allocations.period;
	event->attr.sample_type = PERF_SAMPLE_PERIOD;
	return NULL;
}

void probe_options_choose_stacks(struct sampling_arguments *arguments)
{
	vec_for_each(event, &arguments->events.events) {
		AUTO(error_destroy) struct error *note = NULL;

		if (arguments->stacks.mode != STACKS_FP || !event->probe ||
		    (event->probe->kind != PROBE_USER && event->probe->kind != PROBE_KERNEL))
			continue;
		arguments->stacks.mode = STACKS_AUTO;
		note = error_new(
			"frame pointers miss the caller of a function that has just begun, "
			"so stacks are found as with -g");
		message_warning(note);
	}
}

struct error *probe_options_settle(struct sampling_arguments *arguments)
{
	struct stack_options *stacks = &arguments->stacks;

	if (stacks->allocations.mode != ALLOCATIONS_NONE)
		TRY(add_allocation_event(arguments));
	else if (stacks->allocations.allocators.len)
		return error_new("--allocator needs --alloc");
	vec_for_each(event, &arguments->events.events)
		stacks->has_probes |= event->probe != NULL;
	return NULL;
}
