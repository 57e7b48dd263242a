#include "tally.h"

#include <sprof/base/procfs.h>

/* The bits that a row's key gives to its place, and to its cgroup. */
#define KEY_BITS 22

/* What the counters of one row add up to in one measurement. */
struct sum {
	struct counter_reading reading;
	double scaled;
	u64 longest_enabled_ns;
	u32 counters;
	bool is_merged;
};

void tally_deinit(struct tally *tally)
{
	vec_deinit(&tally->table.rows);
	vec_deinit(&tally->table.run_times_ns);
	vec_for_each(place, &tally->places)
		free(*place);
	vec_deinit(&tally->places);
	vec_for_each(event, &tally->merged)
		free(event->name);
	vec_deinit(&tally->merged);
	u64_map_deinit(&tally->place_by_id);
	u64_map_deinit(&tally->row_by_key);
}

/* "cpu_core/cycles/u" gives "cycles:u". Returns NULL if the event is to keep its own row. */
static char *merged_name(const struct tally_options *options, const struct event_spec *event)
{
	const char *terms, *end;

	if (!(options->merges_cores && event_spec_has_siblings(event, PMUS_OF_CORES)) &&
	    (options->keeps_devices_apart || !event_spec_has_siblings(event, PMUS_OF_DEVICES)))
		return NULL;
	terms = strchr(event->name, '/') + 1;
	end = strchrnul(terms, '/');
	return string_format("%.*s%s%s", (int)(end - terms), terms, *end && end[1] ? ":" : "",
			     *end ? end + 1 + (end[1] == ':') : "");
}

/* An event that the user named twice must not count twice, so a row takes each PMU once. */
static bool row_has_event(const struct tally *tally, u32 first, const struct event_spec *event)
{
	for (size_t i = first; i < tally->merged.len; i++)
		if (tally->merged.data[i].first == first &&
		    strcmp(tally->events->events.data[i].name, event->name) == 0)
			return true;
	return false;
}

static void merge_events(struct tally *tally)
{
	vec_for_each(event, &tally->events->events) {
		struct merged_event merged = { 0, merged_name(tally->options, event) };

		for (; merged.first < tally->merged.len; merged.first++) {
			const struct merged_event *other = &tally->merged.data[merged.first];

			if (merged.name && other->name && other->first == merged.first &&
			    strcmp(merged.name, other->name) == 0 &&
			    !row_has_event(tally, merged.first, event))
				break;
		}
		vec_push(&tally->merged, merged);
	}
}

static u64 place_id(const struct tally *tally, const struct counter *counter)
{
	return (u32)(tally->kind == PLACE_THREAD ? counter->tid : counter->cpu);
}

static struct error *name_place(struct tally *tally, const struct counter *counter)
{
	AUTO_FREE char *name = NULL;
	struct task_status status;
	size_t index = 0;

	if (tally->kind == PLACE_THREAD) {
		name = string_format(
			"%s-%d",
			procfs_thread_status((u32)counter->tid, &status) ? status.comm : "",
			counter->tid);
		index = tally->places.len;
	} else {
		TRY(topology_place_name(tally->events->sysfs, (u32)counter->cpu, tally->kind,
					tally->options->cache_level, &name));
	}
	while (index < tally->places.len && strcmp(tally->places.data[index], name) != 0)
		index++;
	if (index == tally->places.len)
		vec_push(&tally->places, TAKE(name));
	u64_map_insert(&tally->place_by_id, place_id(tally, counter))->value = index + 1;
	return NULL;
}

struct error *tally_prepare(struct tally *tally, const struct counters *counters)
{
	if (!tally->merged.len)
		merge_events(tally);
	vec_for_each(counter, &counters->list)
		if (tally->kind != PLACE_ALL &&
		    !u64_map_find(&tally->place_by_id, place_id(tally, counter)))
			TRY(name_place(tally, counter));
	return NULL;
}

void tally_clear(struct tally *tally)
{
	tally->table.rows.len = 0;
	tally->table.elapsed_ns = (struct stat_series){ 0 };
	u64_map_deinit(&tally->row_by_key);
}

