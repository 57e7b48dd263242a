#include "probing.h"

#include "record/bpf/hooks.h"
#include "record/bpf/live_blocks.h"
#include "record/chains.h"

#include <sprof/event/chain.h>
#include <sprof/probe/allocators.h>
#include <sprof/probe/probes.h>
#include <sprof/runtime/location.h>
#include <sprof/task/sideband.h>

/* Of more probed files than this, the rest get their unwind tables as the recording runs. */
#define PRELOADED_FILES 16

struct probing {
	const struct target *target;
	const struct event_list *events;
	struct pipeline *pipeline;
	struct notes *notes;
	struct installed_probes installed;
	struct bpf_hooks *hooks; /* NULL if no probe is hooked */
	u32 walk_channel;
	u32 copy_channel;
	u64_vec chain;

	u32 allocation_event; /* or NO_ID */
	struct allocators allocators;
	struct live_blocks *live; /* NULL without --alloc=live */
};

DEFINE_AUTO(struct probing, probing_destroy)

/* The program samples every hit, and knows no cgroups or privilege levels. */
static bool suits_hook(const struct event_spec *event, const struct recorder_options *options)
{
	const struct sampling_options *sampling = &options->sampling;

	return sampling->period <= 1 && !sampling->frequency && !sampling->user_only &&
	       !sampling->kernel_only && !sampling->extras.no_samples &&
	       !sampling->extras.thread_counts && !event->attr.exclude_user &&
	       !event->attr.exclude_kernel && !options->target->cgroup_fds.len;
}

static struct error *find_allocators(struct probing *probing,
				     const struct recorder_options *options)
{
	const struct allocation_options *allocations = &options->stacks.allocations;

	if (!stacks_walker(probing->pipeline->stacks))
		return error_context(bpf_walker_probe() ?: error_new("its program was refused"),
				     "--alloc needs BPF");
	if (options->target->cgroup_fds.len)
		return error_remedy(error_new("--alloc cannot be combined with -G"),
				    "name the processes with -p");
	vec_for_each(name, &allocations->allocators)
		TRY(allocators_add(&probing->allocators, *name));
	return allocators_add_likely(&probing->allocators, options->target, options->command);
}

static void note_missing_callers(const struct event_spec *event, enum stack_mode mode,
				 struct notes *notes)
{
	if (event->probe->kind == PROBE_KERNEL && !event->probe->is_hooked && mode != STACKS_NONE)
		notes_add(
			notes,
			error_remedy(
				error_new(
					"where the kernel unwinds itself by frame pointers, as on arm64, a kprobe's stacks lack the function's caller"),
				"for the caller, let BPF make the samples: -g, without -c, -F or -G"));
}

struct error *probing_create(const struct recorder_options *options, struct pipeline *pipeline,
			     struct notes *notes, struct probing **created)
{
	AUTO(probing_destroy) struct probing *probing = NULL;
	struct bpf_walker *walker = stacks_walker(pipeline->stacks);
	bool has_hooks = false;

	if (!options->stacks.has_probes)
		return NULL;
	probing = NEW(struct probing);
	*probing = (struct probing){ options->target,
				     options->events,
				     pipeline,
				     notes,
				     .walk_channel = NO_ID,
				     .copy_channel = NO_ID,
				     .allocation_event = NO_ID };
	for (u32 i = 0; i < options->events->events.len; i++) {
		struct event_spec *event = &options->events->events.data[i];

		if (!event->probe)
			continue;
		if (event->probe->kind == PROBE_ALLOCATIONS) {
			TRY(find_allocators(probing, options));
			probing->allocation_event = i;
		}
		event->probe->is_hooked =
			i == probing->allocation_event ||
			(walker && i < HOOKED_EVENT_LIMIT && suits_hook(event, options));
		has_hooks |= event->probe->is_hooked;
		note_missing_callers(event, options->stacks.mode, notes);
	}
	if (HAVE_BPF && has_hooks)
		probing->hooks = bpf_hooks_create(walker, &probing->installed);
	if (HAVE_BPF && options->stacks.allocations.mode == ALLOCATIONS_LIVE)
		probing->live = live_blocks_create(walker, pipeline, probing->allocation_event);
	TRY(probes_install(&probing->installed, options->events, options->target));
	*created = TAKE(probing);
	return NULL;
}

void probing_destroy(struct probing *probing)
{
	if (!probing)
		return;
	if (HAVE_BPF && probing->live)
		live_blocks_destroy(probing->live);
	if (HAVE_BPF && probing->hooks)
		bpf_hooks_destroy(probing->hooks);
	probes_remove(&probing->installed);
	allocators_deinit(&probing->allocators);
	vec_deinit(&probing->chain);
	free(probing);
}

/* The returns come first, so that no call is seen to begin and not to end. */
static struct error *hook_allocators(struct probing *probing)
{
	for (enum probe_role role = 0; HAVE_BPF && role < ROLE_COUNT; role++)
		if (probing->allocators.probes[role] && (role != ROLE_FREE || probing->live))
			TRY(bpf_hooks_add(probing->hooks, probing->allocators.probes[role],
					  probing->target, probing->allocation_event, role));
	return NULL;
}

/* Without its table the first hits would each carry a stack copy, and might fill the ring. */
static void preload_tables(struct probing *probing, const struct probe *probe, u32 *budget)
{
	const char *last = "";

	vec_for_each(site, &probe->sites) {
		if (probe_kind_is_kernel(probe->kind) || !*budget || strcmp(site->place, last) == 0)
			continue;
		stacks_preload(probing->pipeline->stacks, site->place);
		last = site->place;
		--*budget;
	}
}

struct error *probing_attach(struct probing *probing)
{
	u32 budget = PRELOADED_FILES;
	struct bpf_walker *walker;

