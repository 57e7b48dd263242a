/* A location as a row of the locations table, without its day and its id. */
#pragma once

#include <sprof/base/cursor.h>
#include <sprof/fleet/query.h>

void location_put(byte_vec *row, const struct profile *profile, location_id id);

/* Adds the location in @row to @profile. The result means nothing if @row has then failed. */
location_id location_take(struct cursor *row, struct profile *profile,
			  const struct query_names *names);
