#include "feed.h"

#include "tables.h"
#include <sprof/base/clock.h>
#include <sprof/base/file.h>
#include <sprof/base/hash.h>
#include <sprof/base/thread.h>
#include <sprof/object/elf.h>
#include <sprof/unwind/table.h>

#include <dlfcn.h>
#include <sys/auxv.h>

/* An object is looked at again this often: its table may be evicted, or its file touched. */
#define RETRY_NS NSEC_PER_SEC
#define TICK_NS NSEC_PER_SEC

typedef VEC(struct object *) object_queue;

struct bpf_feed {
	u64_vec next_request; /* by object id; the pipeline's thread alone uses it */

	pthread_mutex_t lock; /* guards the next two */
	object_queue queues[FEED_NEEDED + 1];
	bool is_stopping;
	pthread_cond_t has_work;
	pthread_t thread;
	u64 next_tick; /* the thread's own */

	pthread_mutex_t tables_lock; /* guards the rest */
	struct bpf_tables *tables;
	struct u64_map hopeless; /* keys of files that can have no table */
};

static bool name_table(struct bpf_feed *feed, struct object *object, struct table_name *name)
{
	AUTO_CLOSE int fd = -1;
	AUTO(elf_file_close) struct elf_file *file = NULL;
	AUTO(error_destroy) struct error *error = object_open(object, &fd);
	struct build_id id;

	name->file_key = VDSO_FILE_KEY;
	if (error || (object->key.kind == OBJECT_FILE &&
		      !bpf_tables_file_key(feed->tables, fd, &name->file_key)))
		return false;
	error = elf_file_from_fd(take_fd(&fd), object->key.path, &file);
	if (error || elf_file_word_size(file) != sizeof(u64))
		return false;
	id = elf_file_build_id(file);
	name->content = hash_bytes(id.bytes, id.size);
	return true;
}

static void load_table(struct bpf_feed *feed, struct object *object, enum feed_urgency urgency)
{
	CLEANUP(unwind_table_deinit) struct unwind_table table = { 0 };
	AUTO(error_destroy) struct error *error = NULL;
	struct table_name name;

	pthread_mutex_lock(&feed->tables_lock);
	if (name_table(feed, object, &name) && !bpf_tables_contain(feed->tables, name) &&
	    !u64_map_find(&feed->hopeless, name.file_key)) {
		error = unwind_table_build(object, BPF_TABLE_WORD_LIMIT, &table);
		if (error)
			u64_map_insert(&feed->hopeless, name.file_key);
		else
			bpf_tables_add(feed->tables, name, &table.layout, &table.words,
				       urgency == FEED_NEEDED);
	}
	pthread_mutex_unlock(&feed->tables_lock);
}

static void tick(struct bpf_feed *feed)
{
	u64 now = clock_now_ns();

	if (now >= feed->next_tick) {
		bpf_tables_tick(feed->tables);
		feed->next_tick = now + TICK_NS;
	}
}

/* Takes the oldest of the most urgent requests. The lock is held. */
static struct object *take_request(struct bpf_feed *feed, enum feed_urgency *urgency)
{
	object_queue *queue;
	struct object *object;

	*urgency = feed->queues[FEED_NEEDED].len ? FEED_NEEDED : FEED_LIKELY;
	queue = &feed->queues[*urgency];
	if (!queue->len)
		return NULL;
	object = queue->data[0];
	memmove(queue->data, queue->data + 1, --queue->len * vec_item_size(queue));
	return object;
}

static void *serve(void *argument)
{
	struct bpf_feed *feed = argument;

	thread_raise_priority();
	pthread_mutex_lock(&feed->lock);
	while (!feed->is_stopping) {
		enum feed_urgency urgency;
		struct object *object = take_request(feed, &urgency);

		tick(feed);
		if (object) {
			pthread_mutex_unlock(&feed->lock);
			load_table(feed, object, urgency);
			pthread_mutex_lock(&feed->lock);
		} else {
			thread_wait_until(&feed->has_work, &feed->lock, feed->next_tick);
		}
	}
	pthread_mutex_unlock(&feed->lock);
	return NULL;
}

struct error *bpf_feed_create(struct bpf_walker *walker, struct bpf_feed **created)
{
	AUTO_FREE struct bpf_feed *feed = NEW(struct bpf_feed);
	struct error *error;

	*feed = (struct bpf_feed){ .lock = PTHREAD_MUTEX_INITIALIZER,
				   .has_work = PTHREAD_COND_INITIALIZER,
				   .tables_lock = PTHREAD_MUTEX_INITIALIZER };
	TRY(bpf_tables_create(walker, &feed->tables));
	error = thread_start(&feed->thread, "sprof-tables", serve, feed);
	if (error) {
		bpf_tables_destroy(feed->tables);
		return error;
	}
	*created = TAKE(feed);
	return NULL;
}

void bpf_feed_destroy(struct bpf_feed *feed)
{
	pthread_mutex_lock(&feed->lock);
	feed->is_stopping = true;
	pthread_cond_signal(&feed->has_work);
	pthread_mutex_unlock(&feed->lock);
	pthread_join(feed->thread, NULL);
	bpf_tables_destroy(feed->tables);
	u64_map_deinit(&feed->hopeless);
	vec_deinit(&feed->queues[FEED_LIKELY]);
	vec_deinit(&feed->queues[FEED_NEEDED]);
	vec_deinit(&feed->next_request);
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
	u64 *next_request;

	if (object->key.kind != OBJECT_FILE && object->key.kind != OBJECT_VDSO)
		return;
	if (object->id >= feed->next_request.len)
		vec_resize(&feed->next_request, object->id + 1ULL, 0);
	next_request = &feed->next_request.data[object->id];
	if (urgency == FEED_LIKELY ? *next_request != 0 : now < *next_request)
		return;
	*next_request = urgency == FEED_LIKELY ? 1 : now + RETRY_NS;
	pthread_mutex_lock(&feed->lock);
	vec_push(&feed->queues[urgency], object);
	pthread_cond_signal(&feed->has_work);
	pthread_mutex_unlock(&feed->lock);
}
