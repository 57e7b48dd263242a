#include "symbol_collector.h"

#include <sprof/base/clock.h>
#include <sprof/base/work_queue.h>
#include <sprof/event/sample_extras.h>
#include <sprof/object/jitdump.h>
#include <sprof/runtime/location.h>
#include <sprof/symbol/symbol.h>
#include <sprof/task/frames.h>

/* Rounds come this often while there are requests or JIT code, and else only to retry files. */
#define ROUND_NS (50 * NSEC_PER_MSEC)
#define IDLE_ROUND_NS NSEC_PER_SEC
/* A mapping is attached again at most this often, when new code in it is hit. */
#define REATTACH_NS NSEC_PER_SEC

/* The code of one object that samples have touched. */
struct hits {
	struct object *object; /* a reference, which also serves its requests; or NULL */
	struct u64_map samples_by_offset; /* those that it was the leaf of; 0 for a caller */
	u64 attached_at;
};

typedef VEC(struct hits) hits_vec; /* by object id */

/* Work for the thread. */
struct batch {
	VEC(struct noted_mapping {
		struct object *object; /* a reference */
		struct mmap_record map; /* it owns the path */
		struct object *parent; /* a reference, if this stands for a fork; else NULL */
		u64 forked_at;
	}) mappings;
	VEC(struct request {
		struct object *object;
		u64 offset;
		bool is_withdrawn;
	}) requests;
	VEC(struct object *) released; /* references that must outlast those withdrawn */
};

struct symbol_collector {
	struct task_table *tasks;
	struct object *kernel; /* the image, which the table of tasks never lets go */
	hits_vec hits;
	VEC(struct generation {
		hits_vec hits;
		u64 unmapped_samples;
	}) earlier; /* oldest first */
	VEC(struct place {
		struct object *object;
		const struct mapping *mapping; /* NULL for kernel code outside every mapping */
		u64 offset;
	}) places; /* of the sample at hand */
	u64 unmapped_samples;

	struct work_queue thread; /* its tick is a round */
	struct job round;
	bool has_urgent_mapping; /* of JIT code, whose files may soon be gone */
	u64 asked_at; /* for a round */
	bool is_watching; /* atomic: as symbolizer_is_watching() last said */
	pthread_mutex_t batch_lock; /* never held for long */
	struct batch batch;
	pthread_mutex_t symbolizer_lock; /* taken first */
	struct symbolizer *symbolizer;
};

static void batch_deinit(struct batch *batch)
{
	vec_for_each(mapping, &batch->mappings) {
		object_unref(mapping->object);
		if (mapping->parent)
			object_unref(mapping->parent);
		free((void *)mapping->map.path);
	}
	vec_deinit(&batch->mappings);
	vec_deinit(&batch->requests);
	vec_for_each(object, &batch->released)
		object_unref(*object);
	vec_deinit(&batch->released);
}

/* The caller holds the symbolizer's lock. */
static void hand_over_batch(struct symbol_collector *collector)
{
	CLEANUP(batch_deinit) struct batch batch = { 0 };

	pthread_mutex_lock(&collector->batch_lock);
	batch = collector->batch;
	collector->batch = (struct batch){ 0 };
	pthread_mutex_unlock(&collector->batch_lock);
	vec_for_each(mapping, &batch.mappings)
		if (mapping->parent)
			symbolizer_note_fork(collector->symbolizer, mapping->object,
					     mapping->parent, mapping->forked_at);
		else
			symbolizer_note_mapping(collector->symbolizer, mapping->object,
						&mapping->map);
	vec_for_each(request, &batch.requests)
		if (unlikely(request->is_withdrawn))
			symbolizer_withdraw(collector->symbolizer, request->object,
					    request->offset);
		else
			symbolizer_request(collector->symbolizer, request->object, request->offset);
	if (batch.released.len)
		symbolizer_prune(collector->symbolizer);
}

