/* Cuts the sources of a loaded profile into windows, and uploads them. */
#include <sprof/fleet/batch.h>
#include <sprof/fleet/facts.h>

/* A window's id depends on this, so a change would make a repeated push count twice. */
#define WINDOW_NS (60 * NSEC_PER_SEC)

struct splitter {
	const struct profile *profile;
	u64 date;
	struct database *database;
	struct upload_totals *totals;
	VEC(struct source_part {
		u32_vec buckets;
		u64 samples;
		size_t first_tick;
		size_t end_tick;
	}) parts; /* by source */
	struct batch_plan plan;
	batch_entries entries;
	u32_vec entry_of_bucket; /* an index into @entries, which is stale if that has another bucket */
};

static void splitter_deinit(struct splitter *splitter)
{
	vec_for_each(part, &splitter->parts)
		vec_deinit(&part->buckets);
	vec_deinit(&splitter->parts);
	vec_deinit(&splitter->entries);
	vec_deinit(&splitter->entry_of_bucket);
}

static u32 source_of(const struct profile *profile, u32 bucket)
{
	return profile->threads.data[profile->buckets.data[bucket].key.thread].source;
}

static u64 hash_string(const struct profile *profile, str_id id)
{
	return hash_bytes(profile_text(profile, id), strpool_length(&profile->strings, id));
}

static struct error *upload(struct splitter *splitter, enum upload_mode mode)
{
	CLEANUP(batch_deinit) struct batch batch = { 0 };
	struct upload_totals *totals = splitter->totals;
	const u64 time = splitter->plan.time;
	bool was_there;

	if (time > LATEST_STORED_TIME)
		return error_new("its date is after the year 2105");
	if (time < database_oldest_kept(splitter->database))
		return error_remedy(
			error_new("it is older than the %u days that the database keeps",
				  database_retention_days(splitter->database)),
			"keep more with --retention");
	batch_build(&batch, &splitter->plan);
	TRY(batch_upload(&batch, splitter->database, mode, &was_there));
	splitter->plan.has_losses = false;
	totals->first_time = totals->windows ? MIN(totals->first_time, time) : time;
	totals->last_time = MAX(totals->last_time, time);
	totals->windows++;
	totals->repeated_windows += was_there;
	totals->samples += batch.samples;
	return NULL;
}

/* Identifies a source by what stays the same when it is copied, has grown, or gets better names. */
static u64 identify(const struct profile *profile, const struct profile_source *source)
{
	return hash_combine(hash_combine(hash_u64(source->first_time),
					 hash_string(profile, source->boot_id)),
			    hash_string(profile, source->host));
}

/* A source without times has only its content to tell it from another. */
static u64 hash_content(const struct splitter *splitter)
{
	const struct profile *profile = splitter->profile;
	u64 hash = 0;

	vec_for_each(entry, &splitter->entries) {
		const struct bucket_key *key = &profile->buckets.data[entry->bucket].key;
		u32 depth;
		const location_id *locations = profile_stack_locations(profile, key->stack, &depth);

		hash = hash_combine(hash_combine(hash, entry->samples), entry->weight);
		hash = hash_combine(hash,
				    hash_string(profile, profile->events.data[key->event].name));
		hash = hash_combine(hash,
				    hash_string(profile, profile->threads.data[key->thread].comm));
		for (u32 i = 0; i < depth; i++) {
			function_id function = profile_location_function(profile, locations[i]);

			hash = hash_combine(
				hash, hash_string(profile, profile->functions.data[function].name));
		}
	}
	return hash;
}

