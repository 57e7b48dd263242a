/* The tables. Stored data must stay readable, so a change here needs a new version. */
#pragma once

#include "connection.h"

#define SCHEMA_VERSION 1

/* An upload fills them in this order, so that what a row refers to is there before it. */
enum table {
	TABLE_LOCATIONS,
	TABLE_STACKS,
	TABLE_SAMPLES,
	TABLE_COUNT,
};

/* The columns after the day, in the order in which sprof writes and reads them. */
#define LOCATION_COLUMNS                                                                    \
	"id, object, path, build_id, arch, kind, runtime, address, is_return, is_inlined, " \
	"functions, starts, sizes, flags, files, lines"
#define STACK_COLUMNS "id, event, state, comm, locations"
#define SAMPLE_COLUMNS                                                              \
	"time, host, arch, upload, labels, is_facts, event, cgroup, comm, stacks, " \
	"pids, tids, turns, hits, weights, fact_names, fact_values"

/* The quoted name of the table that holds the rows of all shards. The caller frees it. */
NEVER_NULL char *schema_table(const struct database *database, enum table table);
/* Likewise, the table that holds the rows of whichever shard reads it. */
NEVER_NULL char *schema_local_table(const struct database *database, enum table table);
