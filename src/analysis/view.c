#include <sprof/analysis/view.h>
#include <sprof/base/output.h>
#include <sprof/base/parse.h>

#define WALL_NAME "wall-time"
#define CYCLES_NAME "cycles"
#define MAX_WAIT_PARTS 10000000U

/* "cpu-clock:ppp" answers to "cpu-clock", and "cpu_core/cycles/P" to "cpu_core/cycles/". */
static bool is_named(const char *full, const char *name)
{
	size_t length = strlen(name);

	if (strcmp(name, CYCLES_NAME) == 0 && view_is_core_cycles(full))
		return true;
	return length && strncmp(full, name, length) == 0 &&
	       (full[length] == ':' || name[length - 1] == '/');
}

static struct error *unknown_event(const struct profile *profile, const char *name)
{
	CLEANUP(output_deinit) struct output names = output_to_memory();

	vec_for_each(event, &profile->events)
		output_format(&names, "%s%s", names.len ? ", " : "",
			      profile_text(profile, event->name));
	return error_remedy(error_new("the recording has no event '%s'", name), "it has: %s%s",
			    output_text(&names),
			    strcmp(name, OFF_CPU_EVENT_NAME) == 0 ?
				    "\nto get waits too, record with --off-cpu" :
				    "");
}

struct error *view_find_event(const struct profile *profile, const char *name, event_id *result)
{
	event_id found = NO_ID;

	if (!profile->events.len)
		return error_new("the recording has no events");
	for (event_id id = 0; id < profile->events.len; id++) {
		const struct profile_event *event = &profile->events.data[id];
		const char *full = profile_text(profile, event->name);

		if (name && strcmp(full, name) == 0) {
			found = id;
			break;
		}
		if ((!name || is_named(full, name)) &&
		    (found == NO_ID || (event->samples && !profile->events.data[found].samples)))
			found = id;
	}
	*result = found;
	return found == NO_ID ? unknown_event(profile, name) : NULL;
}

bool view_is_core_cycles(const char *name)
{
	return (string_starts_with(name, "cpu_") || string_starts_with(name, "armv") ||
		string_starts_with(name, "apple_")) &&
	       (strstr(name, "/cycles") || strstr(name, "/cpu-cycles"));
}

bool view_is_cycles(const char *name)
{
	return string_starts_with(name, "cycles") || string_starts_with(name, "cpu-cycles") ||
	       string_starts_with(name, "cpu/cycles") ||
	       string_starts_with(name, "cpu/cpu-cycles") || view_is_core_cycles(name);
}

/* Running time comes from a clock, or else from cycles on every type of core, by their rate. */
static bool use_running_time(const struct profile *profile, struct event_use *uses)
{
	bool found = false;

	for (event_id id = 0; id < profile->events.len; id++) {
		const struct profile_event *event = &profile->events.data[id];

		if (!event->is_off_cpu && event->unit == UNIT_NANOSECONDS) {
			uses[id].is_used = true;
			return true;
		}
	}
	for (event_id id = 0; id < profile->events.len; id++) {
		const struct profile_event *event = &profile->events.data[id];

		if (event->frequency && view_is_cycles(profile_text(profile, event->name))) {
			uses[id] = (struct event_use){ true, NSEC_PER_SEC / event->frequency };
			found = true;
		}
	}
	return found;
}

static struct error *use_wall_time(const struct profile *profile, struct event_use *uses)
{
	bool has_waits = false;

	for (event_id id = 0; id < profile->events.len; id++) {
		uses[id].is_used = profile->events.data[id].is_off_cpu;
		has_waits |= uses[id].is_used;
	}
	if (!has_waits)
		return error_remedy(
			error_new("the recording has no waiting time for --wall to add"),
			"record with --off-cpu");
	if (!use_running_time(profile, uses))
		return error_remedy(
			error_new("no event of the recording measures running time"),
			"record cpu-clock, or cycles with -F; or see the waits alone with --event %s",
			OFF_CPU_EVENT_NAME);
	return NULL;
}

static bool is_core_cycles(const struct profile *profile, event_id event)
{
	return view_is_core_cycles(profile_text(profile, profile->events.data[event].name));
}

struct error *view_use_events(const struct profile *profile, event_id event, bool all_core_types,
			      struct event_use *uses)
{
	if (event == EVENT_WALL)
		return use_wall_time(profile, uses);
	if (all_core_types && is_core_cycles(profile, event))
		for (event_id id = 0; id < profile->events.len; id++)
			uses[id].is_used = is_core_cycles(profile, id);
	uses[event].is_used = true;
	return NULL;
}

