#include "source.h"

#define LIMIT_DWARF_SIZE (4 * GIB)
/* The recorder leaves larger DWARF for the reader of the recording to load. */
#define LIMIT_COLLECTED_DWARF_SIZE (512 * MIB)

/* An object belongs to the first source that serves it. */
static const struct source_ops *const sources[] = { &file_source, &kernel_source, &jit_source };

struct error *symbolizer_create(const struct symbol_options *options, struct notes *notes,
				struct symbolizer **created)
{
	AUTO(symbolizer_destroy) struct symbolizer *symbolizer = NEW(struct symbolizer);
	struct debug_options debug = { options->lines, LIMIT_COLLECTED_DWARF_SIZE };

	symbolizer->options = *options;
	symbolizer->notes = notes;
	symbolizer->queue.name = "sprof-symbols";
	symbolizer->text = output_to_memory();
	if (!options->is_collecting) {
		debug.size_limit = LIMIT_DWARF_SIZE;
		debug.downloader = downloader_create(&symbolizer->options, notes);
	}
	symbolizer->binary_options =
		(struct binary_options){ !options->no_inlines || options->lines, debug };
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		struct source *source = (struct source *)NEW_ARRAY(u8, sources[i]->size);

		*source = (struct source){ sources[i], symbolizer };
		vec_push(&symbolizer->sources, source);
		if (source->ops->init)
			TRY(source->ops->init(source));
	}
	*created = TAKE(symbolizer);
	return NULL;
}

static void entry_destroy(struct source_entry *entry)
{
	entry->source->ops->forget(entry);
	u64_map_deinit(&entry->source->symbolizer->shown_by_name);
	object_unref_cached(entry->object);
	vec_deinit(&entry->requests);
	u64_map_deinit(&entry->withdrawn);
	free(entry);
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	work_queue_deinit(&symbolizer->queue);
	vec_for_each(entry, &symbolizer->entries)
		if (*entry)
			entry_destroy(*entry);
	vec_for_each(source, &symbolizer->sources) {
		if ((*source)->ops->deinit)
			(*source)->ops->deinit(*source);
		free(*source);
	}
	vec_deinit(&symbolizer->sources);
	vec_deinit(&symbolizer->entries);
	vec_deinit(&symbolizer->pending);
	store_deinit(&symbolizer->store);
	downloader_destroy(symbolizer->binary_options.debug.downloader);
	resolution_deinit(&symbolizer->resolution);
	resolution_deinit(&symbolizer->after_padding);
	u64_map_deinit(&symbolizer->shown_by_name);
	strpool_deinit(&symbolizer->shown);
	demangler_deinit(&symbolizer->demangler, symbolizer->notes);
	output_deinit(&symbolizer->text);
	free(symbolizer);
}

/* Returns the store, for adding to it. */
static struct symbol_store *reopen_store(struct symbolizer *symbolizer)
{
	vec_for_each(entry, &symbolizer->entries)
		if (*entry)
			(*entry)->stored = NULL;
	u64_map_deinit(&symbolizer->shown_by_name);
	return &symbolizer->store;
}

struct error *symbolizer_add_stored(struct symbolizer *symbolizer, const void *data, size_t size)
{
	return store_decode(reopen_store(symbolizer), data, size);
}

struct error *symbolizer_add_expanded(struct symbolizer *symbolizer, const byte_vec *expanded)
{
	return store_decode_payload(reopen_store(symbolizer),
				    cursor_make(expanded->data, expanded->len));
}

struct error *symbolizer_add_news(struct symbolizer *symbolizer, const void *data, size_t size)
{
	symbolizer->is_store_partial = true;
	return symbolizer_add_stored(symbolizer, data, size);
}

void symbolizer_set_monotonic(struct symbolizer *symbolizer)
{
	symbolizer->is_monotonic = true;
}

struct source_entry *symbolizer_entry(struct symbolizer *symbolizer, struct object *object)
{
	struct source **source = symbolizer->sources.data;
	struct source_entry *entry;

	if (object->id >= symbolizer->entries.len)
		vec_resize(&symbolizer->entries, object->id + 1, 0);
	if (symbolizer->entries.data[object->id])
		return symbolizer->entries.data[object->id];
	while (!(*source)->ops->serves(object))
		source++;
	entry = (struct source_entry *)NEW_ARRAY(u8, (*source)->ops->entry_size);
	*entry = (struct source_entry){ *source, object_ref_cached(object) };
	symbolizer->entries.data[object->id] = entry;
	return entry;
}

/* The same, with whatever the recording that is being read stores for @object. */
static struct source_entry *entry_to_read(struct symbolizer *symbolizer, struct object *object)
{
	struct source_entry *entry = symbolizer_entry(symbolizer, object);

	if (!entry->stored && symbolizer->store.objects.len) {
		entry->stored = store_find(&symbolizer->store, &object->key);
		if (entry->stored && entry->source->ops->trust)
			entry->trust = entry->source->ops->trust(entry);
	}
	return entry;
}

void source_make_pending(struct source_entry *entry)
{
	if (!entry->is_pending)
		vec_push(&entry->source->symbolizer->pending, entry);
	entry->is_pending = true;
}

void symbolizer_note_mapping(struct symbolizer *symbolizer, struct object *object,
			     const struct mmap_record *map)
{
	vec_for_each(source, &symbolizer->sources)
		if ((*source)->ops->note_mapping)
			(*source)->ops->note_mapping(*source, object, map);
	/* Another process may have taken over the pid of a JIT that had ended. */
	if (symbolizer->options.is_collecting && object->id < symbolizer->entries.len &&
	    symbolizer->entries.data[object->id])
		source_make_pending(symbolizer->entries.data[object->id]);
}

