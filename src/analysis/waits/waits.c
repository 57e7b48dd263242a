/* Groups spells into sites and their wakers. */
#include "analysis/classes.h"
#include "spells.h"

#include <sprof/base/parse.h>

/* The state of grouping the spells of one ranking. */
struct ranker {
	const struct waits *waits;
	const struct profile *profile;
	struct own_code *own;
	struct causes *causes;
	struct wait_ranking *ranking;
	struct u64_map parts; /* numbers the parts of keys */
	struct u64_map site_by_key;
	struct u64_map waker_by_key; /* to one more than its index among its site's */
	struct u64_map tasks, site_tasks, waker_tasks; /* sets */
};

const char *wait_kind_name(enum wait_kind kind)
{
	static const char *const names[] = { "lock", "disk", "network", "pipe",	 "sleep",  "child",
					     "CPU",  "poll", "signal",	"other", "unknown" };

	return names[kind];
}

const char *waker_kind_name(enum waker_kind kind)
{
	static const char *const names[] = { "thread",	       "timer",
					     "disk interrupt", "network interrupt",
					     "interrupt",      "none",
					     "unknown" };

	return names[kind];
}

static const struct profile_function *function_of(const struct profile *profile, u32 frame)
{
	return &profile->functions.data[profile->frames.data[frame].function];
}

static bool is_kernel_frame(const struct profile *profile, u32 frame)
{
	return profile->objects.data[function_of(profile, frame)->object].kind == CODE_KERNEL;
}

static bool is_tracer_frame(const struct profile *profile, u32 frame)
{
	const char *name = profile_text(profile, function_of(profile, frame)->name);

	name += strspn(name, "_");
	return is_kernel_frame(profile, frame) &&
	       (string_starts_with(name, "bpf_") || string_starts_with(name, "trace"));
}

void waits_list_frames(const struct profile *profile, stack_id stack, u32_vec *frames)
{
	u32 depth;
	const location_id *locations = profile_stack_locations(profile, stack, &depth);
	bool has_begun = false;

	for (u32 i = 0; i < depth; i++) {
		const struct profile_location *location = &profile->locations.data[locations[i]];

		for (u32 n = 0; n < location->frame_count; n++) {
			has_begun |= !is_tracer_frame(profile, location->first_frame + n);
			if (has_begun)
				vec_push(frames, location->first_frame + n);
		}
	}
}

static bool is_runtime_frame(const struct profile *profile, u32 frame)
{
	return profile->objects.data[function_of(profile, frame)->object].runtime;
}

/* Between interpreted code and the native function that it calls lie the interpreter's frames. */
static u32 shown_callee(const struct profile *profile, u32 frame, u32 callee)
{
	if (callee != NO_ID && is_runtime_frame(profile, frame) &&
	    !is_runtime_frame(profile, callee))
		return NO_ID;
	return callee;
}

/*
 * Without code of the user's, the site is where the stack leaves the library that entered the
 * kernel. Failing that it is the innermost frame in user space, or else outside the scheduler.
 */
static struct call_site find_call_site(struct ranker *ranker, stack_id stack)
{
	const struct profile *profile = ranker->profile;
	u32 own = own_code_nearest(ranker->own, stack);
	u32 depth, callee = NO_ID, in_user = NO_ID, in_kernel = NO_ID;
	const location_id *locations = profile_stack_locations(profile, stack, &depth);

	for (u32 i = 0; i < depth; i++) {
		const struct profile_location *location = &profile->locations.data[locations[i]];

		for (u32 n = 0; n < location->frame_count; n++) {
			u32 frame = location->first_frame + n;

			if (function_of(profile, frame)->flags & FUNCTION_TRUNCATED)
				continue;
			if (is_kernel_frame(profile, frame)) {
				if (in_kernel == NO_ID &&
				    !causes_is_scheduler(ranker->causes,
							 profile->frames.data[frame].function))
					in_kernel = frame;
				continue;
			}
			in_user = in_user == NO_ID ? frame : in_user;
			if (own != NO_ID ? frame == own :
					   function_of(profile, frame)->object !=
						   function_of(profile, in_user)->object)
				return (struct call_site){ frame,
							   shown_callee(profile, frame, callee) };
			callee = frame;
		}
	}
	return (struct call_site){ in_user != NO_ID ? in_user : in_kernel, NO_ID };
}

