#include "symbol/jit/jit.h"
#include "symbol/kernel/kernel.h"
#include "symbol/store/store.h"

#include <sprof/base/clock.h>
#include <sprof/symbol/archive.h>

/* Files stay in memory up to this much, or one alone if it is larger. */
#define CACHE_BYTES (80 * MIB)
/* Larger DWARF is left for the reader of the recording to load. */
#define LIMIT_DWARF_SIZE (512 * MIB)
/* A file that was dropped is read again only after so many times as long as reading it took. */
#define RELOAD_PAUSE_FACTOR 100
#define RETRY_PAUSE_NS NSEC_PER_SEC
/* Samples of a process may still arrive for this long after it has gone. */
#define LINGER_NS (10 * NSEC_PER_SEC)

/* An object that has been hit. */
struct subject {
	struct object *object;
	u64_vec requests; /* those not served yet; all of them for JIT code */
	struct binary *binary;
	u64 used_at;
	u64 load_ns;
	u64 not_before;
	u64 retry_pause;
	bool is_busy;
};

typedef VEC(struct subject *) subject_vec;

struct archive {
	struct symbol_options symbol_options;
	struct binary_options binary_options;
	struct symbol_store store;
	struct kernel_symbols *kernel;
	struct jit_registry jit;
	struct u64_map subjects; /* by object id */
	subject_vec busy; /* those with requests to serve, or with a process to watch */
	subject_vec loaded;
	struct resolution resolution;
};

struct archive *archive_create(void)
{
	struct archive *archive = NEW(struct archive);

	archive->binary_options = (struct binary_options){
		.use_dwarf = true,
		.debug = { .lines = true, .size_limit = LIMIT_DWARF_SIZE },
	};
	archive->jit.context.monotonic = true;
	/* It fails only on the files that options name. */
	error_destroy(kernel_symbols_create(&archive->symbol_options, &archive->binary_options,
					    NULL, &archive->kernel));
	return archive;
}

static void subject_destroy(struct subject *subject)
{
	binary_close(subject->binary);
	vec_deinit(&subject->requests);
	free(subject);
}

void archive_destroy(struct archive *archive)
{
	if (!archive)
		return;
	u64_map_for_each(slot, &archive->subjects)
		subject_destroy(slot->pointer);
	u64_map_deinit(&archive->subjects);
	vec_deinit(&archive->busy);
	vec_deinit(&archive->loaded);
	resolution_deinit(&archive->resolution);
	jit_registry_deinit(&archive->jit);
	kernel_symbols_destroy(archive->kernel);
	store_deinit(&archive->store);
	free(archive);
}

static bool is_jit(const struct subject *subject)
{
	return subject->object->key.kind == OBJECT_ANONYMOUS;
}

static void make_busy(struct archive *archive, struct subject *subject)
{
	if (!subject->is_busy)
		vec_push(&archive->busy, subject);
	subject->is_busy = true;
}

void archive_note_mapping(struct archive *archive, struct object *object,
			  const struct mmap_record *map)
{
	const struct u64_map_slot *slot = u64_map_find(&archive->subjects, object->id);
	struct jit_process *process;

	if (object_is_in_kernel(object)) {
		kernel_symbols_note_mapping(archive->kernel, object, map);
		return;
	}
	process = jit_registry_note_mapping(&archive->jit, object, map);
	if (process)
		jit_process_poll(process);
	if (slot && is_jit(slot->pointer))
		make_busy(archive, slot->pointer);
}

void archive_request(struct archive *archive, struct object *object, u64 offset)
{
	struct u64_map_slot *slot;
	struct subject *subject;

	/* The record that maps a BPF program names it. */
	if (object->key.kind == OBJECT_BPF)
		return;
	slot = u64_map_insert(&archive->subjects, object->id);
	subject = slot->pointer;
	if (!subject) {
		slot->pointer = subject = NEW(struct subject);
		subject->object = object;
	}
	vec_push(&subject->requests, offset);
	make_busy(archive, subject);
}

