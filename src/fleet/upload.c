/* Sends a batch: first the locations and stacks that the server lacks, and then the samples. */
#include <sprof/fleet/batch.h>

#include "fact_rows.h"
#include "rows.h"
#include "schema.h"

/* Takes the next row of a batch's locations or stacks. */
static bool next_row(struct cursor *rows, u64 *id, struct cursor *row)
{
	*id = cursor_u64(rows);
	*row = cursor_split(rows, cursor_uleb(rows));
	return !rows->failed;
}

/* Appends to @missing those of @rows that @table lacks on the day of @batch. */
static struct error *find_missing(const struct batch *batch, struct database *database,
				  const char *table, const byte_vec *rows, byte_vec *missing)
{
	CLEANUP(output_deinit) struct output day = output_to_memory();
	CLEANUP(u64_map_deinit) struct u64_map present = { 0 };
	AUTO_VEC byte_vec reply = { 0 };
	AUTO_VEC u64_vec ids = { 0 };
	struct cursor in, row;
	u64 id;

	for (in = cursor_make(rows->data, rows->len); next_row(&in, &id, &row);)
		vec_push(&ids, id);
	if (!ids.len)
		return NULL;
	sql_put_day(&day, batch->time);
	TRY(database_run_with_ids(database, &ids, &reply,
				  "SELECT id FROM %s WHERE day = %s AND id IN ids FORMAT RowBinary",
				  table, output_text(&day)));
	if (reply.len % sizeof(id))
		return database_bad_reply();
	for (in = cursor_make(reply.data, reply.len); in.left;)
		u64_map_insert(&present, cursor_u64(&in));
	for (in = cursor_make(rows->data, rows->len); next_row(&in, &id, &row);)
		if (!u64_map_find(&present, id))
			vec_append(missing, row.at, row.left);
	return NULL;
}

/* A stored stack has its locations, unless the server has lost some. A repeat mends that too. */
static struct error *upload_stacks(const struct batch *batch, struct database *database,
				   bool is_repeat)
{
	AUTO_FREE char *stack_table = schema_table(database, TABLE_STACKS);
	AUTO_FREE char *location_table = schema_table(database, TABLE_LOCATIONS);
	AUTO_VEC byte_vec stacks = { 0 };
	AUTO_VEC byte_vec locations = { 0 };

	TRY(find_missing(batch, database, stack_table, &batch->stacks, &stacks));
	if (stacks.len || is_repeat)
		TRY(find_missing(batch, database, location_table, &batch->locations, &locations));
	TRY(database_insert(database, location_table, "day, " LOCATION_COLUMNS, &locations));
	return database_insert(database, stack_table, "day, " STACK_COLUMNS, &stacks);
}

/*
 * Looks for an earlier upload of the window on every shard. The table drops a repeat by itself, but
 * only one that has the same time and reaches the same shard, which a new shard can change.
 */
static struct error *find_earlier(const struct batch *batch, struct database *database,
				  const char *table, enum upload_mode mode, bool *is_there)
{
	CLEANUP(output_deinit) struct output key = output_to_memory();
	AUTO_FREE char *host = batch_host(batch);
	AUTO_VEC byte_vec reply = { 0 };

	output_format(
		&key,
		"is_facts = 1 AND cgroup = '' AND comm = 'window' AND upload = %llu AND host = ",
		batch->upload);
	sql_put_string(&key, host);
	if (mode != UPLOAD_UNDATED) {
		output_format(&key, " AND time = toDateTime(%llu) AND day = ", batch->time);
		sql_put_day(&key, batch->time);
	}
	TRY(database_run(database, &reply,
			 "SELECT toUInt32(time), fact_values[indexOf(fact_names, '" FACT_DIGEST
			 "')] "
			 "FROM %s FINAL WHERE %s FORMAT RowBinary",
			 table, output_text(&key)));
	for (struct cursor rows = cursor_make(reply.data, reply.len); rows.left;) {
		const u64 time = cursor_u32(&rows), digest = cursor_u64(&rows);

		if (rows.failed)
			return database_bad_reply();
		if (digest != batch->digest && time != batch->time)
			return error_remedy(
				error_new("it is there already, with another date, and with other "
					  "labels or names"),
				"to replace it, give it that date again: touch -d @%llu FILE",
				time);
		*is_there |= digest == batch->digest;
	}
	return NULL;
}

struct error *batch_upload(const struct batch *batch, struct database *database,
			   enum upload_mode mode, bool *was_there)
{
	AUTO_FREE char *table = schema_table(database, TABLE_SAMPLES);

	*was_there = false;
	if (mode != UPLOAD_NEW)
		TRY(find_earlier(batch, database, table, mode, was_there));
	TRY(upload_stacks(batch, database, *was_there));
	return *was_there ? NULL :
			    database_insert(database, table, "day, " SAMPLE_COLUMNS, &batch->rows);
}
