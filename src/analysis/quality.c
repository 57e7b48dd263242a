#include "remedies.h"

#include <sprof/analysis/names.h>
#include <sprof/analysis/quality.h>

/* The shares from which a gap is worth the reader's attention. */
#define LOST_MATTERS 0.001
#define SKIPPED_MATTERS 0.01
#define THROTTLED_MATTERS 0.01
#define TRUNCATED_MATTERS 0.01
#define UNNAMED_MATTERS 0.02
#define UNNAMED_REST_MATTERS 0.1
#define UNSAMPLED_MATTERS 0.2
#define UNSAMPLED_WITH_LOSS_MATTERS 0.05
/* A share of fewer samples, or of less time, is mostly chance and start-up. */
#define MIN_SAMPLES 5
#define MIN_UNSAMPLED_NS (100 * NSEC_PER_MSEC)
#define MAX_UNNAMED_NOTES 3

static double share_of(u64 part, u64 whole)
{
	return whole ? (double)part / (double)whole : 0;
}

static double seconds(u64 ns)
{
	return (double)ns / NSEC_PER_SEC;
}

static void describe_lost(const struct quality_facts *facts, struct notes *notes)
{
	u64 lost = facts->recorded.lost_samples;
	double share = share_of(lost, lost + facts->samples);

	if (share >= LOST_MATTERS)
		notes_add(
			notes,
			explain_lost(
				error_new(
					"%.1f%% of the samples (%llu) were lost, as they came too fast",
					100 * share, lost),
				&facts->recorded));
}

static void describe_skipped(const struct quality_facts *facts, struct notes *notes)
{
	u64 skipped = facts->recorded.skipped_samples;
	double share = share_of(skipped, skipped + facts->samples);
	struct error *note;

	if (share < SKIPPED_MATTERS || skipped < MIN_SAMPLES)
		return;
	note = error_new("at least %.1f%% of the samples (%llu) were dropped, as they interrupted "
			 "other BPF code or a system call on a BPF map",
			 100 * share, skipped);
	notes_add(notes, error_remedy(note, "record with --call-graph dwarf"));
}

static void describe_throttled(const struct quality_facts *facts, struct notes *notes)
{
	const struct profile_quality *recorded = &facts->recorded;
	double share = share_of(recorded->throttled_ns, recorded->throttled_ns + facts->sampled_ns);
	struct error *note = NULL;

	if (facts->sampled_ns && share >= THROTTLED_MATTERS)
		note = error_new("the kernel throttled sampling for %.1f%% of the time",
				 100 * share);
	else if (!(facts->sampled_ns && recorded->throttled_ns) &&
		 share_of(recorded->throttle_count, facts->samples) >= THROTTLED_MATTERS)
		note = error_new("the kernel throttled sampling %llu times in %llu samples",
				 recorded->throttle_count, facts->samples);
	if (note)
		notes_add(notes, explain_throttled(note, recorded));
}

static void describe_truncated(const struct quality_facts *facts, struct notes *notes)
{
	double share = share_of(facts->truncated_samples, facts->samples - facts->unwalked_samples);
	struct error *note;

	if (share < TRUNCATED_MATTERS || facts->truncated_samples < MIN_SAMPLES)
		return;
	note = error_new("%.1f%% of the stacks are truncated, and lack their outer callers",
			 100 * share);
	notes_add(notes, explain_truncated(note, &facts->recorded, facts->is_text));
}

static void describe_stackless_waits(const struct quality_facts *facts, struct notes *notes)
{
	double share = share_of(facts->stackless_wait_ns, facts->wait_ns);

	if (share >= TRUNCATED_MATTERS)
		notes_add(notes,
			  explain_stackless_waits(
				  error_new("%.1f%% of the waiting time has no stack", 100 * share),
				  &facts->recorded));
}

