/* Creates the tables, keeps their settings, and removes what has expired. */
#include "schema.h"

#include "rows.h"

#include <time.h>

#define SETTINGS_TABLE "`%s`.sprof_settings"

/* Codes of the server's exceptions. */
#define UNKNOWN_TABLE 60
#define UNKNOWN_DATABASE 81

/* From this release on, a server has codecs, and removes expired rows by itself. */
#define FIRST_MODERN_RELEASE 20

struct table_definition {
	const char *name;
	struct column {
		const char *name, *type;
	} columns[24];
	const char *order;
	u32 granularity;
	const char *sharding_key; /* it sends a repeated row to the shard that has the first */
	/* Days past the retention until a server expires a row: more than any time zone differs. */
	u32 grace_days;
};

static const struct table_definition tables[TABLE_COUNT] = {
	[TABLE_LOCATIONS] = {
		"locations",
		{ { "day", "Date" }, { "id", "UInt64" }, { "object", "String" },
		  { "path", "String" }, { "build_id", "String" }, { "arch", "String" },
		  { "kind", "UInt8" }, { "runtime", "UInt8" }, { "address", "UInt64" },
		  { "is_return", "UInt8" }, { "is_inlined", "UInt8" },
		  { "functions", "Array(String)" }, { "starts", "Array(UInt64)" },
		  { "sizes", "Array(UInt64)" }, { "flags", "Array(UInt32)" },
		  { "files", "Array(String)" }, { "lines", "Array(UInt32)" } },
		"id", 1024, "id", 3,
	},
	[TABLE_STACKS] = {
		"stacks",
		{ { "day", "Date" }, { "id", "UInt64" }, { "event", "String" },
		  { "state", "UInt8" }, { "comm", "String" }, { "locations", "Array(UInt64)" } },
		"id", 1024, "id", 3,
	},
	[TABLE_SAMPLES] = {
		"samples",
		{ { "day", "Date" }, { "time", "DateTime" }, { "host", "String" },
		  { "arch", "String" }, { "upload", "UInt64" }, { "labels", "Array(String)" },
		  { "is_facts", "UInt8" }, { "event", "String" }, { "cgroup", "String" },
		  { "comm", "String" }, { "stacks", "Array(UInt64)" }, { "pids", "Array(Int32)" },
		  { "tids", "Array(Int32)" }, { "turns", "Array(UInt16)" }, { "hits", "Array(UInt64)" },
		  { "weights", "Array(UInt64)" }, { "fact_names", "Array(String)" },
		  { "fact_values", "Array(UInt64)" },
		  /* The server draws it, so that even a request that arrives twice gets two. */
		  { "row_id", "UInt64 DEFAULT rand64()" } },
		"(is_facts, toStartOfHour(time), cgroup, comm, host, event, time, upload)", 64,
		"cityHash64(host)", 2,
	},
};

char *schema_table(const struct database *database, enum table table)
{
	return string_format("`%s`.sprof_%s%s", database->name,
			     database->settings.cluster[0] ? "all_" : "", tables[table].name);
}

char *schema_local_table(const struct database *database, enum table table)
{
	return string_format("`%s`.sprof_%s", database->name, tables[table].name);
}

u32 database_retention_days(const struct database *database)
{
	return database->settings.retention_days;
}

u64 database_oldest_kept(const struct database *database)
{
	u64 today = (u64)time(NULL) / SECONDS_A_DAY, days = database->settings.retention_days;

	return days && days < today ? (today - days) * SECONDS_A_DAY : 0;
}

/* Sets the version to 0 if there are no settings yet. */
static struct error *read_settings(struct database *database)
{
	struct database_settings *settings = &database->settings;
	AUTO_VEC byte_vec reply = { 0 };
	struct error *error =
		database_run(database, &reply,
			     "SELECT version, retention_days, cluster FROM " SETTINGS_TABLE
			     " ORDER BY version DESC, revision DESC LIMIT 1 FORMAT RowBinary",
			     database->name);
	struct cursor row = cursor_make(reply.data, error ? 0 : reply.len);
	const bool is_empty = !row.left;

