#include "spells.h"

#include "analysis/classes.h"

/* An idle thread runs for at most 1% of the time that it waits, and idles in 95% of that. */
#define IDLE_RUNNING_SHARE 0.01
#define IDLING_SHARE 0.95

#define UNFINISHED (NO_ID - 1) /* in place of a waker */

struct task_time {
	u64 running;
	u64 blocked;
	u64 idling;
	u64 timing_out; /* idling, unless the thread holds others up meanwhile */
	u64 sleeping;
	u64 awaiting_work; /* the idling, and any other wait that may be for work */
	u64 longest_condition; /* of those that other threads ended */
	bool wakes_others;
	bool has_own_code;
};

struct lister {
	struct waits *waits;
	const struct profile *profile;
	struct causes *causes;
	struct own_code *own;
	spell_vec *spells;
	struct u64_map spell_by_key; /* by row and waker */
	struct u64_map task_by_id;
};

static u32 task_of(struct lister *lister, thread_id id)
{
	const struct profile_thread *thread = &lister->profile->threads.data[id];

	return class_of_pair(&lister->task_by_id, thread->source, (u32)thread->tid);
}

static u64 process_of(const struct lister *lister, thread_id id)
{
	const struct profile_thread *thread = &lister->profile->threads.data[id];

	return (u64)thread->source << 32 | (u32)thread->pid;
}

static bool is_idling(const struct spell *spell, const struct wait_cause *cause, bool has_counts)
{
	if (cause->is_mutex || cause->kind == WAIT_DISK)
		return false;
	if (cause->is_join || cause->is_kernel_thread || spell->waker_kind == WAKER_NONE)
		return true;
	return spell->awaits_work && (spell->waker_kind == WAKER_TIMER || !has_counts);
}

static void classify(struct lister *lister, struct spell *spell)
{
	struct wake_cause wake = { spell->waker == UNFINISHED ? WAKER_NONE : WAKER_UNKNOWN };
	struct wait_cause cause;

	if (spell->waker == UNFINISHED)
		spell->waker = NO_ID;
	spell->task = task_of(lister, spell->key.thread);
	spell->kind = WAIT_CPU;
	spell->waker_kind = WAKER_UNKNOWN;
	if (spell->key.state == STATE_RUNNABLE)
		return;
	if (spell->waker != NO_ID)
		wake = causes_of_wake(lister->causes, spell->waker);
	cause = causes_of_wait(lister->causes, spell->key.stack);
	spell->kind = cause.kind;
	spell->waker_kind = wake.kind;
	spell->is_condition = cause.is_condition;
	spell->awaits_work = cause.is_condition || cause.kind == WAIT_POLL ||
			     cause.kind == WAIT_SIGNAL;
	spell->is_idling = is_idling(spell, &cause, lister->waits->has_counts);
	if (cause.kind == WAIT_POLL && (wake.through == WAIT_NETWORK || wake.through == WAIT_PIPE))
		spell->kind = wake.through;
	else if (cause.is_condition && wake.kind == WAKER_TIMER)
		spell->kind = WAIT_SLEEP;
}

static struct wait_totals *totals_of(struct lister *lister, u32 row, u32 waker)
{
	u32 index = class_of_pair(&lister->spell_by_key, row, waker);

	if (index == lister->spells->len)
		vec_push(lister->spells,
			 (struct spell){ lister->waits->view->rows.data[row].key, .waker = waker });
	return &lister->spells->data[index].totals;
}

