#include "feed.h"

#include "tables.h"
#include <sprof/base/file.h>
#include <sprof/base/hash.h>
#include <sprof/base/work_queue.h>
#include <sprof/object/elf.h>
#include <sprof/unwind/table.h>

#include <dlfcn.h>
#include <sys/auxv.h>

/* An object is looked at again this often: its table may be evicted, or its file touched. */
#define RETRY_NS NSEC_PER_SEC
#define TICK_NS NSEC_PER_SEC
/*
 * Deriving rules from instructions is slow, so little of it is done until a sample needs the file.
 * Beyond the second limit, stacks are copied, and only the code that they touch is analysed.
 */
#define LIKELY_CODE_LIMIT (64 * KIB)
#define NEEDED_CODE_LIMIT (8 * MIB)

typedef VEC(struct object *) request_vec;

struct bpf_feed {
	struct bpf_walker *walker;
	VEC(struct request_limit {
		u64 serial; /* of the object that last had the id */
		u64 next_request;
	}) limits; /* by object id; the pipeline's thread alone uses them */

	struct work_queue queue;
	struct job loading; /* serves one request, and adds itself again */
	pthread_mutex_t requests_lock;
	request_vec requests[FEED_NEEDED + 1]; /* by urgency, oldest first */

	pthread_mutex_t tables_lock; /* guards the rest */
	struct bpf_tables *tables;
	struct u64_map hopeless; /* keys of files that can have no table */
};

static bool name_table(struct bpf_feed *feed, struct object *object, struct table_name *name)
{
	AUTO(elf_file_close) struct elf_file *file = NULL;
	AUTO(error_destroy) struct error *error = elf_file_open(object, &file);
	struct build_id id;

	name->file_key = VDSO_FILE_KEY;
	if (error || elf_file_word_size(file) != sizeof(u64) ||
	    (object->key.kind == OBJECT_FILE &&
	     !bpf_tables_file_key(feed->tables, elf_file_descriptor(file), &name->file_key)))
		return false;
	/* This comes before the table, so no walk passes through a runtime without knowing it. */
	bpf_walker_describe_file(feed->walker, name->file_key, file);
	id = elf_file_build_id(file);
	name->content = hash_bytes(id.bytes, id.size);
	return true;
}

/* A table built with the smaller limit has a different table_name, so the full one replaces it. */
static void load_table(struct bpf_feed *feed, struct object *object, enum feed_urgency urgency)
{
	CLEANUP(unwind_table_deinit) struct unwind_table table = { 0 };
	AUTO(error_destroy) struct error *error = NULL;
	bool is_needed = urgency == FEED_NEEDED;
	struct table_name name, partial;

	SCOPED_LOCK(&feed->tables_lock);
	if (!name_table(feed, object, &name))
		return;
	partial = (struct table_name){ name.file_key, ~name.content };
	if (bpf_tables_contain(feed->tables, name) ||
	    (!is_needed && bpf_tables_contain(feed->tables, partial)) ||
	    u64_map_find(&feed->hopeless, name.file_key))
		return;
	error = unwind_table_build(object, BPF_TABLE_WORD_LIMIT,
				   is_needed ? NEEDED_CODE_LIMIT : LIKELY_CODE_LIMIT, &table);
	if (error)
		u64_map_insert(&feed->hopeless, name.file_key);
	else
		bpf_tables_add(feed->tables, table.is_partial && !is_needed ? partial : name,
			       &table.layout, &table.words, is_needed);
}

static void tick(void *context)
{
	struct bpf_feed *feed = context;

	SCOPED_LOCK(&feed->tables_lock);
	bpf_tables_tick(feed->tables);
}

/* Takes the oldest of the most urgent requests, or returns NULL. */
static struct object *take_request(struct bpf_feed *feed, enum feed_urgency *urgency)
{
	request_vec *requests;
	struct object *object;

	SCOPED_LOCK(&feed->requests_lock);
	*urgency = feed->requests[FEED_NEEDED].len ? FEED_NEEDED : FEED_LIKELY;
	requests = &feed->requests[*urgency];
	if (!requests->len)
		return NULL;
	object = requests->data[0];
	memmove(requests->data, requests->data + 1, --requests->len * vec_item_size(requests));
	return object;
}

static void load_next(void *context)
{
	struct bpf_feed *feed = context;
	enum feed_urgency urgency;
	struct object *object = take_request(feed, &urgency);

	if (!object)
		return;
	load_table(feed, object, urgency);
	object_unref(object);
	work_queue_add(&feed->queue, &feed->loading);
}

struct error *bpf_feed_create(struct bpf_walker *walker, struct bpf_feed **created)
{
	AUTO_FREE struct bpf_feed *feed = NEW(struct bpf_feed);
	struct error *error;

	*feed = (struct bpf_feed){
		.walker = walker,
		.queue = { "sprof-tables", .has_high_priority = true, .tick = { tick, feed },
			   .tick_ns = TICK_NS },
		.loading = { load_next, feed },
		.requests_lock = PTHREAD_MUTEX_INITIALIZER,
		.tables_lock = PTHREAD_MUTEX_INITIALIZER,
	};
	TRY(bpf_tables_create(walker, &feed->tables));
	error = work_queue_start(&feed->queue);
	if (error)
		bpf_tables_destroy(feed->tables);
	else
		*created = TAKE(feed);
	return error;
}

void bpf_feed_destroy(struct bpf_feed *feed)
{
	work_queue_deinit(&feed->queue);
	bpf_tables_destroy(feed->tables);
	u64_map_deinit(&feed->hopeless);
	vec_deinit(&feed->requests[FEED_LIKELY]);
	vec_deinit(&feed->requests[FEED_NEEDED]);
	vec_deinit(&feed->limits);
	free(feed);
}

static void preload(struct bpf_feed *feed, struct object_table *objects, enum object_kind kind,
		    const char *path)
{
	if (path)
		load_table(feed, object_table_intern(objects, &(struct object_key){ kind, path }),
			   FEED_LIKELY);
}

static const char *library_at(const void *address)
{
	Dl_info library;

	return dladdr(address, &library) ? library.dli_fname : NULL;
}

void bpf_feed_preload(struct bpf_feed *feed, const char *program)
{
	AUTO(object_table_destroy)
	struct object_table *objects = object_table_create(&(struct object_table_options){ 0 });
	AUTO_FREE char *path = program ? file_find_program(program) : NULL;

	preload(feed, objects, OBJECT_FILE, path);
	preload(feed, objects, OBJECT_FILE, library_at((const void *)getauxval));
	preload(feed, objects, OBJECT_FILE, library_at((const void *)getauxval(AT_BASE)));
	preload(feed, objects, OBJECT_VDSO, VDSO_PATH);
}

void bpf_feed_request(struct bpf_feed *feed, struct object *object, enum feed_urgency urgency,
		      u64 now)
{
	struct request_limit *limit;

	if (!object_has_file(object))
		return;
	if (object->id >= feed->limits.len)
		vec_resize(&feed->limits, object->id + 1ULL, 0);
	limit = &feed->limits.data[object->id];
	if (limit->serial == object->serial &&
	    (urgency == FEED_LIKELY || now < limit->next_request))
		return;
	*limit = (struct request_limit){ object->serial,
					 urgency == FEED_LIKELY ? 0 : now + RETRY_NS };
	SCOPED_LOCK(&feed->requests_lock);
	vec_push(&feed->requests[urgency], object_ref(object));
	work_queue_add(&feed->queue, &feed->loading);
}