static const char *unnamed_remedy(const struct unnamed_code *code)
{
	if (code->kind == CODE_KERNEL)
		return "record as root, or give that boot's symbols with --kallsyms or --vmlinux";
	if (code->kind == CODE_JIT)
		return "have the runtime write a perf map: node --perf-basic-prof, python -X perf,\n"
		       "java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, DOTNET_PerfMapEnabled=1";
	if (strcmp(code->object, NAME_UNKNOWN) == 0)
		return "no known mapping holds these addresses; root can read those of every process";
	return "install its debug symbols, or give an unstripped copy of that build with --symfs";
}

static struct error *unnamed_note(const struct unnamed_code *code, double share)
{
	bool has_cause = code->cause && *code->cause;
	struct error *note = error_new("%.1f%% of the samples are in unnamed code of %s%s%s",
				       100 * share, code->object, has_cause ? ": " : "",
				       has_cause ? code->cause : "");

	if (code->remedy && *code->remedy)
		return error_remedy(note, "%s", code->remedy);
	/* A known cause with no remedy has none. */
	return has_cause ? note : error_remedy(note, "%s", unnamed_remedy(code));
}

static int compare_unnamed(const void *left, const void *right)
{
	const struct unnamed_code *a = left, *b = right;

	return COMPARE(b->samples, a->samples) ?: strcmp(a->object, b->object);
}

static void describe_unnamed(const struct quality_facts *facts, struct notes *notes)
{
	AUTO_VEC VEC(struct unnamed_code) sorted = { 0 };
	u64 rest = 0;
	size_t shown = 0;

	vec_append(&sorted, facts->unnamed.data, facts->unnamed.len);
	vec_sort(&sorted, compare_unnamed);
	vec_for_each(code, &sorted) {
		double share = share_of(code->samples, facts->samples);

		if (share < UNNAMED_MATTERS || code->samples < MIN_SAMPLES ||
		    shown++ >= MAX_UNNAMED_NOTES)
			rest += code->samples;
		else
			notes_add(notes, unnamed_note(code, share));
	}
	if (share_of(rest, facts->samples) >= UNNAMED_REST_MATTERS && rest >= MIN_SAMPLES)
		notes_add(
			notes,
			error_remedy(
				error_new("%.1f%% of the samples are in unnamed code of %s objects",
					  100 * share_of(rest, facts->samples),
					  shown ? "other" : "many"),
				"install the debug symbols of those that are stripped"));
}

static bool unsampled_matters(u64 ns, const struct profile_quality *recorded)
{
	double least = recorded->others_lost ? UNSAMPLED_WITH_LOSS_MATTERS : UNSAMPLED_MATTERS;

	return ns >= MIN_UNSAMPLED_NS && share_of(ns, recorded->target_cpu_ns) >= least;
}

static struct error *unsampled_note(u64 ns, const struct profile_quality *recorded,
				    const char *what)
{
	return error_new("%.0f%% of the CPU time (%.2f s) %s",
			 100 * share_of(ns, recorded->target_cpu_ns), seconds(ns), what);
}

static void describe_unsampled(const struct quality_facts *facts, struct notes *notes)
{
	const struct profile_quality *recorded = &facts->recorded;
	u64 kernel_ns = recorded->kernel_excluded ? recorded->target_kernel_ns : 0;
	/* Samples that were lost, dropped or throttled have notes of their own. */
	u64 noted = recorded->lost_samples + recorded->skipped_samples;
	double explained = (double)facts->sampled_ns * (1 + share_of(noted, facts->samples)) +
			   (double)recorded->throttled_ns + (double)kernel_ns;
	u64 missing = 0;

	if (unsampled_matters(kernel_ns, recorded))
		notes_add(notes,
			  explain_unsampled_kernel(
				  unsampled_note(kernel_ns, recorded,
						 "was spent in the kernel, which was not sampled"),
				  recorded));
	if ((facts->sampled_ns || recorded->ended_periods_ns) &&
	    explained < (double)recorded->target_cpu_ns)
		missing = recorded->target_cpu_ns - (u64)explained;
	if (unsampled_matters(missing, recorded))
		notes_add(notes,
			  explain_unsampled(unsampled_note(missing, recorded, "went unsampled"),
					    recorded, missing));
}