static void run_round(void *context)
{
	struct symbol_collector *collector = context;
	SCOPED_LOCK(&collector->symbolizer_lock);
	bool is_watching;

	hand_over_batch(collector);
	symbolizer_collect(collector->symbolizer, false);
	is_watching = symbolizer_is_watching(collector->symbolizer);
	collector->thread.tick_ns = is_watching ? ROUND_NS : IDLE_ROUND_NS;
	__atomic_store_n(&collector->is_watching, is_watching, __ATOMIC_RELAXED);
}

static bool has_work(struct symbol_collector *collector)
{
	SCOPED_LOCK(&collector->batch_lock);

	return collector->batch.requests.len || collector->has_urgent_mapping ||
	       __atomic_load_n(&collector->is_watching, __ATOMIC_RELAXED);
}

void symbol_collector_tick(struct symbol_collector *collector)
{
	const u64 now = clock_now_ns();

	if ((now - collector->asked_at < ROUND_NS && !collector->has_urgent_mapping) ||
	    !has_work(collector))
		return;
	collector->asked_at = now;
	collector->has_urgent_mapping = false;
	work_queue_add(&collector->thread, &collector->round);
}

struct error *symbol_collector_create(struct task_table *tasks, struct symbol_collector **created)
{
	const struct symbol_options options = { .lines = true, .is_collecting = true };
	AUTO(symbol_collector_destroy)
	struct symbol_collector *collector = NEW(struct symbol_collector);

	*collector = (struct symbol_collector){
		.tasks = tasks,
		.thread = { "sprof-symbols", .tick = { run_round, collector },
			    .tick_ns = ROUND_NS },
		.round = { run_round, collector },
		.batch_lock = PTHREAD_MUTEX_INITIALIZER,
		.symbolizer_lock = PTHREAD_MUTEX_INITIALIZER,
	};
	TRY(symbolizer_create(&options, NULL, &collector->symbolizer));
	symbolizer_set_monotonic(collector->symbolizer);
	TRY(work_queue_start(&collector->thread));
	*created = TAKE(collector);
	return NULL;
}

static void hits_deinit(hits_vec *all)
{
	vec_for_each(hits, all)
		u64_map_deinit(&hits->samples_by_offset);
	vec_deinit(all);
}

/* The references to the objects go to a result, or else end with their table. */
static void forget_hits(struct symbol_collector *collector)
{
	hits_deinit(&collector->hits);
	vec_for_each(generation, &collector->earlier)
		hits_deinit(&generation->hits);
	vec_deinit(&collector->earlier);
	collector->unmapped_samples = 0;
}

void symbol_collector_destroy(struct symbol_collector *collector)
{
	if (!collector)
		return;
	work_queue_deinit(&collector->thread);
	symbolizer_destroy(collector->symbolizer);
	batch_deinit(&collector->batch);
	forget_hits(collector);
	vec_deinit(&collector->places);
	free(collector);
}

void symbol_collector_note_mapping(struct symbol_collector *collector,
				   const struct mapping *mapping, const struct mmap_record *map)
{
	struct noted_mapping noted = { object_ref(mapping->object), *map };

	if (mapping->object->key.kind == OBJECT_KERNEL && !collector->kernel)
		collector->kernel = mapping->object;
	collector->has_urgent_mapping |= object_is_jit(mapping->object) ||
					 jitdump_is_name(object_name(mapping->object));
	noted.map.path = string_copy(map->path);
	SCOPED_LOCK(&collector->batch_lock);
	vec_push(&collector->batch.mappings, noted);
}

void symbol_collector_note_fork(struct symbol_collector *collector, const struct task_record *fork)
{
	struct object *child, *parent;

	if (!task_table_inherited_jit(collector->tasks, fork, &child, &parent))
		return;
	collector->has_urgent_mapping = true;
	SCOPED_LOCK(&collector->batch_lock);
	vec_push(&collector->batch.mappings,
		 (struct noted_mapping){ object_ref(child), .parent = object_ref(parent),
					 .forked_at = fork->time });
}