	if (error && database->exception != UNKNOWN_TABLE &&
	    database->exception != UNKNOWN_DATABASE)
		return error;
	error_destroy(error);
	free(settings->cluster);
	settings->version = cursor_u32(&row);
	settings->retention_days = cursor_u32(&row);
	settings->cluster = row_text(&row);
	if (!is_empty && (row.failed || row.left))
		return database_bad_reply();
	if (settings->version > SCHEMA_VERSION)
		return error_remedy(
			error_new("its tables are of version %u, and this sprof knows %u",
				  settings->version, SCHEMA_VERSION),
			"use a newer sprof");
	return NULL;
}

struct error *database_read_settings(struct database *database)
{
	TRY(read_settings(database));
	if (database->settings.version)
		return NULL;
	return error_remedy(error_new("nothing has been pushed to it"),
			    "check the database's name; `sprof push` creates one");
}

static struct error *check_is_modern(struct database *database, bool *is_modern)
{
	AUTO_VEC byte_vec reply = { 0 };

	TRY(database_run(database, &reply, "SELECT version() FORMAT TabSeparated"));
	vec_push(&reply, 0);
	*is_modern = strtol((const char *)reply.data, NULL, 10) >= FIRST_MODERN_RELEASE;
	return NULL;
}

static struct error *create_table(struct database *database, const struct table_definition *table,
				  bool is_modern)
{
	CLEANUP(output_deinit) struct output columns = output_to_memory();

	for (const struct column *column = table->columns; column->name; column++)
		output_format(&columns, "%s%s %s%s", columns.len ? ", " : "", column->name,
			      column->type, is_modern ? " CODEC(ZSTD)" : "");
	return database_run(
		database, NULL,
		"CREATE TABLE IF NOT EXISTS `%s`.sprof_%s (%s) ENGINE = ReplacingMergeTree "
		"PARTITION BY day ORDER BY %s SETTINGS index_granularity = %u%s",
		database->name, table->name, output_text(&columns), table->order,
		table->granularity, is_modern ? ", ttl_only_drop_parts = 1" : "");
}

/* The user may have a database, and no right to create one. */
static struct error *create_database(struct database *database)
{
	AUTO_VEC byte_vec reply = { 0 };

	TRY(database_run(database, &reply, "SELECT name FROM system.databases WHERE name = '%s'",
			 database->name));
	return reply.len ? NULL :
			   database_run(database, NULL, "CREATE DATABASE IF NOT EXISTS `%s`",
					database->name);
}

/* Many hosts may do this at once. Their revision is 0, so it never hides a user's settings. */
static struct error *create_tables(struct database *database)
{
	bool is_modern;

	TRY(check_is_modern(database, &is_modern));
	TRY(create_database(database));
	for (enum table table = 0; table < TABLE_COUNT; table++)
		TRY(create_table(database, &tables[table], is_modern));
	TRY(database_run(database, NULL,
			 "CREATE TABLE IF NOT EXISTS " SETTINGS_TABLE " (version UInt32, "
			 "revision UInt64, retention_days UInt32, cluster String) "
			 "ENGINE = ReplacingMergeTree ORDER BY (version, revision)",
			 database->name));
	return database_run(database, NULL, "INSERT INTO " SETTINGS_TABLE " VALUES (%u, 0, 0, '')",
			    database->name, SCHEMA_VERSION);
}

static struct error *join_cluster(struct database *database, const char *cluster)
{
	const char *name = database->name, *present = database->settings.cluster;
	AUTO_VEC byte_vec reply = { 0 };

	if (present[0] && strcmp(present, cluster) != 0)
		return error_new("it belongs to the cluster '%s' already", present);
	if (database_name_is_plain(cluster))
		TRY(database_run(database, &reply,
				 "SELECT cluster FROM system.clusters WHERE cluster = '%s'",
				 cluster));
	if (!reply.len)
		return error_remedy(
			error_new("the server has no cluster '%s'", cluster),
			"list its shards under remote_servers in the server's configuration");
	for (const struct table_definition *table = tables; table < tables + TABLE_COUNT; table++)
		TRY(database_run(database, NULL,
				 "CREATE TABLE IF NOT EXISTS `%s`.sprof_all_%s AS `%s`.sprof_%s "
				 "ENGINE = Distributed('%s', '%s', 'sprof_%s', %s)",
				 name, table->name, name, table->name, cluster, name, table->name,
				 table->sharding_key));
	return NULL;
}

