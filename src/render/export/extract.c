#include "extract.h"

void renumbering_init(struct renumbering *map, size_t count)
{
	u32_vec unused = { 0 };

	vec_resize(&unused, count, 0xff);
	*map = (struct renumbering){ .new_ids = unused.data };
}

void renumbering_deinit(struct renumbering *map)
{
	free(map->new_ids);
	vec_deinit(&map->old_ids);
}

bool renumbering_add(struct renumbering *map, u32 old_id)
{
	if (map->new_ids[old_id] != NO_ID)
		return false;
	map->new_ids[old_id] = (u32)map->old_ids.len;
	vec_push(&map->old_ids, old_id);
	return true;
}

static void add_location(struct extract *extract, location_id location)
{
	const struct profile *profile = extract->profile;
	u32 count;
	const struct profile_frame *frames = profile_location_frames(profile, location, &count);

	renumbering_add(&extract->objects, profile->locations.data[location].object);
	for (u32 i = 0; i < count; i++) {
		renumbering_add(&extract->functions, frames[i].function);
		renumbering_add(&extract->objects,
				profile->functions.data[frames[i].function].object);
	}
}

static void add_row(struct extract *extract, const struct view_row *row)
{
	u32 depth;
	const location_id *locations = view_row_locations(extract->view, row, &depth);

	renumbering_add(&extract->threads, row->key.thread);
	if (!renumbering_add(&extract->stacks, row->key.stack))
		return;
	for (u32 i = 0; i < depth; i++)
		if (renumbering_add(&extract->locations, locations[i]))
			add_location(extract, locations[i]);
}

static void find_symbols(struct extract *extract)
{
	CLEANUP(u64_map_deinit) struct u64_map known = { 0 };
	struct renumbering *symbols = &extract->symbols;

	vec_for_each(id, &extract->functions.old_ids) {
		const struct profile_function *function = &extract->profile->functions.data[*id];
		u64 object_name = extract->profile->objects.data[function->object].name;
		u64 *plus_one = &u64_map_insert(&known, object_name << 32 | function->name)->value;

		if (!*plus_one) {
			vec_push(&symbols->old_ids, *id);
			*plus_one = symbols->old_ids.len;
		}
		symbols->new_ids[*id] = (u32)*plus_one - 1;
	}
}

/* Recordings of one host share a clock and keep their distance. Other clocks are unrelated. */
static void find_origins(struct extract *extract)
{
	const struct profile *profile = extract->profile;
	const struct profile_source *sources = profile->sources.data;
	CLEANUP(u64_map_deinit) struct u64_map by_host = { 0 };
	u64 *origins = NEW_ARRAY(u64, profile->sources.len);

	memset(origins, 0xff, profile->sources.len * sizeof(*origins));
	vec_for_each(tick, &extract->view->timeline) {
		thread_id thread = extract->view->rows.data[tick->bucket].key.thread;
		u32 source = profile->threads.data[thread].source;

		if (sources[source].last_time)
			origins[source] = MIN(origins[source], tick->time);
	}
	for (size_t i = 0; i < profile->sources.len; i++) {
		const struct u64_map_slot *earliest = u64_map_find(&by_host, sources[i].host);

		if (!earliest || origins[i] < earliest->value)
			u64_map_insert(&by_host, sources[i].host)->value = origins[i];
	}
	for (size_t i = 0; i < profile->sources.len; i++)
		if (sources[i].host && origins[i] != NO_TIME)
			origins[i] = u64_map_insert(&by_host, sources[i].host)->value;
	extract->origins = origins;
}

void extract_init(struct extract *extract, const struct view *view)
{
	const struct profile *profile = view->profile;

	*extract = (struct extract){ .view = view, .profile = profile };
	renumbering_init(&extract->threads, profile->threads.len);
	renumbering_init(&extract->stacks, profile->stacks.len);
	renumbering_init(&extract->locations, profile->locations.len);
	renumbering_init(&extract->functions, profile->functions.len);
	renumbering_init(&extract->symbols, profile->functions.len);
	renumbering_init(&extract->objects, profile->objects.len);
	vec_for_each(row, &view->rows)
		add_row(extract, row);
	find_symbols(extract);
	find_origins(extract);
}

