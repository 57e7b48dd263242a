/* Fetches the stacks that a query's sums refer to, and their locations. */
#pragma once

#include <sprof/base/output.h>
#include <sprof/fleet/query.h>

/* Writes the condition that a row is of one of the days of @selection. */
void query_put_days(struct output *sql, const struct selection *selection);

/* Fails unless every sum of @answer then has its stack. */
MUST_CHECK struct error *query_stacks(const struct query *query, struct query_answer *answer);
