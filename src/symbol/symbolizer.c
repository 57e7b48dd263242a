#include "symbol/jit/jit.h"
#include "symbol/kernel/kernel.h"
#include "symbol/store/store.h"

#include <sprof/base/clock.h>
#include <sprof/base/output.h>
#include <sprof/symbol/demangle.h>

#define LIMIT_DWARF_SIZE (4 * GIB)
#define JIT_POLL_NS (250 * NSEC_PER_MSEC)

/* What is known of one object. */
struct source {
	struct stored_object *stored; /* may be NULL */
	bool stored_is_final; /* this machine has nothing to add to it */
	bool tried;
	bool is_in_use; /* since the last trim */
	struct binary *binary;
	struct error *failure; /* why there is no @binary */
	u64 polled_at;

	/* It makes @binary, @failure and @notes from the rest. */
	struct job opening;
	struct object *object;
	struct binary_options options;
	struct notes notes;
};

struct symbolizer {
	struct symbol_options options;
	struct binary_options binary_options;
	struct notes *notes;
	struct downloader *downloader;
	struct symbol_store store;
	struct kernel_symbols *kernel;
	struct jit_registry jit;
	struct work_queue queue;
	VEC(struct source *) sources; /* by object id */

	struct resolution resolution;
	struct u64_map shown_by_name; /* by the address of a mangled name */
	struct strpool shown;
	struct output text;
};

struct error *symbolizer_create(const struct symbol_options *options, struct notes *notes,
				struct symbolizer **created)
{
	AUTO(symbolizer_destroy) struct symbolizer *symbolizer = NEW(struct symbolizer);

	symbolizer->options = *options;
	symbolizer->notes = notes;
	symbolizer->queue.name = "sprof-symbols";
	symbolizer->text = output_to_memory();
	symbolizer->downloader = downloader_create(&symbolizer->options, notes);
	symbolizer->binary_options = (struct binary_options){
		.use_dwarf = !options->no_inlines || options->lines,
		.debug = { options->lines, LIMIT_DWARF_SIZE, symbolizer->downloader },
	};
	TRY(kernel_symbols_create(&symbolizer->options, &symbolizer->binary_options, notes,
				  &symbolizer->kernel));
	*created = TAKE(symbolizer);
	return NULL;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	work_queue_deinit(&symbolizer->queue);
	vec_for_each(source, &symbolizer->sources) {
		if (!*source)
			continue;
		binary_close((*source)->binary);
		error_destroy((*source)->failure);
		notes_deinit(&(*source)->notes);
		free(*source);
	}
	vec_deinit(&symbolizer->sources);
	jit_registry_deinit(&symbolizer->jit);
	kernel_symbols_destroy(symbolizer->kernel);
	store_deinit(&symbolizer->store);
	downloader_destroy(symbolizer->downloader);
	resolution_deinit(&symbolizer->resolution);
	u64_map_deinit(&symbolizer->shown_by_name);
	strpool_deinit(&symbolizer->shown);
	output_deinit(&symbolizer->text);
	free(symbolizer);
}

struct error *symbolizer_add_stored(struct symbolizer *symbolizer, const void *data, size_t size)
{
	vec_for_each(source, &symbolizer->sources)
		if (*source)
			(*source)->stored = NULL;
	u64_map_deinit(&symbolizer->shown_by_name);
	return store_decode(&symbolizer->store, data, size);
}

void symbolizer_set_monotonic(struct symbolizer *symbolizer)
{
	symbolizer->jit.context.monotonic = true;
}

void symbolizer_note_mapping(struct symbolizer *symbolizer, struct object *object,
			     const struct mmap_record *map)
{
	if (object_is_in_kernel(object))
		kernel_symbols_note_mapping(symbolizer->kernel, object, map);
	else
		jit_registry_note_mapping(&symbolizer->jit, object, map);
}

/* Debug symbols that were installed after a recording still serve it. */
static bool may_know_more(const struct symbolizer *symbolizer, struct object *object,
			  const struct stored_object *stored)
{
	AUTO(elf_file_close) struct elf_file *debug = NULL;

	if (object_is_in_kernel(object))
		return symbolizer->options.kallsyms || symbolizer->options.vmlinux;
	if (stored->detail != DETAIL_NO_DWARF)
		return stored->detail == DETAIL_UNREAD;
	if (symbolizer->downloader || object_setting(object).options.symfs)
		return true;
	debug = elf_file_find_by_build_id(object, &object->key.build_id);
	return debug;
}

