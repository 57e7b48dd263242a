#include "keeper.h"

#include <sprof/base/work_queue.h>
#include <sprof/symbol/symbol.h>
#include <sprof/task/frames.h>

#include <sys/mman.h>

#define ROUND_NS (50 * NSEC_PER_MSEC)
/* A mapping is attached again at most this often, when new code in it is hit. */
#define REATTACH_NS NSEC_PER_SEC

/* The code of one object that samples have touched. */
struct hits {
	struct object *object; /* a reference, which also serves its requests; or NULL */
	struct u64_map samples_by_offset; /* those that it was the leaf of; 0 for a caller */
	u64 attached_at;
};

/* Work for the thread. */
struct batch {
	VEC(struct noted_mapping {
		struct object *object; /* a reference */
		struct mmap_record map; /* it owns the path */
	}) mappings;
	VEC(struct request {
		struct object *object;
		u64 offset;
	}) requests;
};

struct keeper {
	struct object_table *objects;
	struct task_table *tasks;
	struct object *kernel; /* the image, which the table of tasks never lets go */
	VEC(struct hits) hits; /* by object id */
	VEC(struct place {
		struct object *object;
		const struct mapping *mapping; /* NULL for kernel code outside every mapping */
		u64 offset;
	}) places; /* of the sample at hand */
	u64 samples;
	u64 unmapped_samples;

	struct work_queue thread; /* its tick is a round */
	u64 rounds;
	pthread_mutex_t batch_lock; /* never held for long */
	struct batch batch;
	pthread_mutex_t symbolizer_lock; /* taken first */
	struct symbolizer *symbolizer;
};

static void batch_deinit(struct batch *batch)
{
	vec_for_each(mapping, &batch->mappings) {
		object_unref(mapping->object);
		free((void *)mapping->map.path);
	}
	vec_deinit(&batch->mappings);
	vec_deinit(&batch->requests);
}

/* The caller holds the symbolizer's lock. */
static void hand_over_batch(struct keeper *keeper)
{
	CLEANUP(batch_deinit) struct batch batch = { 0 };

	pthread_mutex_lock(&keeper->batch_lock);
	batch = keeper->batch;
	keeper->batch = (struct batch){ 0 };
	pthread_mutex_unlock(&keeper->batch_lock);
	vec_for_each(mapping, &batch.mappings)
		symbolizer_note_mapping(keeper->symbolizer, mapping->object, &mapping->map);
	vec_for_each(request, &batch.requests)
		symbolizer_request(keeper->symbolizer, request->object, request->offset);
}

static void run_round(void *context)
{
	struct keeper *keeper = context;
	SCOPED_LOCK(&keeper->symbolizer_lock);

	hand_over_batch(keeper);
	symbolizer_collect(keeper->symbolizer, false);
	if (++keeper->rounds % (NSEC_PER_SEC / ROUND_NS) == 0)
		object_table_release_idle(keeper->objects);
}

struct error *keeper_create(struct object_table *objects, struct task_table *tasks,
			    struct keeper **created)
{
	const struct symbol_options options = { .lines = true, .is_collecting = true };
	AUTO(keeper_destroy) struct keeper *keeper = NEW(struct keeper);

	*keeper = (struct keeper){
		.objects = objects,
		.tasks = tasks,
		.thread = { "sprof-symbols", .tick = { run_round, keeper }, .tick_ns = ROUND_NS },
		.batch_lock = PTHREAD_MUTEX_INITIALIZER,
		.symbolizer_lock = PTHREAD_MUTEX_INITIALIZER,
	};
	TRY(symbolizer_create(&options, NULL, &keeper->symbolizer));
	symbolizer_set_monotonic(keeper->symbolizer);
	TRY(work_queue_start(&keeper->thread));
	*created = TAKE(keeper);
	return NULL;
}

/* The references to the objects go to a result, or else end with their table. */
static void forget_hits(struct keeper *keeper)
{
	vec_for_each(hits, &keeper->hits)
		u64_map_deinit(&hits->samples_by_offset);
	vec_deinit(&keeper->hits);
	keeper->samples = keeper->unmapped_samples = 0;
}

void keeper_destroy(struct keeper *keeper)
{
	if (!keeper)
		return;
	work_queue_deinit(&keeper->thread);
	symbolizer_destroy(keeper->symbolizer);
	batch_deinit(&keeper->batch);
	forget_hits(keeper);
	vec_deinit(&keeper->places);
	free(keeper);
}

static void set_build_id(struct mmap_record *map, struct build_id id)
{
	if (!id.size)
		return;
	memcpy(map->build_id, id.bytes, sizeof(map->build_id));
	map->build_id_size = id.size;
	map->major = map->minor = 0;
	map->inode = map->generation = 0;
}

void keeper_identify(struct mmap_record *map, u64 time)
{
	const struct process_mapping mapping = { map->pid, map->tid, map->start,
						 map->start + map->length };
	struct object_key key = mapping_object_key(map);

	if (key.kind == OBJECT_KERNEL) {
		key.build_id = build_id_of_kernel(NULL);
	} else if (key.kind == OBJECT_MODULE && map->path[0] == '[') {
		key.build_id = build_id_of_kernel(map->path);
	} else if (key.kind == OBJECT_VDSO ||
		   (key.kind == OBJECT_FILE && (map->protection & PROT_EXEC))) {
		object_key_identify(&key, &mapping, time);
		map->generation = key.generation;
	}
	set_build_id(map, key.build_id);
}