/* A wait counts once, and only with those of its parts that are in the view. */
static void add_timeline(struct lister *lister)
{
	const struct view *view = lister->waits->view;
	AUTO_FREE u64 *seen = NEW_ARRAY(u64, lister->profile->waits.len);

	vec_for_each(tick, &view->timeline) {
		const struct profile_wait *wait;
		struct wait_totals *totals;

		if (view->rows.data[tick->bucket].key.state == STATE_RUNNING)
			continue;
		if (!tick->wait) {
			totals_of(lister, tick->bucket, NO_ID)->weight += tick->weight;
			continue;
		}
		wait = &lister->profile->waits.data[tick->wait - 1];
		totals = totals_of(lister, tick->bucket,
				   wait->is_unfinished ? UNFINISHED : wait->waker);
		totals->weight += tick->weight;
		totals->count += seen[tick->wait - 1] ? 0 : wait->count;
		seen[tick->wait - 1] += tick->weight;
		totals->longest = MAX(totals->longest, MIN(wait->longest, seen[tick->wait - 1]));
	}
}

static void add_rows(struct lister *lister)
{
	const struct view *view = lister->waits->view;

	for (u32 row = 0; row < view->rows.len; row++)
		if (view->rows.data[row].key.state != STATE_RUNNING)
			totals_of(lister, row, NO_ID)->weight = view->rows.data[row].weight;
}

static bool has_frames(const struct profile *profile, stack_id stack)
{
	u32 depth;
	const location_id *locations = profile_stack_locations(profile, stack, &depth);

	return depth &&
	       !(profile->functions.data[profile_location_function(profile, locations[0])].flags &
		 FUNCTION_TRUNCATED);
}

static void describe_inputs(struct waits *waits)
{
	const struct profile *profile = waits->view->profile;
	AUTO_FREE struct input {
		bool has_waits, has_counts, has_stacks;
	} *inputs = NEW_ARRAY(struct input, profile->sources.len);

	vec_for_each(bucket, &profile->buckets) {
		struct input *input = &inputs[profile->threads.data[bucket->key.thread].source];

		input->has_waits |= bucket->key.state != STATE_RUNNING;
		input->has_stacks |= bucket->key.state != STATE_RUNNING &&
				     has_frames(profile, bucket->key.stack);
	}
	vec_for_each(tick, &profile->timeline)
		if (tick->wait)
			inputs[profile->threads.data[profile->buckets.data[tick->bucket].key.thread]
				       .source]
				.has_counts = true;
	waits->has_counts = waits->has_stacks = true;
	for (size_t i = 0; i < profile->sources.len; i++) {
		waits->has_counts &= inputs[i].has_counts || !inputs[i].has_waits;
		waits->has_stacks &= inputs[i].has_stacks || !inputs[i].has_waits;
	}
	waits->has_wakers = waits->has_counts && waits->has_stacks;
}

/* Where no event measures running time, the waits alone decide. */
static void add_running_time(struct lister *lister, struct task_time *tasks, size_t task_count)
{
	const struct profile *profile = lister->profile;
	AUTO_FREE struct event_use *uses = NEW_ARRAY(struct event_use, profile->events.len);

	error_destroy(view_use_events(profile, EVENT_WALL, false, uses));
	vec_for_each(bucket, &profile->buckets) {
		const struct event_use *use = &uses[bucket->key.event];
		u32 task;

		if (!use->is_used || bucket->key.state != STATE_RUNNING)
			continue;
		task = task_of(lister, bucket->key.thread);
		if (task < task_count)
			tasks[task].running += use->sample_ns ? use->sample_ns * bucket->samples :
								bucket->weight;
	}
}

/* A pool's idle thread has one long wait, from which it is woken to end. */
static bool only_idles(const struct task_time *task, bool sleep_is_idling)
{
	u64 idling = task->idling + task->longest_condition +
		     (task->wakes_others ? 0 : task->timing_out) +
		     (sleep_is_idling ? task->sleeping : 0);

	return task->blocked && (double)idling >= IDLING_SHARE * (double)task->blocked &&
	       (double)task->running <= IDLE_RUNNING_SHARE * (double)task->blocked;
}