static void describe_events(struct view *view, const struct event_use *uses)
{
	const struct profile *profile = view->profile;

	view->name = WALL_NAME;
	view->unit = UNIT_NANOSECONDS;
	if (view->event != EVENT_WALL) {
		view->name = profile_text(profile, profile->events.data[view->event].name);
		view->unit = profile->events.data[view->event].unit;
	}
	for (event_id id = 0; id < profile->events.len; id++) {
		view->has_stacks |= uses[id].is_used && profile->events.data[id].has_stacks;
		view->adds_core_types |= uses[id].is_used && id != view->event &&
					 view->event != EVENT_WALL;
	}
	if (view->adds_core_types)
		view->name = CYCLES_NAME;
}

bool view_has_waits(const struct view *view)
{
	return view->event == EVENT_WALL || view->profile->events.data[view->event].is_off_cpu;
}

bool view_is_unnamed(const struct view *view, stack_id stack)
{
	const struct profile *profile = view->profile;
	u32 depth;
	const location_id *locations = profile_stack_locations(profile, stack, &depth);

	return depth &&
	       profile->functions.data[profile_location_function(profile, locations[0])].flags &
		       FUNCTION_UNNAMED;
}

static struct error *check_recorded(const struct profile *profile, const struct filter *filter)
{
	struct sample_fields has = { .are_from_text = profile_is_from(profile, SOURCE_TEXT),
				     .are_from_pprof = profile_is_from(profile, SOURCE_PPROF) };

	for (size_t i = 0; filter->cpus && !has.cpus && i < profile->buckets.len; i++)
		has.cpus = profile->buckets.data[i].key.cpu != NO_ID;
	for (size_t i = 0; filter->cgroups && !has.cgroups && i < profile->threads.len; i++)
		has.cgroups = profile->threads.data[i].cgroup;
	for (size_t i = 0; filter_uses_times(filter) && !has.times && i < profile->timeline.len;
	     i++)
		has.times = profile->timeline.data[i].time;
	return profile->buckets.len ? filter_check_fields(filter, &has) : NULL;
}

/* Counts samples of a bucket that are part of the whole. Returns their row, or NO_ID. */
static u32 add_samples(struct view *view, struct matcher *matcher, const struct bucket_key *key,
		       u32 row, u64 samples, u64 weight)
{
	if (view->hide_unnamed && view_is_unnamed(view, key->stack))
		return NO_ID;
	view->whole_samples += samples;
	view->whole_weight += weight;
	if (row == NO_ID) {
		if (!matcher_takes_key(matcher, key))
			return NO_ID;
		row = (u32)view->rows.len;
		vec_push(&view->rows, (struct view_row){ *key });
	}
	view->rows.data[row].samples += samples;
	view->rows.data[row].weight += weight;
	view->samples += samples;
	view->weight += weight;
	return row;
}

/* Where times matter, the rows come from the timeline. */
struct tick_adder {
	struct view *view;
	struct matcher *matcher;
	const struct filter *filter;
	u32 *rows; /* the latest row of each bucket */
};

/* @samples is 0 for the later parts of a wait. Returns whether @tick is in the ranges of time. */
static bool add_tick(const struct tick_adder *adder, struct profile_tick tick, u64 samples,
		     u64 sample_ns)
{
	struct view *view = adder->view;
	const struct bucket_key *key = &view->profile->buckets.data[tick.bucket].key;
	const u64 quantum = view->time_quantum;
	u32 *row = &adder->rows[tick.bucket];
	u64 interval;

	if (!(key->state == STATE_RUNNING ?
		      matcher_takes_time(adder->matcher, key->thread, tick.time) :
		      matcher_clip_wait(adder->matcher, key->thread, &tick)))
		return false;
	tick.weight = sample_ns ?: tick.weight;
	interval = quantum ? tick.time - tick.time % quantum : 0;
	if (quantum && *row != NO_ID && view->row_times.data[*row] != interval)
		*row = NO_ID;
	if (filter_uses_times(adder->filter))
		*row = add_samples(view, adder->matcher, key, *row, samples, tick.weight);
	if (quantum && view->row_times.len < view->rows.len)
		vec_push(&view->row_times, interval);
	tick.bucket = *row;
	if (*row != NO_ID)
		vec_push(&view->timeline, tick);
	return true;
}

