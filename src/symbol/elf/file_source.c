/* The source for ELF files and the vDSO: a cache of binaries, each opened when first needed. */
#include "symbol/source.h"

#include <sprof/base/clock.h>

/* While recording, binaries stay in memory up to this much, or one alone if it is larger. */
#define COLLECTING_BYTES (80 * MIB)
/* The recorder reads a dropped file again only after so many times as long as reading it took. */
#define RELOAD_PAUSE_FACTOR 100
#define RETRY_PAUSE_NS NSEC_PER_SEC

struct file_source {
	struct source base;
	u64 uses;
	u64 uses_at_trim;
};

struct file_entry {
	struct source_entry base;
	u64 last_use;
	bool is_prefetching; /* the fields below belong to @opening until it is waited for */
	struct job opening;
	struct binary *binary;
	struct error *failure; /* why there is no @binary */
	struct binary_options options;
	struct notes notes;
	u64 open_ns;
	u64 reopen_at;
	u64 retry_pause;
};

static void open_binary(void *context)
{
	struct file_entry *file = context;
	const u64 start = clock_now_ns();

	error_destroy(file->failure);
	file->failure = binary_open(file->base.object, &file->options, &file->notes, &file->binary);
	file->open_ns = clock_now_ns() - start;
	if (!file->failure)
		return;
	/* A live file that cannot be had now may be caught in the next process that maps it. */
	file->reopen_at = object_setting(file->base.object).options.live ?
				  clock_now_ns() + file->retry_pause :
				  TIME_UNBOUNDED;
	file->retry_pause = MAX(RETRY_PAUSE_NS, 2 * file->retry_pause);
}

static void choose_options(struct file_entry *file)
{
	file->options = file->base.source->symbolizer->binary_options;
	file->options.segments = file->base.stored ? &file->base.stored->segments : NULL;
	/* A live view cannot stop for a download. */
	if (object_setting(file->base.object).options.live)
		file->options.debug.downloader = NULL;
}

/* A build id that is not known yet may still come, and a download must show its progress. */
static void file_prefetch(struct source_entry *entry)
{
	struct symbolizer *symbolizer = entry->source->symbolizer;
	struct file_entry *file = (struct file_entry *)entry;
	const struct object *object = entry->object;

	if (file->is_prefetching || file->last_use || object->key.kind == OBJECT_VDSO ||
	    !object_build_id(object).size || symbolizer->binary_options.debug.downloader ||
	    object_setting(object).options.live)
		return;
	choose_options(file);
	file->is_prefetching = true;
	file->opening = (struct job){ open_binary, file };
	work_queue_add(&symbolizer->queue, &file->opening);
}

/* Returns NULL if the file cannot be opened. */
static struct binary *get_binary(struct source_entry *entry)
{
	struct symbolizer *symbolizer = entry->source->symbolizer;
	struct file_entry *file = (struct file_entry *)entry;

	file->last_use = ++((struct file_source *)entry->source)->uses;
	if (file->is_prefetching) {
		work_queue_wait(&symbolizer->queue, &file->opening);
	} else if (file->binary || (file->failure && clock_now_ns() < file->reopen_at)) {
		return file->binary;
	} else {
		choose_options(file);
		open_binary(file);
	}
	file->is_prefetching = false;
	entry->is_read = file->binary;
	notes_move(symbolizer->notes, &file->notes);
	return file->binary;
}

static void file_forget(struct source_entry *entry)
{
	struct file_entry *file = (struct file_entry *)entry;

	binary_close(file->binary);
	error_destroy(file->failure);
	notes_deinit(&file->notes);
}

static int compare_by_use(const void *left, const void *right)
{
	return COMPARE((*(struct file_entry *const *)right)->last_use,
		       (*(struct file_entry *const *)left)->last_use);
}

/*
 * Closes the least recently used binaries until @most_bytes are open, but none that was used after
 * @spared_use. No binary counts for more than @largest, so that small ones can stay beside it.
 */