static int compare_by_use(const void *left, const void *right)
{
	const struct subject *a = *(struct subject *const *)left,
			     *b = *(struct subject *const *)right;

	return COMPARE(b->used_at, a->used_at);
}

/* A file that fills the cache by itself counts for less, so that small ones stay beside it. */
static void trim_cache(struct archive *archive)
{
	size_t total = 0, kept = 0;

	vec_sort(&archive->loaded, compare_by_use);
	vec_for_each(entry, &archive->loaded) {
		struct subject *subject = *entry;
		size_t size = MIN(binary_size(subject->binary), CACHE_BYTES * 3 / 4);

		if (total + size <= CACHE_BYTES) {
			total += size;
			archive->loaded.data[kept++] = subject;
			continue;
		}
		binary_close(TAKE(subject->binary));
		subject->not_before = clock_now_ns() + subject->load_ns * RELOAD_PAUSE_FACTOR;
	}
	archive->loaded.len = kept;
}

/* A file that cannot be had now may be caught in the next process that maps it. */
static bool load(struct archive *archive, struct subject *subject, struct stored_object *stored)
{
	const u64 start = clock_now_ns();
	struct error *error =
		binary_open(subject->object, &archive->binary_options, NULL, &subject->binary);

	subject->used_at = clock_now_ns();
	subject->load_ns = subject->used_at - start;
	if (error) {
		stored->detail = DETAIL_UNREAD;
		store_set_explanation(&archive->store, stored, error);
		subject->not_before = subject->used_at + subject->retry_pause;
		subject->retry_pause = MAX(RETRY_PAUSE_NS, 2 * subject->retry_pause);
		return false;
	}
	vec_push(&archive->loaded, subject);
	return true;
}

/* A return address just after padding is named as the function that starts there. */
static void store_offset(struct archive *archive, struct binary *binary,
			 struct stored_object *stored, u64 offset)
{
	CLEANUP(resolution_deinit) struct resolution next = { 0 };
	struct resolution *resolution = &archive->resolution;

	binary_resolve(binary, offset, resolution);
	if (resolution->may_be_padding) {
		binary_resolve(binary, offset + 1, &next);
		resolution->may_be_padding = resolution_is_named(&next) && next.start == offset + 1;
		next.may_be_padding = false;
	}
	if (resolution->may_be_padding)
		store_add(&archive->store, stored, offset + 1, &next);
	store_add(&archive->store, stored, offset, resolution);
}

static void serve_file(struct archive *archive, struct subject *subject)
{
	struct stored_object *stored = store_intern(&archive->store, &subject->object->key);
	const elf_segment_vec *segments;
	size_t size_before = subject->binary ? binary_size(subject->binary) : 0;

	if (!subject->binary && !load(archive, subject, stored))
		return;
	segments = binary_segments(subject->binary);
	if (!stored->segments.len) {
		vec_append(&stored->segments, segments->data, segments->len);
		stored->detail = binary_detail(subject->binary);
		store_set_explanation(&archive->store, stored, binary_explain(subject->binary));
	}
	vec_for_each(offset, &subject->requests)
		store_offset(archive, subject->binary, stored, *offset);
	vec_deinit(&subject->requests);
	subject->used_at = clock_now_ns();
	if (binary_size(subject->binary) > size_before)
		trim_cache(archive);
}

static void serve_kernel(struct archive *archive, struct subject *subject)
{
	struct stored_object *stored = store_intern(&archive->store, &subject->object->key);

	vec_for_each(address, &subject->requests) {
		kernel_symbols_resolve(archive->kernel, subject->object, *address,
				       &archive->resolution);
		store_add(&archive->store, stored, *address, &archive->resolution);
	}
	vec_deinit(&subject->requests);
	store_set_explanation(&archive->store, stored,
			      kernel_symbols_explain(archive->kernel, subject->object));
}