static void add_spell(struct task_time *task, const struct spell *spell)
{
	task->blocked += spell->totals.weight;
	if (spell->is_idling || spell->awaits_work || spell->kind == WAIT_SLEEP)
		task->awaiting_work += spell->totals.weight;
	if (spell->is_idling && spell->kind == WAIT_SLEEP && spell->waker_kind == WAKER_TIMER) {
		task->timing_out += spell->totals.weight;
	} else if (spell->is_idling) {
		task->idling += spell->totals.weight;
	} else if (spell->is_condition) {
		task->longest_condition = MAX(task->longest_condition, spell->totals.longest);
	} else if (spell->kind == WAIT_SLEEP) {
		task->sleeping += spell->totals.weight;
	}
}

static void note_waker(struct lister *lister, struct task_time *tasks, size_t task_count,
		       const struct spell *spell)
{
	const struct profile *profile = lister->profile;
	u32 task;

	if (spell->waker_kind != WAKER_THREAD || spell->is_idling)
		return;
	task = class_of_pair(&lister->task_by_id, profile->threads.data[spell->key.thread].source,
			     (u32)profile->wakers.data[spell->waker].tid);
	if (task < task_count)
		tasks[task].wakes_others = true;
}

static void find_own_code(struct lister *lister, struct task_time *tasks, size_t task_count,
			  struct u64_map *processes)
{
	vec_for_each(bucket, &lister->profile->buckets) {
		u32 task = task_of(lister, bucket->key.thread);

		if ((task < task_count && tasks[task].has_own_code) ||
		    own_code_nearest(lister->own, bucket->key.stack) == NO_ID)
			continue;
		u64_map_insert(processes, process_of(lister, bucket->key.thread));
		if (task < task_count)
			tasks[task].has_own_code = true;
	}
}

/* Such are a runtime's compilers and collectors, which would bury the waits of the program. */
static bool is_library_helper(const struct task_time *task)
{
	return !task->has_own_code && task->blocked &&
	       (double)task->awaiting_work >= IDLING_SHARE * (double)task->blocked;
}

/*
 * A thread that only sleeps is idle if it holds nobody up, and other threads of its process do the
 * work. Where none does, its sleep is why the process takes so long.
 */
static void mark_idle_threads(struct lister *lister)
{
	size_t task_count = lister->task_by_id.count;
	AUTO_FREE struct task_time *tasks = NEW_ARRAY(struct task_time, task_count);
	CLEANUP(u64_map_deinit) struct u64_map busy_processes = { 0 };
	CLEANUP(u64_map_deinit) struct u64_map own_processes = { 0 };

	vec_for_each(spell, lister->spells) {
		if (spell->kind != WAIT_CPU)
			add_spell(&tasks[spell->task], spell);
		note_waker(lister, tasks, task_count, spell);
	}
	add_running_time(lister, tasks, task_count);
	find_own_code(lister, tasks, task_count, &own_processes);
	vec_for_each(spell, lister->spells) {
		u64 process = process_of(lister, spell->key.thread);

		spell->is_of_idle_thread = u64_map_find(&own_processes, process) &&
					   is_library_helper(&tasks[spell->task]);
		if (!spell->is_of_idle_thread && !only_idles(&tasks[spell->task], true))
			u64_map_insert(&busy_processes, process);
	}
	vec_for_each(spell, lister->spells) {
		const struct task_time *task = &tasks[spell->task];
		bool others_work =
			u64_map_find(&busy_processes, process_of(lister, spell->key.thread));

		spell->is_of_idle_thread |= only_idles(task, others_work && !task->wakes_others);
	}
}

void spells_list(struct waits *waits, struct causes *causes, struct own_code *own,
		 spell_vec *spells)
{
	struct lister lister = { waits, waits->view->profile, causes, own, spells };

	describe_inputs(waits);
	if (lister.profile->waits.len)
		add_timeline(&lister);
	else
		add_rows(&lister);
	vec_for_each(spell, spells)
		classify(&lister, spell);
	mark_idle_threads(&lister);
	u64_map_deinit(&lister.spell_by_key);
	u64_map_deinit(&lister.task_by_id);
}
