#include "stacks.h"

#include "bpf/links.h"
#include "bpf/spills.h"
#include "waits.h"

#include <errno.h>
#include <unistd.h>

/* Covers all but the deepest stacks, and the kernel copies only the part that is in use. */
#define DEFAULT_COPY_SIZE (32 * KIB)
/* Of more processes than this, the rest get their tables as the recording runs. */
#define PRELOADED_PROCESSES 16
/* Code without unwind tables may be analysed for one part in so many of the time. */
#define ANALYSIS_DIVISOR 4
#define RELAXED_ANALYSIS_DIVISOR 500

struct stacks {
	struct stack_options options;
	struct chain_maker maker;
	struct spills spills;
	struct stack_counts counts;
	struct collector *collector;
	struct bpf_walker *walker; /* NULL unless the mode is bpf */
	struct bpf_links *links; /* likewise */
	struct notes *notes;
	u32 sample_channel;
	bool has_targets;
	bool lacks_bpf; /* and being root would not bring it */
	bool has_default_copy_size;
};

DEFINE_AUTO(struct stacks, stacks_destroy)

/* Says what is lost for want of the walker, which could not be loaded for @cause. */
static void note_fallback(const struct stack_options *options, struct error *cause,
			  struct notes *notes)
{
	const char *loss = options->off_cpu ?
				   "--off-cpu can give no stacks, only each thread's waiting time" :
				   "stacks are unwound from copies, and not in BPF";

	/* For an ordinary user, copies are the way of things. */
	if (options->off_cpu || cause->errnum != EPERM)
		notes_add(notes, error_context(cause, "%s", loss));
	else
		error_destroy(cause);
}

/* A reader unwinds kept copies afresh, and libunwind has no hook. */
static bool wants_runtimes(const struct stack_options *options)
{
	return !options->no_runtimes && options->mode != STACKS_NONE &&
	       options->mode != STACKS_FP && options->mode != STACKS_LBR && !options->keep_copies &&
	       options->backend == UNWIND_BUILTIN;
}

/* Native stacks are still worth having where the kernel refuses the runtimes' code. */
static struct error *load_walker(struct stacks *stacks)
{
	const struct stack_options *options = &stacks->options;
	struct bpf_walker_options walking = { options->copy_size,
					      options->off_cpu,
					      wants_runtimes(options),
					      .hooks = options->has_probes,
					      .allocation_period = options->allocations.period,
					      .follows_frees = options->allocations.mode ==
							       ALLOCATIONS_LIVE };
	AUTO(error_destroy) struct error *error = bpf_walker_create(&walking, &stacks->walker);

	if (!error || !walking.runtimes)
		return TAKE(error);
	walking.runtimes = false;
	TRY(bpf_walker_create(&walking, &stacks->walker));
	notes_add(stacks->notes,
		  error_context(TAKE(error), "stacks lack the frames of Python, Java and Node.js"));
	return NULL;
}

static void create_runtimes(struct stacks *stacks)
{
	struct runtime_options options = { .has_only_copies = stacks->counts.mode == STACKS_DWARF &&
							      !stacks->options.pause,
					   .notes = stacks->notes };

	if (HAVE_BPF && stacks->walker && bpf_walker_has_runtimes(stacks->walker))
		options.walker = bpf_walker_for_runtimes(stacks->walker);
	if (wants_runtimes(&stacks->options))
		stacks->maker.runtimes = runtimes_create(&options);
}

static struct error *choose_mode(struct stacks *stacks, struct notes *notes)
{
	const struct stack_options *options = &stacks->options;
	bool is_auto = options->mode == STACKS_AUTO;
	struct error *error;

	stacks->counts.mode = is_auto ? STACKS_DWARF : options->mode;
	if (!is_auto && options->mode != STACKS_BPF && !options->off_cpu)
		return NULL;
	error = load_walker(stacks);
	if (HAVE_BPF && !error) {
		stacks->counts.mode = is_auto ? STACKS_BPF : options->mode;
		return bpf_feed_create(stacks->walker, &stacks->maker.feed);
	}
	stacks->lacks_bpf = error->errnum != EPERM || geteuid() == 0;
	if (options->mode == STACKS_BPF)
		return error_context(error, "cannot walk stacks in the kernel");
	note_fallback(options, error, notes);
	return NULL;
}

struct error *stacks_create(const struct stack_options *options, struct task_table *tasks,
			    struct notes *notes, struct stacks **created)
{
	AUTO(stacks_destroy) struct stacks *stacks = NEW(struct stacks);

	stacks->options = *options;
	stacks->notes = notes;
	stacks->has_default_copy_size = !options->copy_size;
	stacks->options.copy_size = options->copy_size ?: DEFAULT_COPY_SIZE;
	stacks->sample_channel = NO_ID;
	stacks->maker.tasks = tasks;
	TRY(unwinder_create(arch_host(), options->backend, &stacks->maker.unwinder));
	unwinder_set_code_address_mask(stacks->maker.unwinder, arch_host_code_address_mask());
	unwinder_set_live(stacks->maker.unwinder);
	TRY(choose_mode(stacks, notes));
	create_runtimes(stacks);
	*created = TAKE(stacks);
	return NULL;
}