/* Adds the place of @frame, in @mapping or in none. Returns false if it is in no object. */
static bool add_place(struct symbol_collector *collector, const struct mapping *mapping,
		      struct chain_frame frame)
{
	const u64 address = frame_code_address(frame);
	struct place place = { frame.mode == MODE_KERNEL ? collector->kernel : NULL, NULL,
			       address };

	if (mapping)
		place = (struct place){ mapping->object, mapping,
					mapping_offset(mapping, address) };
	if (!place.object)
		return false;
	if (unlikely(place.object->id >= collector->hits.len))
		vec_resize(&collector->hits, place.object->id + 1, 0);
	u64_map_prefetch(&collector->hits.data[place.object->id].samples_by_offset, place.offset);
	vec_push(&collector->places, place);
	return true;
}

static void request(struct symbol_collector *collector, const struct record_origin *origin,
		    const struct place *place, struct hits *hits)
{
	/* The process that mapped the file may be gone, as with a daemon that forked. */
	if (place->mapping &&
	    (!hits->attached_at || origin->time - hits->attached_at > REATTACH_NS)) {
		object_attach(place->object, origin->pid, origin->tid, place->mapping->start,
			      place->mapping->end);
		hits->attached_at = origin->time;
	}
	SCOPED_LOCK(&collector->batch_lock);
	vec_push(&collector->batch.requests, (struct request){ place->object, place->offset });
}

static bool has_hit(const hits_vec *hits, const struct object *object, u64 offset)
{
	return object->id < hits->len &&
	       u64_map_find(&hits->data[object->id].samples_by_offset, offset);
}

static bool was_hit_earlier(const struct symbol_collector *collector, const struct object *object,
			    u64 offset)
{
	vec_for_each(generation, &collector->earlier)
		if (has_hit(&generation->hits, object, offset))
			return true;
	return false;
}

/* Returns the count of the samples whose leaf is at @place. */
static u64 *note_place(struct symbol_collector *collector, const struct record_origin *origin,
		       const struct place *place)
{
	struct hits *hits = &collector->hits.data[place->object->id];
	struct u64_map_slot *slot = u64_map_find(&hits->samples_by_offset, place->offset);

	if (likely(slot))
		return &slot->value;
	if (!hits->object)
		hits->object = object_ref(place->object);
	if (!was_hit_earlier(collector, place->object, place->offset))
		request(collector, origin, place, hits);
	return &u64_map_insert(&hits->samples_by_offset, place->offset)->value;
}

static void add_branch_end(struct symbol_collector *collector, const struct task *task, u64 address)
{
	struct chain_frame frame = { address, (s64)address < 0 ? MODE_KERNEL : MODE_USER };

	add_place(collector,
		  frame_mapping(frame_space(collector->tasks, task, frame.mode), frame, NULL),
		  frame);
}

/* All places are listed before any is looked up, so that their cache misses overlap. */
void symbol_collector_note_sample(struct symbol_collector *collector, const struct sample *sample)
{
	const struct task *task =
		task_table_find(collector->tasks, sample->origin.pid, sample->origin.tid);
	const struct address_space *space = NULL;
	const struct mapping *mapping = NULL;
	bool has_leaf = false;

	collector->places.len = 0;
	chain_for_each(at, sample_frames(sample)) {
		const bool is_leaf = !space && sample->ip;

		if (!at.frame.is_return)
			space = frame_space(collector->tasks, task, at.frame.mode);
		mapping = frame_mapping(space, at.frame, mapping);
		has_leaf |= add_place(collector, mapping, at.frame) && is_leaf;
	}
	for (size_t i = 0; i < sample->branch_count; i++) {
		struct branch branch = sample_branch(sample, i);

		add_branch_end(collector, task, branch.from);
		add_branch_end(collector, task, branch.to);
	}
	vec_for_each(place, &collector->places)
		*note_place(collector, &sample->origin, place) += has_leaf &&
								  place == collector->places.data;
	collector->unmapped_samples += !has_leaf && sample->ip && !address_is_location(sample->ip);
}

