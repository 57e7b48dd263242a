/* Turns the samples of a window into rows. A location's or a stack's id is the hash of its row. */
#include <sprof/fleet/batch.h>

#include "fact_rows.h"
#include "locations.h"
#include "rows.h"

#include <sys/utsname.h>

#define LIMIT_LABEL_LENGTH 1024U
#define LIMIT_LABELS 64U
/* The day and the time, with which a row of samples begins. */
#define DATE_SIZE (sizeof(u16) + sizeof(u32))

/* The samples of one thread with one stack. */
struct item {
	/* The first three choose its row. */
	event_id event;
	str_id cgroup, comm;
	s32 pid, tid;
	u16 turn;
	u64 stack;
	u64 samples, weight;
};

struct encoder {
	const struct profile *profile;
	struct batch *batch;
	u16 day;
	u32_vec turns; /* by thread: how many names or cgroups its task had before */
	u64_vec location_ids; /* by location; 0 until it has a row */
	struct u64_map written; /* the ids of the rows so far */
	byte_vec location, stack; /* the rows in hand */
	VEC(struct item) items;
};

static void encoder_deinit(struct encoder *encoder)
{
	vec_deinit(&encoder->turns);
	vec_deinit(&encoder->location_ids);
	u64_map_deinit(&encoder->written);
	vec_deinit(&encoder->location);
	vec_deinit(&encoder->stack);
	vec_deinit(&encoder->items);
}

struct error *label_check(const char *label)
{
	if (label[0] == '=' || !strchr(label, '='))
		return error_new("the label '%s' is not KEY=VALUE", label);
	if (strlen(label) > LIMIT_LABEL_LENGTH)
		return error_new("a label may have at most %u bytes", LIMIT_LABEL_LENGTH);
	return NULL;
}

struct error *origin_check(const struct origin *origin)
{
	if (origin->host && (!origin->host[0] || strlen(origin->host) > LIMIT_LABEL_LENGTH))
		return error_new("a host's name has from 1 to %u bytes", LIMIT_LABEL_LENGTH);
	if (origin->label_count > LIMIT_LABELS)
		return error_new("there may be at most %u labels", LIMIT_LABELS);
	for (size_t i = 0; i < origin->label_count; i++)
		TRY(label_check(origin->labels[i]));
	return NULL;
}

/* Adds the row with this @content to @table, unless it is there, and returns its id. */
static u64 add_row(struct encoder *encoder, byte_vec *table, const byte_vec *content)
{
	const u64 id = hash_bytes(content->data, content->len);
	struct u64_map_slot *written = u64_map_insert(&encoder->written, id);

	if (!written->value) {
		written->value = true;
		bytes_put_u64(table, id);
		bytes_put_uleb(table, sizeof(u16) + sizeof(u64) + content->len);
		bytes_put_u16(table, encoder->day);
		bytes_put_u64(table, id);
		vec_append(table, content->data, content->len);
	}
	return id;
}

static u64 add_location(struct encoder *encoder, location_id location)
{
	u64 *id = &encoder->location_ids.data[location];

	if (!*id) {
		encoder->location.len = 0;
		location_put(&encoder->location, encoder->profile, location);
		*id = add_row(encoder, &encoder->batch->locations, &encoder->location);
	}
	return *id;
}

/* A stack's row has the event, state and thread name too, so most queries group by its id alone. */
static u64 add_stack(struct encoder *encoder, const struct bucket_key *key)
{
	const struct profile *profile = encoder->profile;
	byte_vec *row = &encoder->stack;
	u32 depth;
	const location_id *locations = profile_stack_locations(profile, key->stack, &depth);

	row->len = 0;
	row_put_string(row, profile, profile->events.data[key->event].name);
	bytes_put_u8(row, (u8)key->state);
	row_put_string(row, profile, profile->threads.data[key->thread].comm);
	bytes_put_uleb(row, depth);
	for (u32 i = 0; i < depth; i++)
		bytes_put_u64(row, add_location(encoder, locations[i]));
	return add_row(encoder, &encoder->batch->stacks, row);
}