void stacks_destroy(struct stacks *stacks)
{
	if (stacks->maker.runtimes)
		runtimes_destroy(stacks->maker.runtimes);
	if (HAVE_BPF && stacks->links)
		bpf_links_destroy(stacks->links);
	if (HAVE_BPF && stacks->maker.feed)
		bpf_feed_destroy(stacks->maker.feed);
	if (HAVE_BPF && stacks->walker)
		bpf_walker_destroy(stacks->walker);
	unwinder_destroy(stacks->maker.unwinder);
	vec_deinit(&stacks->maker.chain);
	if (HAVE_BPF)
		spills_deinit(&stacks->spills);
	free(stacks);
}

struct stack_needs stacks_needs(const struct stacks *stacks)
{
	const struct arch *arch = arch_host();
	enum stack_mode mode = stacks->counts.mode;
	struct stack_needs needs = { .callchain = mode != STACKS_NONE, .program_fd = -1 };

	if (mode == STACKS_FP && arch->link != arch->pc)
		needs.user_registers = 1ULL << arch->perf_register[arch->link];
	if (mode == STACKS_DWARF || mode == STACKS_BPF) {
		/* Frame pointers lead on where a copy ends, as from Go's system stack. */
		needs.exclude_user_callchain = mode == STACKS_BPF;
		needs.user_registers = arch_sample_registers(arch);
		needs.copy_size = stacks->options.copy_size;
		needs.copy_may_shrink = mode == STACKS_DWARF && stacks->has_default_copy_size;
	}
	if (HAVE_BPF && mode == STACKS_BPF)
		needs.program_fd = bpf_walker_program(stacks->walker);
	needs.kernel_names = stacks->options.off_cpu && stacks->walker;
	needs.context_switches = stacks->options.off_cpu && !stacks->walker;
	return needs;
}

static void preload_tables(struct bpf_feed *feed, const struct stack_targets *targets)
{
	if (!HAVE_BPF)
		return;
	bpf_feed_preload(feed, targets->command);
	for (size_t i = 0; !targets->command && i < MIN(targets->pids->len, PRELOADED_PROCESSES);
	     i++) {
		AUTO_FREE char *program = string_format("/proc/%u/exe", targets->pids->data[i]);

		bpf_feed_preload(feed, program);
	}
}

static struct error *connect_cpu(void *context, u32 cpu)
{
	struct stacks *stacks = context;

	if (HAVE_BPF && stacks->links)
		TRY(bpf_links_renew(stacks->links, stacks->collector, cpu));
	return HAVE_BPF ? bpf_walker_connect_cpu(stacks->walker, stacks->collector, cpu) : NULL;
}

struct error *stacks_attach(struct stacks *stacks, struct collector *collector,
			    const struct stack_targets *targets)
{
	stacks->collector = collector;
	unwinder_limit_analysis(stacks->maker.unwinder, collector_is_relaxed(collector) ?
								RELAXED_ANALYSIS_DIVISOR :
								ANALYSIS_DIVISOR);
	stacks->has_targets = targets->pids->len;
	if (!HAVE_BPF || !stacks->walker)
		return NULL;
	collector_on_new_cpu(collector, connect_cpu, stacks);
	preload_tables(stacks->maker.feed, targets);
	if (stacks->has_targets)
		TRY(bpf_walker_follow(stacks->walker, targets->pids));
	if (stacks->counts.mode == STACKS_BPF)
		TRY(bpf_links_create(stacks->walker, collector, &stacks->links));
	return bpf_walker_connect(stacks->walker, CHANNEL_SAMPLE, collector,
				  &stacks->sample_channel);
}

struct error *stacks_create_waits(struct stacks *stacks, struct wait_source **created)
{
	if (HAVE_BPF && stacks->walker)
		return bpf_waits_create(stacks->walker, &stacks->maker, stacks->collector, created);
	*created = switch_waits_create(stacks->collector);
	return NULL;
}

void stacks_note_mapping(struct stacks *stacks, const struct mapping *mapping,
			 const struct record_origin *origin)
{
	if (stacks->counts.mode == STACKS_DWARF || stacks->counts.mode == STACKS_BPF)
		unwinder_note_mapping(stacks->maker.unwinder, mapping, origin);
	/* Most of what a whole machine maps is never sampled, so there a table waits to be needed. */
	if (HAVE_BPF && stacks->maker.feed && stacks->has_targets)
		bpf_feed_request(stacks->maker.feed, mapping->object, FEED_LIKELY, 0);
}

/* Whoever asked for bpf by name keeps it, whatever it costs. */
static void count_skipped(struct stacks *stacks, const struct record_origin *origin, u32 skipped)
{
	stacks->counts.skipped += skipped;
	if (HAVE_BPF && stacks->options.mode == STACKS_AUTO &&
	    bpf_links_note_walk(stacks->links, origin, skipped))
		notes_add(stacks->notes,
			  error_new("stacks were copied on CPUs that were busy with other BPF code "
				    "or maps, where a walk in BPF loses samples"));
}