void extract_deinit(struct extract *extract)
{
	renumbering_deinit(&extract->threads);
	renumbering_deinit(&extract->stacks);
	renumbering_deinit(&extract->locations);
	renumbering_deinit(&extract->functions);
	renumbering_deinit(&extract->symbols);
	renumbering_deinit(&extract->objects);
	free(extract->origins);
}

u64 extract_time(const struct extract *extract, const struct profile_tick *tick)
{
	thread_id thread = extract->view->rows.data[tick->bucket].key.thread;
	u64 origin = extract->origins[extract->profile->threads.data[thread].source];

	return origin == NO_TIME ? NO_TIME : tick->time - origin;
}

static int compare_moments(const void *left, const void *right)
{
	const struct moment *a = left, *b = right;

	return COMPARE(a->thread, b->thread)	 ?:
		       COMPARE(a->time, b->time) ?:
						   COMPARE(a->row, b->row);
}

void extract_moments(const struct extract *extract, moment_vec *moments)
{
	const struct view *view = extract->view;
	const u32 *threads = extract->threads.new_ids;
	AUTO_FREE struct view_row *timed = NEW_ARRAY(struct view_row, view->rows.len);
	AUTO_FREE u64 *clocks = NEW_ARRAY(u64, extract->threads.old_ids.len);
	u64 interval = view_sample_interval(view);

	vec_for_each(tick, &view->timeline) {
		const struct view_row *row = &view->rows.data[tick->bucket];
		u64 time = extract_time(extract, tick);

		if (time == NO_TIME)
			continue;
		timed[tick->bucket].samples++;
		timed[tick->bucket].weight += tick->weight;
		vec_push(moments,
			 (struct moment){ time, tick->weight, 1, row, threads[row->key.thread] });
	}
	for (size_t i = 0; i < view->rows.len; i++) {
		const struct view_row *row = &view->rows.data[i];
		u32 thread = threads[row->key.thread];
		u64 weight = row->weight - timed[i].weight,
		    samples = row->samples - timed[i].samples;

		if (row->weight <= timed[i].weight)
			continue;
		vec_push(moments, (struct moment){ clocks[thread], weight, samples, row, thread });
		clocks[thread] += view->unit == UNIT_NANOSECONDS ? weight : samples * interval;
	}
	vec_sort(moments, compare_moments);
}

const struct moment *moments_thread_end(const moment_vec *moments, const struct moment *first)
{
	const struct moment *end = first;

	while (end < moments->data + moments->len && end->thread == first->thread)
		end++;
	return end;
}

u64 view_sample_interval(const struct view *view)
{
	vec_for_each(row, &view->rows) {
		const struct profile_event *event = &view->profile->events.data[row->key.event];

		if (event->frequency)
			return MAX(NSEC_PER_SEC / event->frequency, 1);
	}
	return NSEC_PER_MSEC;
}

const char *view_title(const struct view *view)
{
	const struct profile *profile = view->profile;
	const struct profile_source *source = profile->sources.data;
	const char *line, *slash;

	if (profile->sources.len != 1)
		return "Merged recordings";
	if (!source->command_line)
		return basename(profile_text(profile, source->path));
	line = profile_text(profile, source->command_line);
	slash = memrchr(line, '/', strcspn(line, " "));
	return slash ? slash + 1 : line;
}

const char *profile_distinct_host(const struct profile *profile,
				  const struct profile_thread *thread)
{
	str_id host = profile->sources.data[thread->source].host;

	vec_for_each(source, &profile->sources)
		if (source->host != host)
			return profile_text(profile, host);
	return "";
}

char *note_text(const struct error *note)
{
	return note->remedy ? string_format("%s; %s", note->message, note->remedy) :
			      string_copy(note->message);
}
