/*
 * The source for the kernel, its modules and its BPF programs. This machine's kallsyms
 * is used only for a recording of this very boot, and is read at the first request.
 */
#include "source.h"

#include <sprof/base/clock.h>
#include <sprof/base/file.h>
#include <sprof/base/parse.h>
#include <sprof/object/kallsyms.h>

#include <errno.h>

#define LIMIT_KALLSYMS_SIZE (256 * MIB)
#define IMAGE_PREFIX "[kernel.kallsyms]"
/* The loads of one BPF program or module that are remembered. */
#define MOST_PLACES 4096

struct kernel_entry {
	struct source_entry base;
	VEC(struct place {
		u64 start;
		u64 end;
	}) places; /* where a module or a BPF program was loaded, oldest first */
};

struct kernel_source {
	struct source base;

	/* A recording gives the address of one symbol, which tells how KASLR moved the image. */
	char *anchor_name;
	u64 anchor;
	struct object *image; /* a reference, which lasts as long as the table of objects */

	struct job reading; /* prefetches @table */
	u64 refreshed_in_round;

	bool prepared;
	struct error *refusal; /* why there is no table */
	struct kallsyms table;
	bool table_is_ours; /* it is this boot's */
	u64 table_shift; /* from the recording's addresses to the table's */
	struct u64_map modules; /* the kernel_module_key() of each that has been seen loaded */

	struct elf_file *vmlinux_file;
	struct binary *vmlinux;
	u64 vmlinux_shift;
};

static u64 boot_time(void)
{
	struct timespec now, uptime;

	clock_gettime(CLOCK_REALTIME, &now);
	clock_gettime(CLOCK_BOOTTIME, &uptime);
	return (u64)(now.tv_sec - uptime.tv_sec - 1) * NSEC_PER_SEC;
}

/* Why the running kernel is not the recorded one, judged without kallsyms; or NULL. */
static const char *why_not_this_kernel(const struct kernel_source *kernel,
				       const struct object *object)
{
	const struct object_setting setting = object_setting(object);
	struct build_id running = build_id_of_kernel(NULL), recorded = { 0 };

	if (kernel->image)
		recorded = object_build_id(kernel->image);
	if (setting.origin.other_host ||
	    (recorded.size && running.size && !build_id_equal(&recorded, &running)))
		return "the recording is of another host or kernel";
	if (!setting.options.live && !kernel->anchor)
		return "the recording does not say where the kernel lay";
	if (setting.origin.written_at && setting.origin.written_at < boot_time())
		return "the recording is of another boot";
	return NULL;
}

static struct error *read_table(struct kallsyms *table, const char *path)
{
	kallsyms_deinit(table);
	TRY(file_read(path, LIMIT_KALLSYMS_SIZE, &table->text));
	kallsyms_parse(table);
	if (!table->symbols.len)
		return error_remedy(error_new("%s shows no addresses", path),
				    "read it as root, with kernel.kptr_restrict below 2");
	return NULL;
}

/* After a failure the table is empty, and is read again for the cause. */
static void read_ahead(void *table)
{
	error_destroy(read_table(table, KALLSYMS_PATH));
}

static void kernel_prefetch(struct source_entry *entry)
{
	struct kernel_source *kernel = (struct kernel_source *)entry->source;
	struct symbolizer *symbolizer = kernel->base.symbolizer;

	if (entry->object->key.kind != OBJECT_KERNEL || kernel->prepared || kernel->reading.run ||
	    symbolizer->options.kallsyms || why_not_this_kernel(kernel, entry->object))
		return;
	kernel->reading = (struct job){ read_ahead, &kernel->table };
	work_queue_add(&symbolizer->queue, &kernel->reading);
}

static struct error *kernel_init(struct source *source)
{
	const struct symbol_options *options = &source->symbolizer->options;
	struct kernel_source *kernel = (struct kernel_source *)source;
	int fd;

	if (options->kallsyms)
		TRY(read_table(&kernel->table, options->kallsyms));
	if (!options->vmlinux)
		return NULL;
	fd = path_open_file(options->vmlinux);
	if (fd < 0)
		return error_errno(errno, "cannot open %s", options->vmlinux);
	return elf_file_from_fd(fd, options->vmlinux, &kernel->vmlinux_file);
}

static void kernel_deinit(struct source *source)
{
	struct kernel_source *kernel = (struct kernel_source *)source;

	binary_close(kernel->vmlinux);
	elf_file_close(kernel->vmlinux_file);
	u64_map_deinit(&kernel->modules);
	kallsyms_deinit(&kernel->table);
	error_destroy(kernel->refusal);
	free(kernel->anchor_name);
}

static void kernel_forget(struct source_entry *entry)
{
	vec_deinit(&((struct kernel_entry *)entry)->places);
}