static struct error *upload_whole(struct splitter *splitter, const struct profile_source *source,
				  const u32_vec *buckets)
{
	splitter->entries.len = 0;
	vec_for_each(index, buckets) {
		const struct profile_bucket *bucket = &splitter->profile->buckets.data[*index];

		vec_push(&splitter->entries,
			 (struct batch_entry){ *index, bucket->samples, bucket->weight });
	}
	splitter->plan.time = source->captured_at ?: splitter->date;
	splitter->plan.start_ns = source->last_time ? splitter->plan.time * NSEC_PER_SEC : 0;
	splitter->plan.end_ns = splitter->plan.start_ns + (source->last_time - source->first_time);
	splitter->plan.serial = identify(splitter->profile, source);
	if (!source->last_time)
		splitter->plan.serial = hash_combine(splitter->plan.serial, hash_content(splitter));
	splitter->plan.quality = source->quality;
	return upload(splitter, UPLOAD_UNDATED);
}

static void add_tick(struct splitter *splitter, const struct profile_tick *tick)
{
	u32 *index = &splitter->entry_of_bucket.data[tick->bucket];

	if (*index >= splitter->entries.len ||
	    splitter->entries.data[*index].bucket != tick->bucket) {
		*index = (u32)splitter->entries.len;
		vec_push(&splitter->entries, (struct batch_entry){ tick->bucket });
	}
	splitter->entries.data[*index].samples++;
	splitter->entries.data[*index].weight += tick->weight;
}

/* @ticks are all the @count samples of @source, in order. */
static struct error *upload_minutes(struct splitter *splitter, const struct profile_source *source,
				    const struct profile_tick *ticks, size_t count)
{
	vec_resize(&splitter->entry_of_bucket, splitter->profile->buckets.len, 0);
	for (size_t first = 0, end = 0; first < count; first = end) {
		const u64 start = ticks[first].time + source->clock_offset;

		splitter->entries.len = 0;
		while (end < count &&
		       (ticks[end].time + source->clock_offset) / WINDOW_NS == start / WINDOW_NS)
			add_tick(splitter, &ticks[end++]);
		splitter->plan.time = start / NSEC_PER_SEC;
		splitter->plan.start_ns = start;
		splitter->plan.end_ns = ticks[end - 1].time + source->clock_offset;
		splitter->plan.serial =
			hash_combine(identify(splitter->profile, source), start / WINDOW_NS);
		splitter->plan.quality = quality_share(&source->quality, first, end, count);
		TRY(upload(splitter, UPLOAD_MAY_REPEAT));
	}
	return NULL;
}

static void index_sources(struct splitter *splitter)
{
	const struct profile *profile = splitter->profile;

	vec_resize(&splitter->parts, profile->sources.len, 0);
	for (u32 i = 0; i < profile->buckets.len; i++) {
		const struct profile_bucket *bucket = &profile->buckets.data[i];
		struct source_part *part = &splitter->parts.data[source_of(profile, i)];

		vec_push(&part->buckets, i);
		part->samples += bucket->samples;
	}
	for (size_t i = 0; i < profile->timeline.len; i++) {
		struct source_part *part =
			&splitter->parts.data[source_of(profile, profile->timeline.data[i].bucket)];

		if (!part->end_tick)
			part->first_tick = i;
		part->end_tick = i + 1;
	}
}

struct error *profile_upload(const struct profile *profile, u64 date, const struct origin *origin,
			     struct database *database, struct upload_totals *totals)
{
	CLEANUP(splitter_deinit) struct splitter splitter = { profile, date, database, totals };

	splitter.plan = (struct batch_plan){ profile, .origin = origin, .has_losses = true,
					     .entries = &splitter.entries };
	index_sources(&splitter);
	for (u32 index = 0; index < profile->sources.len; index++) {
		const struct profile_source *source = &profile->sources.data[index];
		const struct source_part *part = &splitter.parts.data[index];

		splitter.plan.source = index;
		if (!part->samples)
			continue;
		/* A line of text can be one tick for many samples. */
		if (source->has_clock_offset && source->last_time &&
		    part->samples == part->end_tick - part->first_tick)
			TRY(upload_minutes(&splitter, source,
					   profile->timeline.data + part->first_tick,
					   part->samples));
		else
			TRY(upload_whole(&splitter, source, &part->buckets));
	}
	return NULL;
}
