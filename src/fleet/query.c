/* The queries of the samples table. */
#include "fact_rows.h"
#include "query_stacks.h"
#include "rows.h"
#include "schema.h"

#include <sprof/base/parse.h>

void query_answer_deinit(struct query_answer *answer)
{
	vec_for_each(host, &answer->hosts)
		vec_deinit(&host->events);
	vec_deinit(&answer->hosts);
	vec_deinit(&answer->sums);
	vec_deinit(&answer->stacks);
	u64_map_deinit(&answer->stack_by_id);
}

static void put_list(struct output *sql, const char *column, const struct strpool *names)
{
	if (!names)
		return;
	if (strpool_count(names) == 1) {
		output_string(sql, " AND 0");
		return;
	}
	output_format(sql, " AND %s IN (", column);
	for (str_id id = 1; id < strpool_count(names); id++) {
		output_string(sql, id > 1 ? ", " : "");
		sql_put_string(sql, strpool_text(names, id));
	}
	output_char(sql, ')');
}

/* The groups below "/a" sort from "/a/" up to "/a0", and a range can use the table's index. */
static void put_cgroups(struct output *sql, const struct strpool *cgroups)
{
	if (!cgroups)
		return;
	output_string(sql, " AND (0");
	for (str_id id = 1; id < strpool_count(cgroups); id++) {
		const char *name = strpool_text(cgroups, id);
		const bool ends_in_slash = string_ends_with(name, "/");
		AUTO_FREE char *path = string_format("%s%s%s", name[0] == '/' ? "" : "/", name,
						     ends_in_slash ? "" : "/");
		char *slash = path + strlen(path) - 1;

		output_string(sql, " OR (cgroup >= ");
		sql_put_string(sql, path);
		*slash = '/' + 1;
		output_string(sql, " AND cgroup < ");
		sql_put_string(sql, path);
		output_char(sql, ')');
		*slash = '\0';
		if (!ends_in_slash) {
			output_string(sql, " OR cgroup = ");
			sql_put_string(sql, path);
		}
	}
	output_char(sql, ')');
}

static void put_key_conditions(struct output *sql, const struct selection *selection, bool of_facts)
{
	output_format(sql, "is_facts = %d AND ", of_facts);
	query_put_days(sql, selection);
	output_format(sql, " AND time >= toDateTime(%llu) AND time < toDateTime(%llu)",
		      selection->since, selection->until);
	put_list(sql, "host", selection->hosts);
	if (!of_facts) {
		put_list(sql, "comm", selection->comms);
		put_cgroups(sql, selection->cgroups);
	}
}

/*
 * FINAL counts a repeated window once. On the whole query it would take one thread of an old server,
 * and have it copy the table's key for each element of the arrays. So it only chooses the rows, in a
 * subquery that reads no samples. Each shard runs that on its own table.
 */
static void put_choice(struct output *sql, const struct query *query, bool of_facts)
{
	AUTO_FREE char *local_table = schema_local_table(query->database, TABLE_SAMPLES);
	const struct selection *selection = &query->selection;

	output_string(sql, " PREWHERE ");
	put_key_conditions(sql, selection, of_facts);
	output_format(sql, " AND row_id IN (SELECT row_id FROM %s FINAL WHERE ", local_table);
	put_key_conditions(sql, selection, of_facts);
	for (size_t i = 0; i < selection->label_count; i++) {
		output_string(sql, " AND has(labels, ");
		sql_put_string(sql, selection->labels[i]);
		output_char(sql, ')');
	}
	output_char(sql, ')');
}

static struct event_facts *find_event(struct host_facts *host, str_id name)
{
	if (!host->events.len || vec_last(&host->events).event.name != name)
		vec_push(&host->events, (struct event_facts){ .event.name = name });
	return &vec_last(&host->events);
}

static void take_fact(struct cursor *row, struct profile *profile, struct query_answer *answer)
{
	const str_id name = row_string(row, profile), event = row_string(row, profile);
	AUTO_FREE char *fact_name = row_text(row);
	const str_id arch = row_string(row, profile);
	const u64 first = cursor_u32(row), last = cursor_u32(row);
	struct host_facts *host;
	struct fact fact;

	cursor_copy(row, &fact, sizeof(fact));
	if (!answer->hosts.len || vec_last(&answer->hosts).host != name)
		vec_push(&answer->hosts, (struct host_facts){ name, arch, first, last });
	host = &vec_last(&answer->hosts);
	host->first_time = MIN(host->first_time, first);
	host->last_time = MAX(host->last_time, last);
	if (event)
		fact_apply_to_event(find_event(host, event), fact_name, &fact);
	else
		fact_apply_to_host(host, fact_name, &fact);
}

static int compare_positions(const void *left, const void *right)
{
	const struct event_facts *a = left, *b = right;

	return COMPARE(a->position, b->position) ?: COMPARE(a->event.name, b->event.name);
}

struct error *query_facts(const struct query *query, struct query_answer *answer)
{
	AUTO_FREE char *table = schema_table(query->database, TABLE_SAMPLES);
	CLEANUP(output_deinit) struct output sql = output_to_memory();
	AUTO_VEC byte_vec reply = { 0 };
	struct cursor rows;