static void kernel_note_mapping(struct source *source, struct object *object,
				const struct mmap_record *map)
{
	struct kernel_source *kernel = (struct kernel_source *)source;
	struct kernel_entry *code;

	if (!object_is_in_kernel(object))
		return;
	if (object->key.kind == OBJECT_KERNEL) {
		if (kernel->image || !string_starts_with(map->path, IMAGE_PREFIX))
			return;
		kernel->image = object_ref(object);
		kernel->anchor_name = string_copy(map->path + strlen(IMAGE_PREFIX));
		kernel->anchor = map->file_offset;
		return;
	}
	code = (struct kernel_entry *)symbolizer_entry(source->symbolizer, object);
	if (code->places.len == MOST_PLACES)
		memmove(code->places.data, code->places.data + 1,
			--code->places.len * sizeof(struct place));
	vec_push(&code->places, (struct place){ map->start, map->start + map->length });
}

/* The latest place that holds @address, or an empty one at @address. */
static struct place find_place(const struct source_entry *entry, u64 address)
{
	const struct kernel_entry *code = (const struct kernel_entry *)entry;

	for (size_t i = code->places.len; i--;)
		if (address >= code->places.data[i].start && address < code->places.data[i].end)
			return code->places.data[i];
	return (struct place){ address, address };
}

/* Adds the loaded modules to those that are known. Returns whether any was new. */
static bool list_modules(struct kernel_source *kernel)
{
	AUTO_VEC kernel_module_vec loaded = kernel_modules_read();
	const size_t known = kernel->modules.count;

	vec_for_each(module, &loaded)
		u64_map_insert(&kernel->modules, kernel_module_key(module->name, module->start));
	return kernel->modules.count > known;
}

/* A module that has been loaded again since lies elsewhere, or is another build. */
static bool module_is_as_recorded(const struct kernel_source *kernel, const struct object *module,
				  struct place place)
{
	const char *name = object_name(module);
	struct build_id recorded = object_build_id(module), loaded = build_id_of_kernel(name);

	if (recorded.size && loaded.size && !build_id_equal(&recorded, &loaded))
		return false;
	return u64_map_find(&kernel->modules, kernel_module_key(name, place.start));
}

static struct error *other_kernel(const char *cause)
{
	return error_remedy(error_new("%s", cause),
			    "pass --kallsyms with a copy of its /proc/kallsyms, or --vmlinux");
}

static struct error *read_own_table(struct kernel_source *kernel, const struct object *object)
{
	const char *cause = why_not_this_kernel(kernel, object);

	if (cause)
		return other_kernel(cause);
	list_modules(kernel);
	if (!kernel->table.symbols.len)
		TRY(read_table(&kernel->table, KALLSYMS_PATH));
	if (!object_setting(object).options.live &&
	    kallsyms_address(&kernel->table, kernel->anchor_name) != kernel->anchor)
		return other_kernel("the recording is of another boot");
	kernel->table_is_ours = true;
	return NULL;
}

static struct error *place_given_table(struct kernel_source *kernel)
{
	u64 anchor = kernel->anchor ? kallsyms_address(&kernel->table, kernel->anchor_name) : 0;

	if (kernel->anchor && !anchor)
		return error_new("%s lacks %s, by which the recording places the kernel",
				 kernel->base.symbolizer->options.kallsyms, kernel->anchor_name);
	kernel->table_shift = anchor - kernel->anchor;
	return NULL;
}

static struct error *read_vmlinux(struct kernel_source *kernel, struct object *object)
{
	struct binary_options options = kernel->base.symbolizer->binary_options;
	struct build_id recorded = object_build_id(object);
	struct build_id found = elf_file_build_id(kernel->vmlinux_file);
	const char *path = elf_file_name(kernel->vmlinux_file);
	AUTO(binary_close) struct binary *binary = NULL;

	if (recorded.size && !build_id_equal(&recorded, &found))
		return error_new("%s is not used: its build id is not the recorded kernel's", path);
	options.anchor_name = kernel->anchor_name;
	TRY(binary_read(object, kernel->vmlinux_file, &options, kernel->base.symbolizer->notes,
			&binary));
	if (!kernel->anchor || !binary_anchor(binary))
		return error_new("%s is not used: nothing says where KASLR put it", path);
	kernel->vmlinux_shift = binary_anchor(binary) - kernel->anchor;
	kernel->vmlinux = TAKE(binary);
	return NULL;
}