void symbolizer_note_fork(struct symbolizer *symbolizer, struct object *child,
			  struct object *parent, u64 time)
{
	struct source_entry *entry = symbolizer_entry(symbolizer, child);

	if (entry->source->ops->note_fork)
		entry->source->ops->note_fork(entry, parent, time);
}

void symbolizer_prefetch(struct symbolizer *symbolizer, struct object *object)
{
	struct source_entry *entry = entry_to_read(symbolizer, object);

	if (!entry->stored && entry->source->ops->prefetch)
		entry->source->ops->prefetch(entry);
}

bool symbolizer_is_ready(const struct symbolizer *symbolizer)
{
	return work_queue_is_idle(&symbolizer->queue);
}

void symbolizer_wait(struct symbolizer *symbolizer)
{
	work_queue_wait_all(&symbolizer->queue);
}

void symbolizer_trim(struct symbolizer *symbolizer, size_t most_bytes)
{
	symbolizer_wait(symbolizer);
	vec_for_each(entry, &symbolizer->entries)
		if (*entry && !(*entry)->is_pending && !object_is_in_use((*entry)->object))
			entry_destroy(TAKE(*entry));
	vec_for_each(source, &symbolizer->sources)
		if ((*source)->ops->trim)
			(*source)->ops->trim(*source, most_bytes);
}

void source_resolve(struct source_entry *entry, u64 offset, u64 time, struct resolution *resolution)
{
	const struct symbol_store *store = &entry->source->symbolizer->store;

	resolution_set(resolution, "", offset, 0);
	if (entry->stored && entry->trust != TRUST_NOTHING &&
	    store_resolve(store, entry->stored, offset, resolution) &&
	    (entry->trust == TRUST_ALL || resolution_is_named(resolution)))
		return;
	entry->source->ops->resolve(entry, offset, time, resolution);
	if (entry->stored && !resolution_is_named(resolution))
		store_resolve(store, entry->stored, offset, resolution);
}

bool source_is_padding(struct source_entry *entry, u64 offset)
{
	struct symbolizer *symbolizer = entry->source->symbolizer;
	struct resolution *next = &symbolizer->after_padding;

	if (!symbolizer->resolution.may_be_padding)
		return false;
	source_resolve(entry, offset + 1, 0, next);
	next->may_be_padding = false;
	return resolution_is_named(next) && next->start == offset + 1;
}

static const char *shown_name(struct symbolizer *symbolizer, const char *name)
{
	const struct symbol_options *options = &symbolizer->options;
	struct u64_map_slot *slot;

	if (symbol_is_plain(name) && !options->short_names)
		return name;
	slot = u64_map_insert(&symbolizer->shown_by_name, (uintptr_t)name);
	if (!slot->value) {
		AUTO_FREE char *shown = symbol_display_name(
			&symbolizer->demangler, name, !options->no_demangle, options->short_names);

		slot->value = strpool_intern(&symbolizer->shown, shown);
	}
	return strpool_text(&symbolizer->shown, (str_id)slot->value);
}

static const char *offset_name(struct symbolizer *symbolizer, const struct object *object,
			       u64 start)
{
	symbolizer->text.len = 0;
	if (object_has_file(object))
		output_format(&symbolizer->text, "%s+0x%llx", object_name(object), start);
	else
		output_format(&symbolizer->text, "0x%016llx", start);
	return output_text(&symbolizer->text);
}

/* Without inlined frames, the line that matters is still the one of the instruction itself. */
static void select_frames(struct symbolizer *symbolizer, struct resolution *resolution)
{
	if (symbolizer->options.no_inlines) {
		resolution->frames.data[0].name = vec_last(&resolution->frames).name;
		resolution->frames.len = 1;
	}
	vec_for_each(frame, &resolution->frames) {
		if (!symbolizer->options.lines)
			*frame = (struct symbol_frame){ frame->name, "", 0 };
		if (frame->name[0])
			frame->name = shown_name(symbolizer, frame->name);
	}
}

static u64 code_offset(const struct symbol_query *query)
{
	return query->offset - (query->is_return && query->offset);
}

void symbolizer_lookup(struct symbolizer *symbolizer, const struct symbol_query *query,
		       struct symbol_answer *answer)
{
	struct source_entry *entry = entry_to_read(symbolizer, query->object);
	struct resolution *resolution = &symbolizer->resolution;
	const u64 offset = code_offset(query);

	source_resolve(entry, offset, query->time, resolution);
	if (offset != query->offset && source_is_padding(entry, offset))
		resolution = &symbolizer->after_padding;
	select_frames(symbolizer, resolution);
	*answer = (struct symbol_answer){
		.frames = resolution->frames.data,
		.frame_count = (u32)resolution->frames.len,
		.start = resolution->size ? resolution->start : query->offset,
		.size = resolution->size,
		.unnamed = !resolution_is_named(resolution),
	};
	if (answer->unnamed)
		vec_last(&resolution->frames).name =
			offset_name(symbolizer, query->object, answer->start);
}

u32 symbolizer_version(struct symbolizer *symbolizer, const struct symbol_query *query)
{
	struct source_entry *entry = entry_to_read(symbolizer, query->object);
	const struct source_ops *ops = entry->source->ops;

	return ops->version ? ops->version(entry, code_offset(query), query->time) : 0;
}

struct error *symbolizer_explain(struct symbolizer *symbolizer, struct object *object)
{
	struct source_entry *entry = entry_to_read(symbolizer, object);
	struct error *stored = NULL;

	if (entry->stored && !entry->is_read)
		stored = debuginfod_withdraw_suggestion(
			store_explain(&symbolizer->store, entry->stored));
	return stored ?: entry->source->ops->explain(entry);
}