	output_format(
		&sql,
		"SELECT host, event, name, max(arch), toUInt32(min(time)), toUInt32(max(time)), "
		"sum(value), min(value), max(value) FROM %s "
		"ARRAY JOIN fact_names AS name, fact_values AS value",
		table);
	put_choice(&sql, query, true);
	TRY(database_run(query->database, &reply,
			 "%s GROUP BY host, event, name ORDER BY host, event FORMAT RowBinary",
			 output_text(&sql)));
	for (rows = cursor_make(reply.data, reply.len); rows.left;)
		take_fact(&rows, query->profile, answer);
	vec_for_each(host, &answer->hosts)
		vec_sort(&host->events, compare_positions);
	return rows.failed ? database_bad_reply() : NULL;
}

static struct query_sum take_sum(struct cursor *row, const struct query *query)
{
	struct query_sum sum = { .pid = -1, .tid = -1 };

	sum.samples = cursor_u64(row);
	sum.weight = cursor_u64(row);
	if (!(query->ignores & IGNORE_THREAD_IDS))
		sum.turn = cursor_u64(row);
	sum.stack = cursor_u64(row);
	if (!(query->ignores & IGNORE_HOSTS))
		sum.host = row_string(row, query->profile);
	if (!(query->ignores & IGNORE_CGROUPS))
		sum.cgroup = row_string(row, query->profile);
	if (!(query->ignores & IGNORE_THREAD_IDS)) {
		sum.pid = (s32)cursor_u32(row);
		sum.tid = (s32)cursor_u32(row);
	}
	return sum;
}

static int compare_sums(const void *left, const void *right, void *context)
{
	const struct query_sum *a = left, *b = right;
	const struct profile *profile = context;

	if (a->turn != b->turn || a->stack != b->stack)
		return COMPARE(a->turn, b->turn) ?: COMPARE(a->stack, b->stack);
	if (a->host != b->host || a->tid != b->tid)
		return COMPARE(a->host, b->host) ?: COMPARE(a->tid, b->tid);
	if (a->pid != b->pid)
		return COMPARE(a->pid, b->pid);
	return strcmp(profile_text(profile, a->cgroup), profile_text(profile, b->cgroup));
}

static struct error *query_sums(const struct query *query, struct query_answer *answer)
{
	const bool has_threads = !(query->ignores & IGNORE_THREAD_IDS);
	AUTO_FREE char *table = schema_table(query->database, TABLE_SAMPLES);
	AUTO_FREE char *keys = string_format("stack%s%s%s",
					     query->ignores & IGNORE_HOSTS ? "" : ", host",
					     query->ignores & IGNORE_CGROUPS ? "" : ", cgroup",
					     has_threads ? ", pid, tid" : "");
	CLEANUP(output_deinit) struct output sql = output_to_memory();
	AUTO_VEC byte_vec reply = { 0 };
	struct cursor rows;

	output_format(&sql,
		      "SELECT sum(hit), sum(weight), %s%s FROM %s "
		      "ARRAY JOIN stacks AS stack, hits AS hit, weights AS weight%s",
		      has_threads ? "min(toUInt64(time) * 65536 + turn), " : "", keys, table,
		      has_threads ? ", pids AS pid, tids AS tid, turns AS turn" : "");
	put_choice(&sql, query, false);
	TRY(database_run(query->database, &reply, "%s GROUP BY %s FORMAT RowBinary",
			 output_text(&sql), keys));
	for (rows = cursor_make(reply.data, reply.len); rows.left;)
		vec_push(&answer->sums, take_sum(&rows, query));
	/* The server's order varies from run to run, and no output may. */
	vec_sort_with(&answer->sums, compare_sums, query->profile);
	return rows.failed ? database_bad_reply() : NULL;
}

struct error *query_samples(const struct query *query, struct query_answer *answer)
{
	TRY(query_sums(query, answer));
	return query_stacks(query, answer);
}

struct error *query_extent(struct database *database, u64 *first, u64 *last)
{
	AUTO_FREE char *table = schema_table(database, TABLE_SAMPLES);
	AUTO_VEC byte_vec reply = { 0 };
	struct cursor row;

	TRY(database_run(
		database, &reply,
		"SELECT toUInt32(min(time)), toUInt32(max(time)) FROM %s WHERE is_facts = 1 "
		"AND time >= toDateTime(%llu) FORMAT RowBinary",
		table, database_oldest_kept(database)));
	row = cursor_make(reply.data, reply.len);
	*first = cursor_u32(&row);
	*last = cursor_u32(&row);
	return NULL;
}

struct error *query_has_earlier(struct database *database, u64 time, bool *has_earlier)
{
	AUTO_FREE char *table = schema_table(database, TABLE_SAMPLES);
	AUTO_VEC byte_vec reply = { 0 };

	TRY(database_run(database, &reply,
			 "SELECT 1 FROM %s WHERE is_facts = 1 AND time >= toDateTime(%llu) "
			 "AND time < toDateTime(%llu) LIMIT 1",
			 table, database_oldest_kept(database), time));
	*has_earlier = reply.len;
	return NULL;
}