bool symbol_collector_take_news(struct symbol_collector *collector, const struct clock_map *clock,
				byte_vec *symbols)
{
	if (pthread_mutex_trylock(&collector->symbolizer_lock))
		return false;
	symbolizer_take_news(collector->symbolizer, clock, symbols);
	pthread_mutex_unlock(&collector->symbolizer_lock);
	return true;
}

void symbol_collector_begin_generation(struct symbol_collector *collector)
{
	vec_push(&collector->earlier,
		 (struct generation){ collector->hits, collector->unmapped_samples });
	collector->hits = (hits_vec){ 0 };
	collector->unmapped_samples = 0;
}

void symbol_collector_drop_generation(struct symbol_collector *collector)
{
	CLEANUP(hits_deinit) hits_vec oldest = collector->earlier.data[0].hits;
	SCOPED_LOCK(&collector->batch_lock);

	memmove(collector->earlier.data, collector->earlier.data + 1,
		--collector->earlier.len * sizeof(struct generation));
	vec_for_each(hits, &oldest) {
		u64_map_for_each(slot, &hits->samples_by_offset)
			if (!has_hit(&collector->hits, hits->object, slot->key) &&
			    !was_hit_earlier(collector, hits->object, slot->key))
				vec_push(&collector->batch.requests,
					 (struct request){ hits->object, slot->key, true });
		if (hits->object)
			vec_push(&collector->batch.released, hits->object);
	}
}

/* Adds the earlier generations to the present one. */
static void join_generations(struct symbol_collector *collector)
{
	vec_for_each(generation, &collector->earlier) {
		vec_resize(&collector->hits, MAX(collector->hits.len, generation->hits.len), 0);
		collector->unmapped_samples += generation->unmapped_samples;
		vec_for_each(earlier, &generation->hits) {
			struct hits *hits = &collector->hits.data[earlier - generation->hits.data];

			u64_map_for_each(slot, &earlier->samples_by_offset)
				u64_map_insert(&hits->samples_by_offset, slot->key)->value +=
					slot->value;
			if (!hits->object)
				hits->object = earlier->object;
			else if (earlier->object)
				object_unref(earlier->object);
		}
	}
}

static int compare_by_unnamed(const void *left, const void *right)
{
	const struct hit_object *a = left, *b = right;

	if (a->unnamed_samples != b->unnamed_samples)
		return COMPARE(b->unnamed_samples, a->unnamed_samples);
	return COMPARE(a->object->serial, b->object->serial);
}

void symbol_collector_finish(struct symbol_collector *collector, const struct clock_map *clock,
			     struct collected_symbols *result)
{
	SCOPED_LOCK(&collector->symbolizer_lock);

	hand_over_batch(collector);
	symbolizer_collect(collector->symbolizer, true);
	join_generations(collector);
	vec_for_each(hits, &collector->hits) {
		struct hit_object hit = { hits->object };

		if (!hit.object)
			continue;
		hit.why_unnamed = symbolizer_check_collected(collector->symbolizer, hit.object,
							     &hits->samples_by_offset,
							     &hit.unnamed_samples);
		vec_push(&result->objects, hit);
	}
	symbolizer_take_collected(collector->symbolizer, clock, &result->symbols);
	vec_sort(&result->objects, compare_by_unnamed);
	result->unmapped_samples = collector->unmapped_samples;
	forget_hits(collector);
}

void collected_symbols_deinit(struct collected_symbols *result)
{
	vec_for_each(object, &result->objects) {
		object_unref(object->object);
		error_destroy(object->why_unnamed);
	}
	vec_deinit(&result->objects);
	vec_deinit(&result->symbols);
}
