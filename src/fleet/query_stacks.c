#include "query_stacks.h"

#include "locations.h"
#include "rows.h"
#include "schema.h"

#include <sprof/base/limits.h>

/* A truncated stack has one more location, its root. */
#define DEEPEST_STACK (LIMIT_STACK_DEPTH + 1)

struct fetch {
	const struct query *query;
	struct query_answer *answer;
	/* The stacks as they came, by their index in the answer. A place indexes @location_ids. */
	VEC(struct fetched_stack {
		size_t first_place;
		u32 depth;
	}) stacks;
	u32_vec places;
	u64_vec location_ids;
	struct u64_map place_by_id;
	u32_vec locations; /* in the profile, by place; NO_ID until it has come */
};

static void fetch_deinit(struct fetch *fetch)
{
	vec_deinit(&fetch->stacks);
	vec_deinit(&fetch->places);
	vec_deinit(&fetch->location_ids);
	u64_map_deinit(&fetch->place_by_id);
	vec_deinit(&fetch->locations);
}

void query_put_days(struct output *sql, const struct selection *selection)
{
	output_string(sql, "day >= ");
	sql_put_day(sql, selection->since);
	output_string(sql, " AND day <= ");
	sql_put_day(sql, selection->until - 1);
}

/*
 * Each day has its own copy of a row, and hosts that push at once may store it twice. Locations come
 * in order, since theirs decides the ids of functions, and so the order of ties.
 */
static struct error *fetch_rows(const struct query *query, enum table which, const char *columns,
				const u64_vec *ids, byte_vec *reply)
{
	const struct selection *selection = &query->selection;
	const bool is_one_day = selection->since / SECONDS_A_DAY ==
				(selection->until - 1) / SECONDS_A_DAY;
	AUTO_FREE char *table = schema_table(query->database, which);
	CLEANUP(output_deinit) struct output days = output_to_memory();

	if (!ids->len)
		return NULL;
	query_put_days(&days, selection);
	return database_run_with_ids(
		query->database, ids, reply,
		"SELECT %s FROM %s WHERE %s AND id IN ids%s%s FORMAT RowBinary", columns, table,
		output_text(&days), which == TABLE_LOCATIONS ? " ORDER BY id" : "",
		is_one_day ? "" : " LIMIT 1 BY id");
}

static struct error *lost_rows(size_t count, const char *what)
{
	return error_remedy(error_new("it has lost %zu of the %s that these samples refer to",
				      count, what),
			    "push their recordings again, or ask for another range of time");
}

static u32 place_of(struct fetch *fetch, u64 id)
{
	struct u64_map_slot *slot = u64_map_find(&fetch->place_by_id, id);

	if (unlikely(!slot)) {
		slot = u64_map_insert(&fetch->place_by_id, id);
		slot->value = fetch->location_ids.len;
		vec_push(&fetch->location_ids, id);
	}
	return (u32)slot->value;
}

/* Returns whether the row is the first for a stack that was asked for. */
static bool take_stack(struct fetch *fetch, struct cursor *row)
{
	const struct u64_map_slot *slot =
		u64_map_find(&fetch->answer->stack_by_id, cursor_u64(row));
	struct query_stack stack = { .event = row_string(row, fetch->query->profile) };
	const unaligned_u64 *ids;
	u32 depth, *places;

	stack.state = cursor_u8(row);
	stack.comm = row_string(row, fetch->query->profile);
	depth = row_length(row, DEEPEST_STACK);
	ids = cursor_array(row, depth, sizeof(*ids));
	if (!slot || stack.state > STATE_RUNNABLE)
		cursor_fail(row);
	if (!slot || row->failed || fetch->answer->stacks.data[slot->value].stack != NO_ID)
		return false;
	fetch->answer->stacks.data[slot->value] = stack;
	fetch->stacks.data[slot->value] = (struct fetched_stack){ fetch->places.len, depth };
	places = vec_extend(&fetch->places, depth);
	for (u32 i = 0; i < depth; i++)
		u64_map_prefetch(&fetch->place_by_id, ids[i]);
	for (u32 i = 0; i < depth; i++)
		places[i] = place_of(fetch, ids[i]);
	return true;
}

static struct error *fetch_stacks(struct fetch *fetch)
{
	struct query_answer *answer = fetch->answer;
	AUTO_VEC byte_vec reply = { 0 };
	AUTO_VEC u64_vec ids = { 0 };
	struct cursor rows;
	size_t taken = 0;

	vec_for_each(sum, &answer->sums) {
		if (u64_map_find(&answer->stack_by_id, sum->stack))
			continue;
		u64_map_insert(&answer->stack_by_id, sum->stack)->value = ids.len;
		vec_push(&ids, sum->stack);
	}
	vec_resize(&answer->stacks, ids.len, 0xff);
	vec_resize(&fetch->stacks, ids.len, 0);
	TRY(fetch_rows(fetch->query, TABLE_STACKS, STACK_COLUMNS, &ids, &reply));
	for (rows = cursor_make(reply.data, reply.len); rows.left;)
		taken += take_stack(fetch, &rows);
	if (rows.failed)
		return database_bad_reply();
	return taken < ids.len ? lost_rows(ids.len - taken, "stacks") : NULL;
}

static struct error *fetch_locations(struct fetch *fetch)
{
	const struct query *query = fetch->query;
	size_t missing = fetch->location_ids.len;
	AUTO_VEC byte_vec reply = { 0 };
	struct cursor rows;

	vec_resize(&fetch->locations, missing, 0xff);
	TRY(fetch_rows(query, TABLE_LOCATIONS, LOCATION_COLUMNS, &fetch->location_ids, &reply));
	for (rows = cursor_make(reply.data, reply.len); rows.left;) {
		const struct u64_map_slot *place =
			u64_map_find(&fetch->place_by_id, cursor_u64(&rows));
		location_id location = location_take(&rows, query->profile, &query->names);

		if (!place || rows.failed)
			return database_bad_reply();
		missing -= fetch->locations.data[place->value] == NO_ID;
		fetch->locations.data[place->value] = location;
	}
	return missing ? lost_rows(missing, "locations") : NULL;
}

static void intern_stacks(struct fetch *fetch)
{
	struct profile *profile = fetch->query->profile;
	const bool no_inline = fetch->query->names.no_inline;

	for (size_t index = 0; index < fetch->stacks.len; index++) {
		const struct fetched_stack *fetched = &fetch->stacks.data[index];
		u32 *stack = fetch->places.data + fetched->first_place, depth = 0;

		for (u32 i = 0; i < fetched->depth; i++) {
			location_id location = fetch->locations.data[stack[i]];

			if (!no_inline || !profile->locations.data[location].is_inlined ||
			    (!depth && i + 1 == fetched->depth))
				stack[depth++] = location;
		}
		fetch->answer->stacks.data[index].stack =
			profile_intern_stack(profile, stack, depth);
	}
}

struct error *query_stacks(const struct query *query, struct query_answer *answer)
{
	CLEANUP(fetch_deinit) struct fetch fetch = { query, answer };

	TRY(fetch_stacks(&fetch));
	TRY(fetch_locations(&fetch));
	intern_stacks(&fetch);
	return NULL;
}