void quality_describe(const struct quality_facts *facts, struct notes *notes)
{
	describe_lost(facts, notes);
	describe_skipped(facts, notes);
	describe_throttled(facts, notes);
	describe_unsampled(facts, notes);
	describe_truncated(facts, notes);
	describe_stackless_waits(facts, notes);
	describe_unnamed(facts, notes);
}

/* The CPU time that the samples account for, or 0. Of several clocks, the busiest counts. */
static u64 sampled_time(const struct profile *profile)
{
	u64 clock_ns = 0, cycles_ns = 0;

	vec_for_each(event, &profile->events) {
		if (event->unit == UNIT_NANOSECONDS && !event->is_off_cpu)
			clock_ns = MAX(clock_ns, event->weight);
		if (event->frequency && view_is_cycles(profile_text(profile, event->name)))
			cycles_ns += event->samples * (NSEC_PER_SEC / event->frequency);
	}
	return clock_ns ?: cycles_ns;
}

u64 quality_lost_samples(const struct profile *profile)
{
	u64 by_source = 0, by_event = 0;

	vec_for_each(source, &profile->sources)
		by_source += source->quality.lost_samples;
	vec_for_each(event, &profile->events)
		by_event += event->lost;
	return MAX(by_source, by_event);
}

/* Of recordings that were made in different ways, only what they share is known. */
static struct recording_setup common_setup(const struct profile *profile)
{
	const struct recording_setup unknown = { 0 };
	struct recording_setup setup =
		profile->sources.len ? profile->sources.data[0].quality.setup : unknown;

	vec_for_each(source, &profile->sources) {
		if ((source->quality.setup.flags ^ setup.flags) & ~(u32)SETUP_UNWOUND_BY_READER)
			setup.flags &= source->quality.setup.flags & SETUP_FIXED_PERIOD;
		setup.copy_size = MIN(setup.copy_size, source->quality.setup.copy_size);
	}
	return setup;
}

void quality_describe_recordings(const struct profile *profile, struct notes *notes)
{
	struct quality_facts facts = { .sampled_ns = sampled_time(profile) };
	struct profile_quality *sum = &facts.recorded;
	bool all_know_cpu_time = true;

	vec_for_each(event, &profile->events)
		facts.samples += event->samples;
	sum->lost_samples = quality_lost_samples(profile);
	sum->setup = common_setup(profile);
	vec_for_each(source, &profile->sources) {
		sum->skipped_samples += source->quality.skipped_samples;
		sum->ended_periods_ns += source->quality.ended_periods_ns;
		sum->lost_with_room += source->quality.lost_with_room;
		sum->others_lost += source->quality.others_lost;
		sum->walked_in_bpf |= source->quality.walked_in_bpf;
		sum->throttled_ns += source->quality.throttled_ns;
		sum->throttle_count += source->quality.throttle_count;
		sum->target_cpu_ns += source->quality.target_cpu_ns;
		if (source->quality.kernel_excluded)
			sum->target_kernel_ns += source->quality.target_kernel_ns;
		sum->kernel_excluded |= source->quality.kernel_excluded;
		all_know_cpu_time &= source->quality.target_cpu_ns != 0;
	}
	if (!all_know_cpu_time)
		sum->target_cpu_ns = 0;
	quality_describe(&facts, notes);
}

static struct unnamed_code explain_unnamed(const struct profile *profile, object_id id)
{
	const struct profile_object *object = &profile->objects.data[id];
	struct unnamed_code code = { profile_text(profile, object->name), object->kind };

	vec_for_each(source, &profile->sources) {
		vec_for_each(reason, &source->unnamed) {
			if (reason->object == id) {
				code.cause = profile_text(profile, reason->cause);
				code.remedy = profile_text(profile, reason->remedy);
				return code;
			}
		}
	}
	return code;
}

static void count_unnamed(const struct profile *profile, location_id leaf, u64 samples,
			  struct u64_map *places, struct quality_facts *facts)
{
	object_id id = profile->locations.data[leaf].object;
	const struct profile_object *object = &profile->objects.data[id];
	struct u64_map_slot *place = u64_map_insert(places, (u64)object->kind << 32 | object->name);

