/*
 * A ClickHouse database, reached over HTTP or HTTPS. docs/database.md describes its tables.
 *
 * libcurl is loaded when the first URL is parsed, since linking it would slow every start of sprof.
 * One thread at a time may use a database.
 */
#pragma once

#include <sprof/base/error.h>

#define DATABASE_URL_FORM "clickhouse[s]://[USER@]HOST[:PORT]/DATABASE"
#define SECONDS_A_DAY 86400U
/* The end of 2105: the last second that every version of the server can store. */
#define LATEST_STORED_TIME 4291747199ULL

struct database;

/* Whether @path is meant as the URL of a database, well formed or not. */
bool database_is_url(const char *path);

/*
 * Parses @url, and takes the password and the certificates that the environment names. It does not
 * connect yet. Its errors never quote @url, which may hold a password by mistake.
 */
MUST_CHECK struct error *database_open(const char *url, struct database **opened);
void database_close(struct database *database);
DEFINE_AUTO(struct database, database_close)

/* Erases the password from this process's environment, where a child or `ps e` would find it. */
void database_hide_password(void);

/* "HOST:PORT/DATABASE", for messages. */
const char *database_label(const struct database *database);

/* The KEY=VALUE pairs after the URL's question mark, decoded. A NULL follows the last. */
const char *const *database_parameters(const struct database *database);

/* Makes requests fail from @deadline on, by clock_now_ns(). Any thread may call it. */
void database_set_deadline(struct database *database, u64 deadline);

/* What to change in a database's settings. Zeroed, it changes nothing. */
struct database_setup {
	bool sets_retention;
	u32 retention_days; /* 0 keeps everything */
	const char
		*cluster; /* of the server's configuration, whose shards are to share the tables */
};

/*
 * Makes the database ready for uploads: creates it and its tables if they are missing, applies
 * @setup, which may be NULL, and removes what has expired.
 */
MUST_CHECK struct error *database_prepare(struct database *database,
					  const struct database_setup *setup);
/* Makes the database ready for queries. Fails if it has no tables, or those of a later sprof. */
MUST_CHECK struct error *database_read_settings(struct database *database);

/* These need one of the two calls above. The second gives seconds since 1970, or 0. */
u32 database_retention_days(const struct database *database);
u64 database_oldest_kept(const struct database *database);