	if (!HAVE_BPF || !probing || !probing->hooks)
		return NULL;
	walker = stacks_walker(probing->pipeline->stacks);
	TRY(bpf_walker_connect(walker, CHANNEL_HOOK, probing->pipeline->collector,
			       &probing->walk_channel));
	TRY(bpf_walker_connect(walker, CHANNEL_HOOK_COPY, probing->pipeline->collector,
			       &probing->copy_channel));
	for (u32 i = 0; i < probing->events->events.len; i++) {
		const struct event_spec *event = &probing->events->events.data[i];
		const struct probe *probe = event->probe;

		if (!probe || !probe->is_hooked || i == probing->allocation_event)
			continue;
		preload_tables(probing, probe, &budget);
		TRY(bpf_hooks_add(probing->hooks, probe, probing->target, i,
				  probe->kind == PROBE_KERNEL ? ROLE_KERNEL_ENTRY : ROLE_SAMPLE));
	}
	return hook_allocators(probing);
}

void probing_switch(struct probing *probing, u32 event, bool is_on)
{
	if (HAVE_BPF && probing && probing->hooks)
		bpf_hooks_switch(probing->hooks, event, is_on);
}

/* Points @sample to a copy of its chain. Returns the index of the entry after the leaf, or 0. */
static size_t copy_chain(struct probing *probing, struct sample *sample)
{
	struct chain_iterator leaf =
		chain_frames(sample->chain, sample->chain_length, sample_mode(sample));

	if (sample->chain != probing->chain.data) {
		probing->chain.len = 0;
		vec_append(&probing->chain, sample->chain, sample->chain_length);
	}
	sample->chain = probing->chain.data;
	return leaf.is_done || leaf.frame.address != sample->ip ? 0 : leaf.next;
}

/* An unwinder that follows frame pointers misses the @caller of a function that has just begun. */
static void add_kernel_caller(struct probing *probing, struct sample *sample, u64 caller)
{
	size_t at = copy_chain(probing, sample);
	u64_vec *chain = &probing->chain;

	if (!at || (at < chain->len && chain->data[at] == caller))
		return;
	vec_push(chain, 0);
	memmove(&chain->data[at + 1], &chain->data[at], (chain->len - 1 - at) * sizeof(u64));
	chain->data[at] = caller;
	sample->chain = chain->data;
	sample->chain_length = chain->len;
}

/* Gives @sample the stack that it would have had once its leaf had returned. */
static void drop_leaf(struct probing *probing, struct sample *sample)
{
	size_t at = copy_chain(probing, sample);
	u64_vec *chain = &probing->chain;

	if (!at || at == chain->len || chain_entry_is_marker(chain->data[at]))
		return;
	memmove(&chain->data[at - 1], &chain->data[at], (chain->len - at) * sizeof(u64));
	sample->chain_length = --chain->len;
	sample->ip = chain->data[at - 1];
}

/* The instruction after the allocator's call may belong to another line or inlined function. */
static void move_leaf_into_call(struct probing *probing, struct sample *sample)
{
	size_t at = copy_chain(probing, sample);

	if (at && !address_is_location(sample->ip))
		probing->chain.data[at - 1] = --sample->ip;
}

static struct error *take_sample(struct probing *probing, struct sample sample, bool has_copy)
{
	struct stack_message message;
	const unaligned_u64 *entries;
	bool is_allocation;

	if (!chain_read_message(&sample, &message, &entries) ||
	    message.id >= probing->events->events.len)
		return NULL;
	is_allocation = message.id == probing->allocation_event;
	sample.period = message.period;
	sample.address = is_allocation ? message.address : 0;
	sample.raw_size = sample.extras_size = 0;
	if (HAVE_BPF && is_allocation && probing->live &&
	    !live_blocks_has(probing->live, &sample, message.serial))
		return NULL;
	stacks_finish_message(probing->pipeline->stacks, &message, has_copy ? NULL : entries,
			      &sample);
	if (message.flags & STACK_IS_RETURNING)
		drop_leaf(probing, &sample);
	if (is_allocation)
		move_leaf_into_call(probing, &sample);
	else if (message.address)
		add_kernel_caller(probing, &sample, message.address);
	if (!HAVE_BPF || !is_allocation || !probing->live)
		return pipeline_deliver(probing->pipeline, (u32)message.id, &sample);
	live_blocks_hold(probing->live, &sample, message.serial);
	return NULL;
}

static struct error *take_sideband(struct probing *probing, const struct collected *next)
{
	struct sideband sideband;

	probes_follow(&probing->installed, &next->record, probing->notes);
	if (probing->allocation_event == NO_ID || !sideband_decode(&next->record, &sideband))
		return NULL;
	if (sideband.kind == SIDEBAND_MMAP &&
	    allocators_miss(&probing->allocators, sideband.mmap.pid, sideband.mmap.path))
		notes_add(probing->notes,
			  error_remedy(error_new("%s was loaded too late to be probed, so its "
						 "allocations are missing",
						 sideband.mmap.path),
				       "add --allocator %s", sideband.mmap.path));
	if (HAVE_BPF && probing->live)
		return live_blocks_follow(probing->live, &sideband, next->sample.origin.time);
	return NULL;
}

struct error *probing_consume(struct probing *probing, struct collected *next)
{
	if (next->record.type != PERF_RECORD_SAMPLE)
		return take_sideband(probing, next);
	if (next->event != probing->walk_channel && next->event != probing->copy_channel)
		return NULL;
	return take_sample(probing, next->sample, next->event == probing->copy_channel);
}

struct error *probing_finish(struct probing *probing)
{
	return HAVE_BPF && probing && probing->live ?
		       live_blocks_finish(probing->live, probing->notes) :
		       NULL;
}