static void close_stalest(struct source *source, size_t most_bytes, size_t largest, u64 spared_use)
{
	AUTO_VEC VEC(struct file_entry *) opened = { 0 };
	size_t total = 0;

	vec_for_each(entry, &source->symbolizer->entries)
		if (*entry && (*entry)->source == source && (*entry)->is_read)
			vec_push(&opened, (struct file_entry *)*entry);
	vec_sort(&opened, compare_by_use);
	vec_for_each(entry, &opened) {
		struct file_entry *file = *entry;
		const size_t size = MIN(binary_size(file->binary), largest);

		if (file->last_use > spared_use || total + size <= most_bytes) {
			total += size;
			continue;
		}
		binary_close(TAKE(file->binary));
		u64_map_deinit(&source->symbolizer->shown_by_name);
		file->base.is_read = false;
		file->reopen_at = clock_now_ns() + file->open_ns * RELOAD_PAUSE_FACTOR;
	}
}

static void file_trim(struct source *source, size_t most_bytes)
{
	struct file_source *files = (struct file_source *)source;

	close_stalest(source, most_bytes, SIZE_MAX, files->uses_at_trim);
	files->uses_at_trim = files->uses;
}

/* Debug symbols that were installed after a recording still serve it. */
static enum stored_trust file_trust(const struct source_entry *entry)
{
	AUTO(elf_file_close) struct elf_file *debug = NULL;

	if (entry->stored->detail != DETAIL_NO_DWARF)
		return entry->stored->detail == DETAIL_UNREAD ? TRUST_NOTHING : TRUST_ALL;
	if (entry->source->symbolizer->binary_options.debug.downloader ||
	    object_setting(entry->object).options.symfs)
		return TRUST_NOTHING;
	debug = elf_file_find_by_build_id(entry->object, &entry->object->key.build_id);
	return debug ? TRUST_NOTHING : TRUST_ALL;
}

static void file_resolve(struct source_entry *entry, u64 offset, UNUSED u64 time,
			 struct resolution *resolution)
{
	struct binary *binary = get_binary(entry);

	if (binary)
		binary_resolve(binary, offset, resolution);
}

static struct error *file_explain(struct source_entry *entry)
{
	const struct binary *binary = get_binary(entry);
	struct error *error;

	if (binary)
		return binary_explain(binary);
	error = error_copy(((struct file_entry *)entry)->failure);
	if (object_setting(entry->object).options.live)
		return error;
	error = error_remedy(error, "pass --symfs with a copy of the recorded files");
	return object_build_id(entry->object).size && object_is_packaged(entry->object) ?
		       debuginfod_suggest(error) :
		       error;
}

static bool file_collect(struct source_entry *entry, bool is_last)
{
	struct symbol_store *store = &entry->source->symbolizer->store;
	struct file_entry *file = (struct file_entry *)entry;
	const size_t size_before = file->binary ? binary_size(file->binary) : 0;
	struct stored_object *output;

	if (is_last)
		file->reopen_at = file->retry_pause = 0;
	if (!entry->requests.len || (!file->binary && clock_now_ns() < file->reopen_at))
		return entry->requests.len;
	output = source_output(entry);
	if (!get_binary(entry)) {
		output->detail = DETAIL_UNREAD;
		store_set_explanation(store, output, error_copy(file->failure));
		return true;
	}
	if (!output->segments.len) {
		const elf_segment_vec *segments = binary_segments(file->binary);

		vec_append(&output->segments, segments->data, segments->len);
		output->detail = binary_detail(file->binary);
		store_set_explanation(store, output, binary_explain(file->binary));
	}
	source_store_requests(entry);
	if (binary_size(file->binary) > size_before)
		close_stalest(entry->source, COLLECTING_BYTES, COLLECTING_BYTES * 3 / 4, ~0ULL);
	return false;
}

const struct source_ops file_source = {
	.size = sizeof(struct file_source),
	.entry_size = sizeof(struct file_entry),
	.serves = object_has_file,
	.resolve = file_resolve,
	.explain = file_explain,
	.collect = file_collect,
	.forget = file_forget,
	.trust = file_trust,
	.prefetch = file_prefetch,
	.trim = file_trim,
};
