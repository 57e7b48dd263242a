/*
 * usage: fill_fleet URL HOSTS MINUTES FOLDER...
 *
 * Fills a database as a fleet would. Each host runs the program that one of the folders has
 * recordings of, and each of its minutes is a new random draw from all of that program's samples.
 * It prints the number of samples.
 */
#include <sprof/base/parse.h>
#include <sprof/fleet/batch.h>
#include <sprof/load/load.h>

#include <stdio.h>
#include <time.h>

/* One busy core at 99 Hz. */
#define SAMPLES_A_MINUTE (99ULL * 60)
#define PERIOD_NS (NSEC_PER_SEC / 99)
#define SERVICES 10

struct fleet {
	struct database *database;
	u64 hosts, minutes;
	u64 start; /* in seconds since 1970 */
	u64 random;
	u64 samples;
};

static void draw(struct fleet *fleet, const struct profile *profile, batch_entries *entries)
{
	entries->len = 0;
	for (u32 i = 0; i < SAMPLES_A_MINUTE; i++) {
		const u64 tick = hash_u64(hash_u64(++fleet->random)) % profile->timeline.len;

		vec_push(entries,
			 (struct batch_entry){ profile->timeline.data[tick].bucket, 1, PERIOD_NS });
	}
}

/* To save time, a host's windows go in one insert, and without their stacks. */
static struct error *push_host(struct fleet *fleet, struct profile *profile, u64 number)
{
	AUTO_FREE char *host = string_format("host%03llu", number);
	AUTO_FREE char *label = string_format("zone=%llu", number * 2 / fleet->hosts);
	AUTO_FREE char *service = string_format("/service%llu", number / 4 % SERVICES);
	const struct origin origin = { host, (const char *const[]){ label }, 1 };
	CLEANUP(batch_deinit) struct batch all = { .time = fleet->start };
	AUTO_VEC batch_entries entries = { 0 };
	bool was_there;

	vec_for_each(thread, &profile->threads)
		thread->cgroup = profile_intern(profile, service);
	for (u64 minute = 0; minute < fleet->minutes; minute++) {
		CLEANUP(batch_deinit) struct batch batch = { 0 };

		draw(fleet, profile, &entries);
		batch_build(&batch,
			    &(struct batch_plan){ profile, 0, &origin, fleet->start + 60 * minute,
						  .serial = minute, .entries = &entries });
		vec_append(&all.rows, batch.rows.data, batch.rows.len);
		fleet->samples += batch.samples;
	}
	return batch_upload(&all, fleet->database, UPLOAD_NEW, &was_there);
}

static struct error *push_stacks(struct fleet *fleet, const struct profile *profile)
{
	CLEANUP(batch_deinit) struct batch batch = { 0 };
	bool was_there;

	batch_build(&batch,
		    &(struct batch_plan){ profile, 0, &(struct origin){ 0 }, fleet->start });
	batch.rows.len = 0;
	return batch_upload(&batch, fleet->database, UPLOAD_NEW, &was_there);
}

static struct error *push_program(struct fleet *fleet, const char *folder, u64 first, u64 step)
{
	const struct load_options options = { .source_lines = true, .keep_timeline = true };
	CLEANUP(profile_deinit) struct profile profile = { 0 };

	TRY(load_profile(&profile, &folder, 1, &options));
	if (!profile.timeline.len)
		return error_new("%s has no samples", folder);
	TRY(push_stacks(fleet, &profile));
	for (u64 host = first; host < fleet->hosts; host += step)
		TRY(push_host(fleet, &profile, host));
	return NULL;
}

static struct error *fill(char **arguments, u64 folders)
{
	AUTO(database_close) struct database *database = NULL;
	struct fleet fleet = { 0 };

	TRY(parse_u64(arguments[1], &fleet.hosts));
	TRY(parse_u64(arguments[2], &fleet.minutes));
	TRY(database_open(arguments[0], &database));
	TRY(database_prepare(database, NULL));
	fleet.database = database;
	/* The start of yesterday, so that all the windows are of one day. */
	fleet.start = ((u64)time(NULL) / SECONDS_A_DAY - 1) * SECONDS_A_DAY;
	for (u64 i = 0; i < folders; i++)
		TRY(push_program(&fleet, arguments[3 + i], i, folders));
	printf("%llu\n", fleet.samples);
	return NULL;
}

int main(int argc, char **argv)
{
	AUTO(error_destroy)
	struct error *error = argc > 4 ? fill(argv + 1, (u64)argc - 4) :
					 error_new("usage: fill_fleet URL HOSTS MINUTES FOLDER...");

	if (error)
		fprintf(stderr, "fill_fleet: %s\n", error->message);
	return error != NULL;
}