static u32 combine(struct ranker *ranker, u32 first, u32 second)
{
	return class_of_pair(&ranker->parts, first, second);
}

/* The inlined and the called copies of a function are one site. */
static u32 call_site_key(struct ranker *ranker, struct call_site call, bool with_line)
{
	const struct profile *profile = ranker->profile;
	const struct profile_function *function;
	u32 key, line = 0, callee = 0;

	if (call.frame == NO_ID)
		return NO_ID;
	function = function_of(profile, call.frame);
	key = combine(ranker, profile->objects.data[function->object].name, function->name);
	if (with_line) {
		line = profile->frames.data[call.frame].line;
		callee = line || call.callee == NO_ID ? 0 : function_of(profile, call.callee)->name;
	}
	return combine(ranker, combine(ranker, key, line), callee);
}

/* Returns whether the pair is new to @set. */
static bool add_member(struct u64_map *set, u32 group, u32 member)
{
	return !u64_map_insert(set, (u64)group << 32 | member)->value++;
}

static void add_totals(struct wait_totals *sum, const struct wait_totals *totals)
{
	sum->weight += totals->weight;
	sum->count += totals->count;
	sum->longest = MAX(sum->longest, totals->longest);
}

static void add_waker(struct ranker *ranker, u32 site_index, const struct spell *spell)
{
	struct wait_site *site = &ranker->ranking->sites.data[site_index];
	struct wait_waker added = { spell->waker_kind, .waker = NO_ID, .call = { NO_ID, NO_ID } };
	const struct profile_waker *thread = NULL;
	u32 key = combine(ranker, site_index, added.kind);
	struct wait_waker *waker;
	u64 *place;

	if (added.kind == WAKER_THREAD) {
		thread = &ranker->profile->wakers.data[spell->waker];
		added.waker = spell->waker;
		if (!thread->is_outside)
			added.call = find_call_site(ranker, thread->stack);
		key = combine(ranker, combine(ranker, key, thread->comm),
			      call_site_key(ranker, added.call, true));
	}
	place = &u64_map_insert(&ranker->waker_by_key, (u64)added.kind << 32 | key)->value;
	if (!*place) {
		vec_push(&site->wakers, added);
		*place = site->wakers.len;
	}
	waker = &site->wakers.data[*place - 1];
	add_totals(&waker->totals, &spell->totals);
	if (thread)
		waker->thread_count += add_member(&ranker->waker_tasks, key, (u32)thread->tid);
}

/* Spells come largest first, so the first of each group stands for it. */
static void add_spell(struct ranker *ranker, const struct spell *spell)
{
	struct wait_ranking *ranking = ranker->ranking;
	/* A thread is preempted at any line. */
	struct wait_site added = { spell->kind, find_call_site(ranker, spell->key.stack),
				   spell->kind != WAIT_CPU, .thread = spell->key.thread,
				   .stack = spell->key.stack };
	bool is_own = added.call.frame != NO_ID &&
		      own_code_has_frame(ranker->own, added.call.frame);
	/* A site in a library says little, so there the name of the thread counts too. */
	u32 comm = is_own ? 0 : ranker->profile->threads.data[spell->key.thread].comm;
	u32 index = class_of_pair(&ranker->site_by_key,
				  call_site_key(ranker, added.call, added.has_line),
				  combine(ranker, added.kind, comm));
	struct wait_site *site;

	if (!added.has_line)
		added.call.callee = NO_ID;
	if (index == ranking->sites.len)
		vec_push(&ranking->sites, added);
	site = &ranking->sites.data[index];
	add_totals(&site->totals, &spell->totals);
	site->thread_count += add_member(&ranker->site_tasks, index, spell->task);
	ranking->thread_count += add_member(&ranker->tasks, 0, spell->task);
	ranking->weight += spell->totals.weight;
	if (spell->kind != WAIT_CPU && ranker->profile->waits.len && ranker->waits->has_stacks)
		add_waker(ranker, index, spell);
}