	if (places->count > facts->unnamed.len) {
		place->value = facts->unnamed.len;
		vec_push(&facts->unnamed, explain_unnamed(profile, id));
	}
	facts->unnamed.data[place->value].samples += samples;
}

static u32 location_flags(const struct profile *profile, location_id location)
{
	return profile->functions.data[profile_location_function(profile, location)].flags;
}

/* The gaps in the stacks and names of some samples. Zero-initialise, and set the first. */
struct tally {
	const struct profile *profile;
	struct quality_facts facts;
	struct u64_map unnamed_places;
	u64_vec truncated_by_source;
};

static void tally_add(struct tally *tally, const struct bucket_key *key, u64 samples, u64 weight)
{
	const struct profile *profile = tally->profile;
	struct quality_facts *facts = &tally->facts;
	u32 depth;
	const location_id *locations = profile_stack_locations(profile, key->stack, &depth);
	bool is_truncated = depth &&
			    location_flags(profile, locations[depth - 1]) & FUNCTION_TRUNCATED;
	bool is_wait = key->state != STATE_RUNNING;

	facts->samples += samples;
	facts->wait_ns += is_wait ? weight : 0;
	if (is_truncated && is_wait && depth == 1) {
		facts->stackless_wait_ns += weight;
		facts->unwalked_samples += samples;
	} else if (is_truncated) {
		facts->truncated_samples += samples;
	}
	if (is_truncated) {
		vec_resize(&tally->truncated_by_source, profile->sources.len, 0);
		tally->truncated_by_source.data[profile->threads.data[key->thread].source] +=
			samples;
	}
	if (depth && location_flags(profile, locations[0]) & FUNCTION_UNNAMED)
		count_unnamed(profile, locations[0], samples, &tally->unnamed_places, facts);
}

/* Sums the causes over the sources whose threads are listed under @thread_source. */
static void sum_cuts(const struct profile *profile, u32 thread_source, u64 cuts[CUT_CAUSES])
{
	memset(cuts, 0, CUT_CAUSES * sizeof(*cuts));
	vec_for_each(source, &profile->sources)
		for (u32 cause = 0; source->thread_source == thread_source && cause < CUT_CAUSES;
		     cause++)
			cuts[cause] += source->quality.cuts[cause];
}

/* Frees the tally. The causes and remedies are those of the source with the most truncated stacks. */
static void tally_describe(struct tally *tally, struct notes *notes)
{
	u64 most = 0;

	for (size_t i = 0; i < tally->truncated_by_source.len; i++) {
		const struct profile_source *source = &tally->profile->sources.data[i];
		struct profile_quality *recorded = &tally->facts.recorded;

		if (tally->truncated_by_source.data[i] <= most)
			continue;
		most = tally->truncated_by_source.data[i];
		tally->facts.is_text = source->kind == SOURCE_TEXT;
		recorded->walked_in_bpf = source->quality.walked_in_bpf;
		recorded->setup = source->quality.setup;
		sum_cuts(tally->profile, (u32)i, recorded->cuts);
	}
	quality_describe_recordings(tally->profile, notes);
	quality_describe(&tally->facts, notes);
	vec_deinit(&tally->facts.unnamed);
	vec_deinit(&tally->truncated_by_source);
	u64_map_deinit(&tally->unnamed_places);
}

void quality_describe_view(const struct view *view, struct notes *notes)
{
	struct tally tally = { view->profile };

	vec_for_each(row, &view->rows)
		tally_add(&tally, &row->key, row->samples, row->weight);
	tally_describe(&tally, notes);
}

void quality_describe_profile(const struct profile *profile, struct notes *notes)
{
	struct tally tally = { profile };

	vec_for_each(bucket, &profile->buckets)
		tally_add(&tally, &bucket->key, bucket->samples, bucket->weight);
	tally_describe(&tally, notes);
}