static void prepare(struct kernel_source *kernel, struct object *object)
{
	struct symbolizer *symbolizer = kernel->base.symbolizer;
	struct object *image = kernel->image ? kernel->image : object;
	struct build_id id = object_build_id(image);

	kernel->prepared = true;
	work_queue_wait(&symbolizer->queue, &kernel->reading);
	kernel->refusal = symbolizer->options.kallsyms ? place_given_table(kernel) :
							 read_own_table(kernel, object);
	if (kernel->refusal)
		kallsyms_deinit(&kernel->table);
	if (kernel->refusal && !kernel->vmlinux_file && !symbolizer->options.ignore_vmlinux &&
	    !object_setting(image).options.live) {
		kernel->vmlinux_file = elf_file_find_by_build_id(image, &id);
		if (!kernel->vmlinux_file)
			kernel->vmlinux_file =
				downloader_fetch(symbolizer->binary_options.debug.downloader,
						 DOWNLOAD_DEBUG_FILE, &id, "vmlinux");
	}
	if (kernel->vmlinux_file)
		notes_add(symbolizer->notes, read_vmlinux(kernel, image));
}

static bool belongs_to(const struct kernel_source *kernel, const struct kernel_function *function,
		       const struct source_entry *entry, u64 address)
{
	const struct object *object = entry->object;
	const bool live = object_setting(object).options.live;

	/* A module that is loaded during a recording has no mapping. A BPF program has no size here. */
	if (object->key.kind == OBJECT_KERNEL)
		return !function->module || (live && strcmp(function->module, "[bpf]") != 0);
	if (!function->module || strcmp(function->module, object_name(object)) != 0)
		return false;
	if (!kernel->table_is_ours)
		return !kernel->table_shift;
	return live || module_is_as_recorded(kernel, object, find_place(entry, address));
}

static void kernel_resolve(struct source_entry *entry, u64 address, UNUSED u64 time,
			   struct resolution *resolution)
{
	struct kernel_source *kernel = (struct kernel_source *)entry->source;
	struct object *object = entry->object;
	struct kernel_function function;

	if (object->key.kind == OBJECT_BPF) {
		const struct place place = find_place(entry, address);

		resolution_set(resolution, object->key.path, place.start, place.end - place.start);
		return;
	}
	if (!kernel->prepared)
		prepare(kernel, object);
	if (kernel->vmlinux && object->key.kind == OBJECT_KERNEL) {
		binary_resolve_address(kernel->vmlinux, address + kernel->vmlinux_shift,
				       resolution);
		resolution->start -= kernel->vmlinux_shift;
	}
	if (!resolution_is_named(resolution) &&
	    kallsyms_find(&kernel->table, address + kernel->table_shift, &function) &&
	    belongs_to(kernel, &function, entry, address))
		resolution_set(resolution, function.name, function.start - kernel->table_shift,
			       function.end - function.start);
}

static struct error *kernel_explain(struct source_entry *entry)
{
	const struct kernel_source *kernel = (struct kernel_source *)entry->source;

	if (kernel->refusal)
		return error_copy(kernel->refusal);
	if (entry->object->key.kind == OBJECT_MODULE)
		return other_kernel("kallsyms does not have the module where it was recorded");
	return error_new("no symbol of the kernel covers that code");
}

/* The kernel's names may have been hidden from the recorder and not from the reader. */
static enum stored_trust kernel_trust(const struct source_entry *entry)
{
	const struct symbol_options *options = &entry->source->symbolizer->options;

	return options->kallsyms || options->vmlinux ? TRUST_NOTHING : TRUST_NAMES;
}

static bool kernel_collect(struct source_entry *entry, UNUSED bool is_last)
{
	struct kernel_source *kernel = (struct kernel_source *)entry->source;
	struct symbolizer *symbolizer = kernel->base.symbolizer;

	/* The record that maps a BPF program names it. */
	if (!entry->requests.len || entry->object->key.kind == OBJECT_BPF) {
		vec_deinit(&entry->requests);
		return false;
	}
	/* A module that was loaded since kallsyms was read is not in the table. */
	if (kernel->table_is_ours && kernel->refreshed_in_round != symbolizer->round &&
	    list_modules(kernel))
		error_destroy(read_table(&kernel->table, KALLSYMS_PATH));
	kernel->refreshed_in_round = symbolizer->round;
	source_store_requests(entry);
	store_set_explanation(&symbolizer->store, source_output(entry), kernel_explain(entry));
	return false;
}

const struct source_ops kernel_source = {
	.size = sizeof(struct kernel_source),
	.entry_size = sizeof(struct kernel_entry),
	.serves = object_is_in_kernel,
	.resolve = kernel_resolve,
	.explain = kernel_explain,
	.collect = kernel_collect,
	.forget = kernel_forget,
	.init = kernel_init,
	.deinit = kernel_deinit,
	.note_mapping = kernel_note_mapping,
	.trust = kernel_trust,
	.prefetch = kernel_prefetch,
};
