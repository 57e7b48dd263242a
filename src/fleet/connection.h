/* The inside of a database handle, and the requests that it can make. */
#pragma once

#include "curl.h"

#include <sprof/fleet/database.h>

/* Bytes in one reply of the server. */
#define LIMIT_REPLY_SIZE (16 * GIB)

/* The newest row of the settings table. */
struct database_settings {
	u32 version;
	u32 retention_days;
	char *cluster; /* empty on a single node */
};

struct database {
	struct curl curl;
	char *endpoint; /* "https://HOST:PORT/" */
	char *name;
	char *label;
	char *user; /* NULL for the server's default user */
	char *password; /* may be NULL */
	char *ca_file; /* NULL for the system's certificates */
	VEC(char *) parameters;

	CURL *handle; /* NULL until the first request */
	struct curl_slist *headers;
	char failure[CURL_ERROR_SIZE];
	_Atomic u64 deadline; /* 0 for none */
	u32 exception; /* the server's code for why the last request failed, or 0 */

	struct database_settings settings;
	u64 expired_before; /* this process has removed what is older */
};

/* A name that needs no escaping between backquotes or quotes. */
bool database_name_is_plain(const char *name);

/* Runs a statement. @reply, which may be NULL, is replaced with its result. */
MUST_CHECK PRINTF(3, 4) struct error *database_run(struct database *database, byte_vec *reply,
						   const char *format, ...);
/* The same for a short query that may say `IN ids`, where that is a table of @ids. */
MUST_CHECK PRINTF(4, 5) struct error *database_run_with_ids(struct database *database,
							    const u64_vec *ids, byte_vec *reply,
							    const char *format, ...);
/* Inserts @rows, which are in RowBinary and have these @columns. */
MUST_CHECK struct error *database_insert(struct database *database, const char *table,
					 const char *columns, const byte_vec *rows);

/* The error for a reply that cannot be decoded. */
MUST_CHECK NEVER_NULL struct error *database_bad_reply(void);