void keeper_note_mapping(struct keeper *keeper, const struct mapping *mapping,
			 const struct mmap_record *map)
{
	struct noted_mapping noted = { object_ref(mapping->object), *map };

	if (mapping->object->key.kind == OBJECT_KERNEL && !keeper->kernel)
		keeper->kernel = mapping->object;
	noted.map.path = string_copy(map->path);
	SCOPED_LOCK(&keeper->batch_lock);
	vec_push(&keeper->batch.mappings, noted);
}

/* Adds the place of @frame, in @mapping or in none. Returns false if it is in no object. */
static bool add_place(struct keeper *keeper, const struct mapping *mapping,
		      struct chain_frame frame)
{
	const u64 address = frame_code_address(frame);
	struct place place = { frame.mode == MODE_KERNEL ? keeper->kernel : NULL, NULL, address };

	if (mapping)
		place = (struct place){ mapping->object, mapping,
					mapping_offset(mapping, address) };
	if (!place.object)
		return false;
	if (unlikely(place.object->id >= keeper->hits.len))
		vec_resize(&keeper->hits, place.object->id + 1, 0);
	u64_map_prefetch(&keeper->hits.data[place.object->id].samples_by_offset, place.offset);
	vec_push(&keeper->places, place);
	return true;
}

static void request(struct keeper *keeper, const struct record_origin *origin,
		    const struct place *place, struct hits *hits)
{
	/* The process that mapped the file may be gone, as with a daemon that forked. */
	if (place->mapping &&
	    (!hits->attached_at || origin->time - hits->attached_at > REATTACH_NS)) {
		object_attach(place->object, origin->pid, origin->tid, place->mapping->start,
			      place->mapping->end);
		hits->attached_at = origin->time;
	}
	SCOPED_LOCK(&keeper->batch_lock);
	vec_push(&keeper->batch.requests, (struct request){ place->object, place->offset });
}

/* Returns the count of the samples whose leaf is at @place. */
static u64 *note_place(struct keeper *keeper, const struct record_origin *origin,
		       const struct place *place)
{
	struct hits *hits = &keeper->hits.data[place->object->id];
	struct u64_map_slot *slot = u64_map_find(&hits->samples_by_offset, place->offset);

	if (likely(slot))
		return &slot->value;
	if (!hits->object)
		hits->object = object_ref(place->object);
	request(keeper, origin, place, hits);
	return &u64_map_insert(&hits->samples_by_offset, place->offset)->value;
}

/* All places are listed before any is looked up, so that their cache misses overlap. */
void keeper_note_sample(struct keeper *keeper, const struct sample *sample)
{
	const struct task *task =
		task_table_find(keeper->tasks, sample->origin.pid, sample->origin.tid);
	const struct address_space *space = NULL;
	const struct mapping *mapping = NULL;
	bool has_leaf = false;

	keeper->places.len = 0;
	chain_for_each(at, sample_frames(sample)) {
		const bool is_leaf = !space && sample->ip;

		if (!at.frame.is_return)
			space = frame_space(keeper->tasks, task, at.frame.mode);
		mapping = frame_mapping(space, at.frame, mapping);
		has_leaf |= add_place(keeper, mapping, at.frame) && is_leaf;
	}
	for (size_t i = 0; i < keeper->places.len; i++)
		*note_place(keeper, &sample->origin, &keeper->places.data[i]) += has_leaf && !i;
	keeper->unmapped_samples += !has_leaf && sample->ip;
	keeper->samples++;
}

static struct kept_object describe(struct keeper *keeper, const struct hits *hits)
{
	struct object *object = hits->object;
	struct kept_object kept = {
		.object = object,
		.path = object->key.kind == OBJECT_KERNEL ? object_name(object) : object->key.path,
		.build_id = object_build_id(object),
	};

	kept.why_unnamed = symbolizer_check_collected(
		keeper->symbolizer, object, &hits->samples_by_offset, &kept.unnamed_samples);
	return kept;
}

static int compare_kept(const void *left, const void *right)
{
	const struct kept_object *a = left, *b = right;

	if (a->unnamed_samples != b->unnamed_samples)
		return COMPARE(b->unnamed_samples, a->unnamed_samples);
	return COMPARE(a->object->serial, b->object->serial);
}

void keeper_finish(struct keeper *keeper, struct keeper_result *result)
{
	SCOPED_LOCK(&keeper->symbolizer_lock);

	hand_over_batch(keeper);
	symbolizer_collect(keeper->symbolizer, true);
	vec_for_each(hits, &keeper->hits)
		if (hits->object)
			vec_push(&result->objects, describe(keeper, hits));
	symbolizer_take_collected(keeper->symbolizer, &result->symbols);
	vec_sort(&result->objects, compare_kept);
	result->samples = keeper->samples;
	result->unmapped_samples = keeper->unmapped_samples;
	forget_hits(keeper);
}

void keeper_result_deinit(struct keeper_result *result)
{
	vec_for_each(object, &result->objects) {
		object_unref(object->object);
		error_destroy(object->why_unnamed);
	}
	vec_deinit(&result->objects);
	vec_deinit(&result->symbols);
}