static struct source *get_source(struct symbolizer *symbolizer, struct object *object)
{
	struct source *source;

	if (object->id >= symbolizer->sources.len)
		vec_resize(&symbolizer->sources, object->id + 1, 0);
	if (!symbolizer->sources.data[object->id])
		symbolizer->sources.data[object->id] = NEW(struct source);
	source = symbolizer->sources.data[object->id];
	if (!source->stored && symbolizer->store.objects.len) {
		source->stored = store_find(&symbolizer->store, &object->key);
		source->stored_is_final = source->stored &&
					  !may_know_more(symbolizer, object, source->stored);
	}
	return source;
}

static void open_binary(void *context)
{
	struct source *source = context;

	source->failure =
		binary_open(source->object, &source->options, &source->notes, &source->binary);
}

static void plan_opening(struct symbolizer *symbolizer, struct source *source,
			 struct object *object)
{
	source->opening = (struct job){ open_binary, source };
	source->object = object;
	source->options = symbolizer->binary_options;
	source->options.segments = source->stored ? &source->stored->segments : NULL;
	/* A live view cannot stop for a download. */
	if (object_setting(object).options.live)
		source->options.debug.downloader = NULL;
}

/* A build id that is not known yet may still come, and a download must show its progress. */
static bool may_open_ahead(const struct symbolizer *symbolizer, const struct object *object)
{
	return object->key.kind == OBJECT_FILE && object_build_id(object).size &&
	       !symbolizer->downloader && !object_setting(object).options.live;
}

void symbolizer_expect(struct symbolizer *symbolizer, struct object *object)
{
	struct source *source = get_source(symbolizer, object);

	if (source->stored)
		return;
	if (object->key.kind == OBJECT_KERNEL) {
		kernel_symbols_expect(symbolizer->kernel, object, &symbolizer->queue);
	} else if (!source->object && may_open_ahead(symbolizer, object)) {
		plan_opening(symbolizer, source, object);
		work_queue_add(&symbolizer->queue, &source->opening);
	}
}

bool symbolizer_is_ready(const struct symbolizer *symbolizer)
{
	return work_queue_is_idle(&symbolizer->queue);
}

void symbolizer_wait(struct symbolizer *symbolizer)
{
	work_queue_wait_all(&symbolizer->queue);
}

static struct binary *get_binary(struct symbolizer *symbolizer, struct source *source,
				 struct object *object)
{
	source->is_in_use = true;
	if (source->tried)
		return source->binary;
	source->tried = true;
	if (source->object) {
		work_queue_wait(&symbolizer->queue, &source->opening);
	} else {
		plan_opening(symbolizer, source, object);
		open_binary(source);
	}
	notes_move(symbolizer->notes, &source->notes);
	return source->binary;
}

void symbolizer_trim(struct symbolizer *symbolizer, size_t most_bytes)
{
	size_t total = 0;

	vec_for_each(entry, &symbolizer->sources)
		if (*entry && (*entry)->tried && (*entry)->binary)
			total += binary_size((*entry)->binary);
	vec_for_each(entry, &symbolizer->sources) {
		struct source *source = *entry;

		if (!source || !source->tried || !source->binary)
			continue;
		if (!source->is_in_use && total > most_bytes) {
			total -= binary_size(source->binary);
			binary_close(source->binary);
			*source = (struct source){ 0 };
			u64_map_deinit(&symbolizer->shown_by_name);
		}
		source->is_in_use = false;
	}
}

static struct jit_table *get_jit_table(struct symbolizer *symbolizer, struct object *object)
{
	struct source *source = get_source(symbolizer, object);
	struct jit_process *process;

	if (source->stored)
		return &source->stored->jit;
	process = jit_registry_get(&symbolizer->jit, object);
	if (!source->polled_at || (symbolizer->jit.context.setting.options.live &&
				   clock_now_ns() - source->polled_at > JIT_POLL_NS)) {
		jit_process_poll(process);
		source->polled_at = clock_now_ns();
	}
	return jit_process_table(process);
}

static void resolve_jit(struct symbolizer *symbolizer, const struct symbol_query *query,
			u64 address)
{
	struct jit_table *table = get_jit_table(symbolizer, query->object);
	bool depends_on_time;
	u32 index = jit_table_find(table, address, query->time, &depends_on_time);
	const struct jit_entry *entry = index == NO_ID ? NULL : &table->entries.data[index];

	if (entry)
		resolution_set(&symbolizer->resolution, strpool_text(&table->names, entry->name),
			       entry->start, entry->end - entry->start);
}