static int compare_spells(const void *left, const void *right)
{
	const struct spell *a = left, *b = right;

	return COMPARE(b->totals.weight, a->totals.weight)	?:
		       memcmp(&a->key, &b->key, sizeof(a->key)) ?:
								  COMPARE(a->waker, b->waker);
}

static int compare_wakers(const void *left, const void *right)
{
	const struct wait_waker *a = left, *b = right;

	return COMPARE(b->totals.weight, a->totals.weight) ?:
		       COMPARE(a->kind, b->kind)	   ?:
							     COMPARE(a->waker, b->waker);
}

static int compare_sites(const void *left, const void *right)
{
	const struct wait_site *a = left, *b = right;

	return COMPARE(b->totals.weight, a->totals.weight) ?:
		       COMPARE(a->kind, b->kind)	   ?:
		       COMPARE(a->stack, b->stack)	   ?:
							     COMPARE(a->thread, b->thread);
}

static void rank(struct ranker ranker, const spell_vec *spells, bool of_idle_threads)
{
	vec_for_each(spell, spells)
		if (spell->is_of_idle_thread == of_idle_threads)
			add_spell(&ranker, spell);
	vec_for_each(site, &ranker.ranking->sites)
		vec_sort(&site->wakers, compare_wakers);
	vec_sort(&ranker.ranking->sites, compare_sites);
	u64_map_deinit(&ranker.parts);
	u64_map_deinit(&ranker.site_by_key);
	u64_map_deinit(&ranker.waker_by_key);
	u64_map_deinit(&ranker.tasks);
	u64_map_deinit(&ranker.site_tasks);
	u64_map_deinit(&ranker.waker_tasks);
}

void waits_init(struct waits *waits, const struct view *view, struct own_code *own)
{
	AUTO(causes_destroy) struct causes *causes = causes_create(view->profile);
	AUTO_VEC spell_vec spells = { 0 };

	*waits = (struct waits){ view };
	spells_list(waits, causes, own, &spells);
	vec_sort(&spells, compare_spells);
	rank((struct ranker){ waits, view->profile, own, causes, &waits->busy }, &spells, false);
	rank((struct ranker){ waits, view->profile, own, causes, &waits->idle }, &spells, true);
}

static void ranking_deinit(struct wait_ranking *ranking)
{
	vec_for_each(site, &ranking->sites)
		vec_deinit(&site->wakers);
	vec_deinit(&ranking->sites);
}

void waits_deinit(struct waits *waits)
{
	ranking_deinit(&waits->busy);
	ranking_deinit(&waits->idle);
}

static const char *stacks_remedy(const struct profile *profile)
{
	vec_for_each(source, &profile->sources)
		if (source->quality.setup.flags & SETUP_LACKS_BPF)
			return "BPF did not load on the recording host; `sprof doctor` there says why";
	return "record as root, or with CAP_BPF, CAP_PERFMON and CAP_SYSLOG";
}

/* A stack that was lost now and then is not worth a warning. */
static bool lacks_kinds(const struct waits *waits)
{
	const struct wait_ranking *ranking = waits->busy.sites.len ? &waits->busy : &waits->idle;

	vec_for_each(site, &ranking->sites)
		if (site->kind != WAIT_CPU)
			return site->kind == WAIT_UNKNOWN;
	return false;
}

void waits_describe_gaps(const struct waits *waits, struct notes *notes)
{
	if (!waits->has_stacks)
		notes_add(notes,
			  error_remedy(error_new("waits were recorded without BPF, so they have no "
						 "call site, kind or waker"),
				       "%s", stacks_remedy(waits->view->profile)));
	else if (lacks_kinds(waits))
		notes_add(
			notes,
			error_remedy(
				error_new("some waits have no named kernel frames, so their "
					  "kind is unknown"),
				"record as root or with CAP_SYSLOG, with kernel.kptr_restrict below 2, and without --user-callchains"));
	if (profile_is_from(waits->view->profile, SOURCE_DATABASE))
		notes_add(
			notes,
			error_new(
				"a database does not keep the count, the longest or the wakers of waits"));
	else if (!waits->has_counts)
		notes_add(
			notes,
			error_remedy(error_new("the count, the longest and the wakers of waits are "
					       "missing: perf, text and earlier releases of sprof "
					       "do not keep them"),
				     "record again with this sprof: sprof record --off-cpu"));
}