static struct error *set_time_to_live(struct database *database, u32 days)
{
	bool is_modern;

	TRY(check_is_modern(database, &is_modern));
	if (!is_modern || (!days && !database->settings.retention_days))
		return NULL;
	for (const struct table_definition *table = tables; table < tables + TABLE_COUNT; table++)
		TRY(days ? database_run(
				   database, NULL,
				   "ALTER TABLE `%s`.sprof_%s MODIFY TTL day + INTERVAL %u DAY",
				   database->name, table->name, days + table->grace_days) :
			   database_run(database, NULL, "ALTER TABLE `%s`.sprof_%s REMOVE TTL",
					database->name, table->name));
	return NULL;
}

static struct error *change_settings(struct database *database, const struct database_setup *setup)
{
	const struct database_settings *settings = &database->settings;
	const u32 days = setup->sets_retention ? setup->retention_days : settings->retention_days;
	CLEANUP(output_deinit) struct output cluster = output_to_memory();

	if (setup->cluster)
		TRY(join_cluster(database, setup->cluster));
	if (days != settings->retention_days)
		TRY(set_time_to_live(database, days));
	else if (!setup->cluster || settings->cluster[0])
		return NULL;
	sql_put_string(&cluster, setup->cluster ?: settings->cluster);
	TRY(database_run(database, NULL,
			 "INSERT INTO " SETTINGS_TABLE
			 " SELECT %u, max(revision) + 1, %u, %s FROM " SETTINGS_TABLE,
			 database->name, SCHEMA_VERSION, days, output_text(&cluster),
			 database->name));
	return read_settings(database);
}

static struct error *drop_days(struct database *database, const char *table, u64 oldest_kept)
{
	CLEANUP(output_deinit) struct output day = output_to_memory();
	AUTO_VEC byte_vec reply = { 0 };

	sql_put_day(&day, oldest_kept);
	TRY(database_run(database, &reply,
			 "SELECT DISTINCT day FROM `%s`.sprof_%s WHERE day < %s FORMAT RowBinary",
			 database->name, table, output_text(&day)));
	for (struct cursor rows = cursor_make(reply.data, reply.len); rows.left;) {
		u64 time = (u64)cursor_u16(&rows) * SECONDS_A_DAY;

		if (rows.failed || time >= oldest_kept)
			return database_bad_reply();
		day.len = 0;
		sql_put_day(&day, time);
		TRY(database_run(database, NULL, "ALTER TABLE `%s`.sprof_%s DROP PARTITION %s",
				 database->name, table, output_text(&day)));
	}
	return NULL;
}

/*
 * An old server has no TTL, so those who push drop its expired days. They go by the server's clock,
 * so that one host with a wrong date cannot empty the database.
 */
static struct error *expire(struct database *database)
{
	const u64 days = database->settings.retention_days;
	AUTO_VEC byte_vec reply = { 0 };
	struct cursor row;
	bool is_modern;
	u64 today;

	TRY(check_is_modern(database, &is_modern));
	if (is_modern)
		return NULL;
	TRY(database_run(database, &reply, "SELECT toUInt32(now()) FORMAT RowBinary"));
	row = cursor_make(reply.data, reply.len);
	today = cursor_u32(&row) / SECONDS_A_DAY;
	for (enum table table = TABLE_COUNT; today > days && table-- > 0;)
		TRY(drop_days(database, tables[table].name, (today - days) * SECONDS_A_DAY));
	return NULL;
}

struct error *database_prepare(struct database *database, const struct database_setup *setup)
{
	TRY(read_settings(database));
	if (!database->settings.version) {
		TRY(error_context(create_tables(database), "cannot create the tables"));
		TRY(database_read_settings(database));
	}
	if (setup)
		TRY(change_settings(database, setup));
	if (database->expired_before >= database_oldest_kept(database))
		return NULL;
	/* A failure is not tried again today, so it holds up only one upload. */
	database->expired_before = database_oldest_kept(database);
	return error_context(expire(database), "cannot remove the expired days");
}