/* Returns false once the process is gone and its table holds only what was hit. */
static bool watch_jit(struct archive *archive, struct subject *subject)
{
	struct jit_process *process = jit_registry_get(&archive->jit, subject->object);
	struct jit_table *table = jit_process_table(process), hit = { 0 };

	if (jit_process_poll(process) || !subject->not_before)
		subject->not_before = clock_now_ns() + LINGER_NS;
	if (clock_now_ns() < subject->not_before)
		return true;
	jit_table_select(table, &subject->requests, &hit);
	jit_table_deinit(table);
	*table = hit;
	return false;
}

/* Returns whether there is more to do for @subject later. */
static bool serve(struct archive *archive, struct subject *subject, bool is_last_chance)
{
	if (is_jit(subject))
		return watch_jit(archive, subject);
	if (object_is_in_kernel(subject->object))
		serve_kernel(archive, subject);
	else if (subject->binary || is_last_chance || clock_now_ns() >= subject->not_before)
		serve_file(archive, subject);
	return subject->requests.len;
}

static void serve_all(struct archive *archive, bool is_last_chance)
{
	size_t kept = 0;

	vec_for_each(subject, &archive->busy) {
		if (object_is_in_kernel((*subject)->object)) {
			kernel_symbols_refresh(archive->kernel);
			break;
		}
	}
	vec_for_each(subject, &archive->busy) {
		(*subject)->is_busy = serve(archive, *subject, is_last_chance);
		if ((*subject)->is_busy)
			archive->busy.data[kept++] = *subject;
	}
	archive->busy.len = kept;
}

void archive_work(struct archive *archive)
{
	serve_all(archive, false);
}

static void store_jit(struct archive *archive, const struct subject *subject)
{
	struct stored_object *stored = store_intern(&archive->store, &subject->object->key);

	jit_table_select(jit_process_table(jit_registry_get(&archive->jit, subject->object)),
			 &subject->requests, &stored->jit);
	store_set_explanation(&archive->store, stored,
			      jit_registry_explain(&archive->jit, subject->object));
}

void archive_seal(struct archive *archive, byte_vec *encoded)
{
	serve_all(archive, true);
	u64_map_for_each(slot, &archive->subjects) {
		const struct subject *subject = slot->pointer;

		if (is_jit(subject) && subject->requests.len)
			store_jit(archive, subject);
	}
	store_encode(&archive->store, encoded);
}

bool archive_is_named(struct archive *archive, struct object *object, u64 offset)
{
	struct stored_object *stored = store_find(&archive->store, &object->key);

	if (object->key.kind == OBJECT_BPF)
		return true;
	if (stored && object->key.kind == OBJECT_ANONYMOUS)
		return jit_table_matches(&stored->jit, offset)->len;
	return stored && store_resolve(&archive->store, stored, offset, &archive->resolution) &&
	       resolution_is_named(&archive->resolution);
}

struct error *archive_explain(struct archive *archive, struct object *object)
{
	const struct stored_object *stored = store_find(&archive->store, &object->key);
	struct error *error = stored ? store_explain(&archive->store, stored) : NULL;

	return error ? error : error_new("no symbol covers that code");
}

void archive_restart(struct archive *archive)
{
	struct u64_map kept = { 0 };

	archive->busy.len = 0;
	u64_map_for_each(slot, &archive->subjects) {
		struct subject *subject = slot->pointer;
		const bool is_watched = is_jit(subject) && subject->is_busy;

		vec_deinit(&subject->requests);
		subject->is_busy = false;
		if (is_watched)
			make_busy(archive, subject);
		else if (is_jit(subject))
			jit_registry_forget(&archive->jit, subject->object->key.pid);
		if (is_watched || subject->binary)
			u64_map_insert(&kept, slot->key)->pointer = subject;
		else
			subject_destroy(subject);
	}
	u64_map_deinit(&archive->subjects);
	archive->subjects = kept;
	store_deinit(&archive->store);
}