static const struct address_space *space_of(const struct stacks *stacks,
					    const struct sample *sample)
{
	return task_table_find(stacks->maker.tasks, sample->origin.pid, sample->origin.tid)->space;
}

void stacks_finish_message(struct stacks *stacks, const struct stack_message *message,
			   const unaligned_u64 *entries, struct sample *sample)
{
	if (!entries) {
		stacks->counts.from_copies++;
		stacks->counts.truncated += !chain_from_copy(&stacks->maker, sample);
		return;
	}
	stacks->counts.in_kernel++;
	if (HAVE_BPF && unwinder_has_jitdumps(stacks->maker.unwinder) &&
	    unwinder_finds_jit_rules(stacks->maker.unwinder, space_of(stacks, sample), sample))
		bpf_walker_copy_jit_stacks(stacks->walker, (u32)sample->origin.pid);
	stacks->counts.truncated += !chain_from_walk(&stacks->maker, message, entries, sample);
}

static bool finish_walked(struct stacks *stacks, u32 *event, struct sample *sample)
{
	struct stack_message message;
	const unaligned_u64 *entries;

	if (!chain_read_message(sample, &message, &entries))
		return false;
	if (message.flags & STACK_IS_ATTACHMENTS) {
		runtimes_add_attachments(stacks->maker.runtimes,
					 cursor_make(entries, message.length * sizeof(u64)));
		return false;
	}
	if (message.flags & STACK_IS_HEAP_FRAMES) {
		runtimes_add_heap_frames(
			stacks->maker.runtimes, &sample->origin,
			&(struct sent_frames){ message.id, message.flags & STACK_TRUNCATED,
					       entries + message.bare_kernel_length,
					       message.length - message.bare_kernel_length });
		return false;
	}
	if (HAVE_BPF && message.flags & STACK_IS_SPILL) {
		spills_add(&stacks->spills, &sample->origin, &message, entries);
		return false;
	}
	count_skipped(stacks, &sample->origin, message.skipped);
	*event = collector_event_of_id(stacks->collector, message.id, &sample->origin);
	if (*event == NO_ID)
		return false;
	sample->period = message.period;
	sample->address = message.address;
	sample->raw_size = sample->extras_size = 0;
	stacks_finish_message(stacks, &message, entries, sample);
	return true;
}

static bool finish_copied(struct stacks *stacks, struct sample *sample)
{
	if (!HAVE_BPF || !stacks->links)
		return chain_from_copy(&stacks->maker, sample);
	bpf_links_note_copy(stacks->links, &sample->origin);
	return spills_unwind(&stacks->spills, stacks->walker, &stacks->maker, sample);
}

bool stacks_finish_sample(struct stacks *stacks, u32 *event, struct sample *sample)
{
	if (*event == stacks->sample_channel)
		return finish_walked(stacks, event, sample);
	if (stacks->collector && *event >= collector_event_count(stacks->collector))
		return false;
	if (stacks->counts.mode == STACKS_FP) {
		stacks->counts.truncated += !chain_from_frame_pointers(&stacks->maker, sample);
		stacks->counts.without_entry += !unwinder_reaches_entry(
			stacks->maker.unwinder, space_of(stacks, sample), sample);
	} else if (stacks->counts.mode != STACKS_NONE && stacks->counts.mode != STACKS_LBR) {
		stacks->counts.from_copies++;
		stacks->counts.truncated += !finish_copied(stacks, sample);
	}
	return true;
}

void stacks_finish_stopped(struct stacks *stacks, struct sample *sample)
{
	chain_from_stopped(&stacks->maker, sample);
}

void stacks_trim(struct stacks *stacks)
{
	if (stacks->counts.mode == STACKS_BPF)
		unwinder_trim(stacks->maker.unwinder);
}

struct stack_counts stacks_counts(const struct stacks *stacks)
{
	return stacks->counts;
}

void stacks_describe(const struct stacks *stacks, struct profile_quality *quality)
{
	quality->walked_in_bpf = stacks->counts.mode == STACKS_BPF;
	quality->skipped_samples = stacks->counts.skipped;
	quality->setup.flags |= (stacks->walker ? SETUP_HAS_BPF : 0) |
				(stacks->lacks_bpf || !HAVE_BPF ? SETUP_LACKS_BPF : 0);
	memcpy(quality->cuts, stacks->maker.cuts, sizeof(quality->cuts));
}

struct bpf_walker *stacks_walker(const struct stacks *stacks)
{
	return stacks->counts.mode == STACKS_BPF ? stacks->walker : NULL;
}

void stacks_preload(struct stacks *stacks, const char *path)
{
	if (HAVE_BPF && stacks->maker.feed)
		bpf_feed_preload(stacks->maker.feed, path);
}

struct runtimes *stacks_runtimes(const struct stacks *stacks)
{
	return stacks->maker.runtimes;
}