/* Gives each interval of the quantum its part of @wait. */
static void add_wait_in_parts(const struct tick_adder *adder, struct profile_tick wait)
{
	const u64 quantum = adder->view->time_quantum;
	bool is_counted = false;

	do {
		struct profile_tick part = wait;

		part.weight = MIN(wait.weight, quantum - wait.time % quantum);
		is_counted |= add_tick(adder, part, !is_counted, 0);
		wait.time += part.weight;
		wait.weight -= part.weight;
	} while (wait.weight);
}

static struct error *add_ticks(const struct tick_adder *adder, const struct event_use *uses)
{
	const struct profile *profile = adder->view->profile;
	const u64 quantum = adder->view->time_quantum;
	u64 parts_left = MAX_WAIT_PARTS;

	vec_for_each(tick, &profile->timeline) {
		const struct bucket_key *key = &profile->buckets.data[tick->bucket].key;

		if (!uses[key->event].is_used || !matcher_takes_cpu(adder->matcher, key->cpu))
			continue;
		if (!quantum || key->state == STATE_RUNNING) {
			add_tick(adder, *tick, 1, uses[key->event].sample_ns);
		} else if (tick->weight / quantum <= parts_left) {
			parts_left -= tick->weight / quantum;
			add_wait_in_parts(adder, *tick);
		} else {
			return error_remedy(
				error_new("the waits span more than %u intervals of --time-quantum",
					  MAX_WAIT_PARTS),
				"give a longer one with its unit, such as 1s; a bare number is of nanoseconds");
		}
	}
	return NULL;
}

/* Samples that a database has filtered out are still part of the whole. */
static void add_unloaded(struct view *view, const struct event_use *uses)
{
	for (event_id id = 0; id < view->profile->events.len; id++) {
		const struct profile_event *event = &view->profile->events.data[id];

		if (!uses[id].is_used)
			continue;
		view->whole_samples += event->unloaded_samples;
		view->whole_weight += uses[id].sample_ns ?
					      uses[id].sample_ns * event->unloaded_samples :
					      event->unloaded_weight;
	}
}

struct error *view_init(struct view *view, const struct profile *profile, event_id event,
			const struct filter *filter)
{
	static const struct filter everything = { 0 };
	AUTO_FREE struct event_use *uses = NEW_ARRAY(struct event_use, profile->events.len);
	AUTO(matcher_destroy) struct matcher *matcher = NULL;
	AUTO_VEC u32_vec rows = { 0 }; /* by bucket */

	filter = filter ? filter : &everything;
	*view = (struct view){
		.profile = profile,
		.event = event,
		.max_stack = filter->max_stack ? (u32)MIN(filter->max_stack, NO_ID) : NO_ID,
		.merge_names = filter->merge_names,
		.hide_unnamed = filter->hide_unnamed,
		.time_quantum = filter->time_quantum,
	};
	TRY(view_use_events(profile, event, filter->all_core_types, uses));
	describe_events(view, uses);
	TRY(check_recorded(profile, filter));
	TRY(matcher_create(filter, profile, &matcher));
	TRY(matcher_check_times(matcher));
	if (filter->own && !filter->keeps_frames) {
		TRY(own_code_create(filter->own, profile, &view->own));
		view->profile = view->narrowed = own_profile_create(view->own);
	}

	vec_resize(&rows, profile->buckets.len, 0xff);
	vec_reserve(&view->rows, profile->buckets.len);
	for (size_t i = 0; !filter_uses_times(filter) && i < profile->buckets.len; i++) {
		const struct profile_bucket *bucket = &profile->buckets.data[i];
		const struct event_use *use = &uses[bucket->key.event];

		if (use->is_used && bucket->samples && matcher_takes_cpu(matcher, bucket->key.cpu))
			rows.data[i] = add_samples(
				view, matcher, &bucket->key, NO_ID, bucket->samples,
				use->sample_ns ? use->sample_ns * bucket->samples : bucket->weight);
	}
	TRY(add_ticks(&(struct tick_adder){ view, matcher, filter, rows.data }, uses));
	add_unloaded(view, uses);
	return NULL;
}

void view_deinit(struct view *view)
{
	vec_deinit(&view->rows);
	vec_deinit(&view->timeline);
	vec_deinit(&view->row_times);
	if (view->narrowed)
		own_profile_destroy(TAKE(view->narrowed));
	if (view->own)
		own_code_destroy(TAKE(view->own));
}