static void resolve_in_object(struct symbolizer *symbolizer, struct object *object, u64 offset)
{
	struct source *source = get_source(symbolizer, object);
	struct resolution *resolution = &symbolizer->resolution;

	/* The kernel's names may have been hidden from the recorder and not from the reader. */
	if (source->stored && source->stored_is_final &&
	    store_resolve(&symbolizer->store, source->stored, offset, resolution) &&
	    (resolution_is_named(resolution) || !object_is_in_kernel(object)))
		return;
	if (object_is_in_kernel(object))
		kernel_symbols_resolve(symbolizer->kernel, object, offset, resolution);
	else if (get_binary(symbolizer, source, object))
		binary_resolve(source->binary, offset, resolution);
	if (source->stored && !resolution_is_named(resolution))
		store_resolve(&symbolizer->store, source->stored, offset, resolution);
}

static const char *shown_name(struct symbolizer *symbolizer, const char *name)
{
	const struct symbol_options *options = &symbolizer->options;
	const bool demangle = !options->no_demangle && name[0] == '_';
	struct u64_map_slot *slot;

	if (!demangle && !options->short_names)
		return name;
	slot = u64_map_insert(&symbolizer->shown_by_name, (uintptr_t)name);
	if (!slot->value) {
		AUTO_FREE char *shown = symbol_display_name(name, demangle, options->short_names);

		slot->value = strpool_intern(&symbolizer->shown, shown);
	}
	return strpool_text(&symbolizer->shown, (str_id)slot->value);
}

static const char *offset_name(struct symbolizer *symbolizer, const struct object *object,
			       u64 start)
{
	symbolizer->text.len = 0;
	if (object->key.kind == OBJECT_FILE || object->key.kind == OBJECT_VDSO)
		output_format(&symbolizer->text, "%s+0x%llx", object_name(object), start);
	else
		output_format(&symbolizer->text, "0x%016llx", start);
	return output_text(&symbolizer->text);
}

/* Without inlined frames, the line that matters is still the one of the instruction itself. */
static void select_frames(struct symbolizer *symbolizer)
{
	struct resolution *resolution = &symbolizer->resolution;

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

/*
 * No call ends in the padding before a function, so its first byte on a stack is a
 * pointer to it, as makecontext() plants and as every static program's frames end with.
 */
static void resolve_after_padding(struct symbolizer *symbolizer, const struct symbol_query *query)
{
	const struct resolution *resolution = &symbolizer->resolution;

	resolve_in_object(symbolizer, query->object, query->offset);
	if (!resolution_is_named(resolution) || resolution->start != query->offset)
		resolve_in_object(symbolizer, query->object, code_offset(query));
}

void symbolizer_lookup(struct symbolizer *symbolizer, const struct symbol_query *query,
		       struct symbol_answer *answer)
{
	struct resolution *resolution = &symbolizer->resolution;

	resolution_set(resolution, "", query->offset, 0);
	if (query->object->key.kind == OBJECT_ANONYMOUS)
		resolve_jit(symbolizer, query, code_offset(query));
	else
		resolve_in_object(symbolizer, query->object, code_offset(query));
	if (query->is_return && resolution->may_be_padding)
		resolve_after_padding(symbolizer, query);
	select_frames(symbolizer);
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
	bool depends_on_time;
	u32 index;

	if (query->object->key.kind != OBJECT_ANONYMOUS)
		return 0;
	index = jit_table_find(get_jit_table(symbolizer, query->object), code_offset(query),
			       query->time, &depends_on_time);
	/* In a live process, any address may yet get a name or another one. */
	if (!depends_on_time && !object_setting(query->object).options.live)
		return 0;
	return index == NO_ID ? 1 : index + 2;
}

struct error *symbolizer_explain(struct symbolizer *symbolizer, struct object *object)
{
	struct source *source = get_source(symbolizer, object);
	struct error *stored = NULL;

	if (source->stored && !(source->tried && source->binary))
		stored = store_explain(&symbolizer->store, source->stored);
	if (stored)
		return stored;
	if (object_is_in_kernel(object))
		return kernel_symbols_explain(symbolizer->kernel, object);
	if (object->key.kind == OBJECT_ANONYMOUS)
		return jit_registry_explain(&symbolizer->jit, object);
	if (get_binary(symbolizer, source, object))
		return binary_explain(source->binary);
	return error_remedy(
		error_copy(source->failure),
		"pass --symfs with a copy of the recorded files, or set DEBUGINFOD_URLS");
}