static size_t find_row(struct tally *tally, const struct counter *counter)
{
	const struct event_spec *events = tally->events->events.data;
	const struct merged_event *merged = &tally->merged.data[counter->event - events];
	u64 place = tally->kind == PLACE_ALL ?
			    0 :
			    u64_map_find(&tally->place_by_id, place_id(tally, counter))->value;
	struct u64_map_slot *slot = u64_map_insert(
		&tally->row_by_key,
		((u64)merged->first << KEY_BITS | (u32)(counter->cgroup + 1)) << KEY_BITS | place);
	struct stat_row row = { &events[merged->first], merged->name };

	if (slot->value)
		return slot->value - 1;
	row.place = place ? tally->places.data[place - 1] : NULL;
	if (counter->cgroup >= 0)
		row.cgroup = tally->target->cgroup_names.data[counter->cgroup];
	vec_push(&tally->table.rows, row);
	slot->value = tally->table.rows.len;
	return slot->value - 1;
}

static void add_to_row(const struct tally *tally, struct stat_row *row, struct sum *sum)
{
	/* A task is on one type of core at a time, so its merged events share one span of time. */
	if (sum->is_merged && tally->target->kind != TARGET_CPUS) {
		sum->reading.enabled_ns = sum->longest_enabled_ns;
		sum->scaled = counter_reading_scaled(&sum->reading);
	}
	row->cpu_count = sum->counters;
	stat_series_add(&row->enabled_ns, (double)sum->reading.enabled_ns);
	stat_series_add(&row->running_ns, (double)sum->reading.running_ns);
	if (sum->reading.running_ns)
		stat_series_add(&row->count,
				tally->options->scale ? sum->scaled : (double)sum->reading.value);
}

void tally_add(struct tally *tally, const struct counters *counters, bool takes_totals)
{
	AUTO_VEC VEC(struct sum) sums = { 0 };

	vec_for_each(counter, &counters->list) {
		const struct counter_reading *part = takes_totals ? &counter->total :
								    &counter->change;
		size_t index = find_row(tally, counter);
		struct stat_row *row = &tally->table.rows.data[index];
		struct sum *sum;

		vec_resize(&sums, tally->table.rows.len, 0);
		sum = &sums.data[index];
		row->is_supported |= counter->is_supported;
		sum->reading.value += part->value;
		sum->reading.enabled_ns += part->enabled_ns;
		sum->reading.running_ns += part->running_ns;
		sum->scaled += counter_reading_scaled(part);
		sum->longest_enabled_ns = MAX(sum->longest_enabled_ns, part->enabled_ns);
		sum->is_merged |= counter->event != row->event;
		sum->counters++;
	}
	for (size_t i = 0; i < sums.len; i++)
		if (sums.data[i].counters)
			add_to_row(tally, &tally->table.rows.data[i], &sums.data[i]);
}

static int compare_by_place(const void *left, const void *right)
{
	const struct stat_row *a = left, *b = right;

	return strverscmp(a->place, b->place)	   ?:
		       COMPARE(a->event, b->event) ?:
						     strcmp(a->cgroup ?: "", b->cgroup ?: "");
}

static int compare_by_count(const void *left, const void *right)
{
	const struct stat_row *a = left, *b = right;

	return COMPARE(a->event, b->event)		     ?:
		       COMPARE(b->count.mean, a->count.mean) ?:
							       strverscmp(a->place, b->place);
}

struct stat_table tally_arrange(const struct tally *tally)
{
	struct stat_table table = tally->table;

	memset(&table.rows, 0, sizeof(table.rows));
	vec_for_each(row, &tally->table.rows)
		if (!tally->options->hides_zeros || row->count.mean > 0)
			vec_push(&table.rows, *row);
	if (tally->kind == PLACE_THREAD)
		vec_sort(&table.rows, compare_by_count);
	else if (tally->kind > PLACE_CPU)
		vec_sort(&table.rows, compare_by_place);
	return table;
}