static void add_item(struct encoder *encoder, u32 bucket, u64 samples, u64 weight)
{
	const struct bucket_key *key = &encoder->profile->buckets.data[bucket].key;
	const struct profile_thread *thread = &encoder->profile->threads.data[key->thread];

	vec_push(&encoder->items,
		 (struct item){ key->event, thread->cgroup, thread->comm, thread->pid, thread->tid,
				(u16)MIN(encoder->turns.data[key->thread], UINT16_MAX),
				add_stack(encoder, key), samples, weight });
}

static int compare_rows(const struct item *a, const struct item *b)
{
	return COMPARE(a->event, b->event)	     ?:
		       COMPARE(a->cgroup, b->cgroup) ?:
						       COMPARE(a->comm, b->comm);
}

static int compare_items(const void *left, const void *right)
{
	const struct item *a = left, *b = right;

	return compare_rows(a, b)	       ?:
		       COMPARE(a->pid, b->pid) ?:
		       COMPARE(a->tid, b->tid) ?:
						 COMPARE(a->stack, b->stack);
}

static void sort_and_merge(struct encoder *encoder)
{
	struct item *items = encoder->items.data;
	size_t kept = 0;

	vec_sort(&encoder->items, compare_items);
	vec_for_each(item, &encoder->items) {
		if (kept && compare_items(&items[kept - 1], item) == 0) {
			items[kept - 1].samples += item->samples;
			items[kept - 1].weight += item->weight;
		} else {
			items[kept++] = *item;
		}
	}
	encoder->items.len = kept;
}

/* Writes one field of @count items as an array. */
#define PUT_COLUMN(row, items, count, field)                                           \
	do {                                                                           \
		bytes_put_uleb(row, count);                                            \
		for (const struct item *at_ = (items); at_ < (items) + (count); at_++) \
			vec_append(row, &at_->field, sizeof(at_->field));              \
	} while (0)

static void put_sample_row(struct encoder *encoder, const struct item *items, size_t count)
{
	const struct profile *profile = encoder->profile;
	struct batch *batch = encoder->batch;
	byte_vec *row = &batch->rows;

	vec_append(row, batch->prefix.data, batch->prefix.len);
	bytes_put_u8(row, false);
	row_put_string(row, profile, profile->events.data[items->event].name);
	row_put_string(row, profile, items->cgroup);
	row_put_string(row, profile, items->comm);
	PUT_COLUMN(row, items, count, stack);
	PUT_COLUMN(row, items, count, pid);
	PUT_COLUMN(row, items, count, tid);
	PUT_COLUMN(row, items, count, turn);
	PUT_COLUMN(row, items, count, samples);
	PUT_COLUMN(row, items, count, weight);
	fact_list_put(&(struct fact_list){ 0 }, row);
}

/* The facts are those of the window if @event is empty. @name tells such rows apart. */
static void put_fact_row(struct batch *batch, const char *event, const char *name,
			 const struct fact_list *facts)
{
	const size_t sample_arrays = 6;
	byte_vec *row = &batch->rows;

	vec_append(row, batch->prefix.data, batch->prefix.len);
	bytes_put_u8(row, true);
	row_put_text(row, event);
	row_put_text(row, "");
	row_put_text(row, name);
	vec_resize(row, row->len + sample_arrays, 0);
	fact_list_put(facts, row);
}

static void put_event_facts(struct encoder *encoder, const struct batch_plan *plan, event_id id)
{
	struct event_facts facts = { encoder->profile->events.data[id], id };
	CLEANUP(fact_list_deinit) struct fact_list list = { 0 };

	facts.event.samples = facts.event.weight = 0;
	facts.event.lost *= plan->has_losses;
	vec_for_each(item, &encoder->items) {
		facts.event.samples += item->event == id ? item->samples : 0;
		facts.event.weight += item->event == id ? item->weight : 0;
	}
	encoder->batch->samples += facts.event.samples;
	fact_list_add_event(&list, &facts);
	put_fact_row(encoder->batch, profile_text(encoder->profile, facts.event.name), "event",
		     &list);
}

/* The digest comes last, so a database that has it has the whole window. */
static void put_rows(struct encoder *encoder, const struct batch_plan *plan)
{
	CLEANUP(fact_list_deinit) struct fact_list facts = { 0 };
	const struct item *items = encoder->items.data;
	struct batch *batch = encoder->batch;

	for (size_t first = 0, end = 0; first < encoder->items.len; first = end) {
		while (end < encoder->items.len && compare_rows(&items[first], &items[end]) == 0)
			end++;
		put_sample_row(encoder, items + first, end - first);
	}
	for (event_id id = 0; id < encoder->profile->events.len; id++)
		put_event_facts(encoder, plan, id);
	/* It is a sum, as the order of the items depends on how the profile was loaded. */
	batch->digest = hash_bytes(batch->prefix.data + DATE_SIZE, batch->prefix.len - DATE_SIZE);
	vec_for_each(item, &encoder->items)
		batch->digest +=
			hash_combine(hash_combine(item->stack, item->samples), item->weight);
	fact_list_add_window(&facts, plan);
	fact_list_add(&facts, FACT_DIGEST, batch->digest);
	put_fact_row(batch, "", "window", &facts);
}

static void put_prefix(struct encoder *encoder, const struct batch_plan *plan)
{
	const struct profile_source *source = &plan->profile->sources.data[plan->source];
	const char *host = plan->origin->host ?: profile_text(plan->profile, source->host);
	struct batch *batch = encoder->batch;
	byte_vec *row = &batch->prefix;
	struct utsname here = { 0 };

	if (!host[0] && uname(&here) == 0)
		host = here.nodename;
	batch->upload = hash_combine(hash_bytes(host, strlen(host)), plan->serial);
	bytes_put_u16(row, encoder->day);
	bytes_put_u32(row, (u32)plan->time);
	row_put_text(row, host);
	row_put_string(row, plan->profile, source->arch);
	bytes_put_u64(row, batch->upload);
	bytes_put_uleb(row, plan->origin->label_count);
	for (size_t i = 0; i < plan->origin->label_count; i++)
		row_put_text(row, plan->origin->labels[i]);
}

/* A report shows a thread under its last name, so the order of its names must be kept. */
static void count_turns(struct encoder *encoder)
{
	CLEANUP(u64_map_deinit) struct u64_map counts = { 0 };

	vec_for_each(thread, &encoder->profile->threads) {
		const u64 task = (u64)thread->source << 32 | (u32)thread->tid;

		vec_push(&encoder->turns, (u32)u64_map_insert(&counts, task)->value++);
	}
}

void batch_build(struct batch *batch, const struct batch_plan *plan)
{
	const struct profile *profile = plan->profile;
	CLEANUP(encoder_deinit)
	struct encoder encoder = { profile, batch, (u16)(plan->time / SECONDS_A_DAY) };

	batch->time = plan->time;
	vec_resize(&encoder.location_ids, profile->locations.len, 0);
	count_turns(&encoder);
	put_prefix(&encoder, plan);
	if (plan->entries)
		vec_for_each(entry, plan->entries)
			add_item(&encoder, entry->bucket, entry->samples, entry->weight);
	else
		for (u32 i = 0; i < profile->buckets.len; i++)
			add_item(&encoder, i, profile->buckets.data[i].samples,
				 profile->buckets.data[i].weight);
	sort_and_merge(&encoder);
	put_rows(&encoder, plan);
}

char *batch_host(const struct batch *batch)
{
	struct cursor prefix = cursor_make(batch->prefix.data, batch->prefix.len);

	cursor_bytes(&prefix, DATE_SIZE);
	return row_text(&prefix);
}

void batch_add_dropped(struct batch *batch, u64 samples)
{
	CLEANUP(fact_list_deinit) struct fact_list facts = { 0 };

	fact_list_add(&facts, FACT_DROPPED, samples);
	put_fact_row(batch, "", "dropped", &facts);
}

void batch_deinit(struct batch *batch)
{
	vec_deinit(&batch->locations);
	vec_deinit(&batch->stacks);
	vec_deinit(&batch->rows);
	vec_deinit(&batch->prefix);
	*batch = (struct batch){ 0 };
}
