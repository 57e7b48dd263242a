#include "kernel.h"

#include <sprof/base/clock.h>
#include <sprof/base/file.h>
#include <sprof/base/parse.h>
#include <sprof/base/strpool.h>
#include <sprof/object/kallsyms.h>

#include <errno.h>

#define LIMIT_KALLSYMS_SIZE (256 * MIB)
#define LIMIT_MODULE_LIST_SIZE (16 * MIB)
#define IMAGE_PREFIX "[kernel.kallsyms]"
/* The loads of one BPF program or module that are remembered. */
#define MOST_PLACES 4096

typedef VEC(struct place {
	u64 start;
	u64 end;
}) place_vec;

struct kernel_symbols {
	const struct symbol_options *options;
	const struct binary_options *binary_options;
	struct notes *notes;

	/* A recording gives the address of one symbol, which tells how KASLR moved the image. */
	char *anchor_name;
	u64 anchor;
	struct object *image;
	struct u64_map places; /* a place_vec by object id */

	struct work_queue *queue; /* NULL unless @table is read ahead */
	struct job reading;

	bool prepared;
	struct error *refusal; /* why there is no table */
	struct kallsyms table;
	bool table_is_ours; /* it is this boot's */
	u64 table_shift; /* from the recording's addresses to the table's */
	struct strpool modules; /* "[name] address" of each that is loaded now */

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

/* Returns NULL if, for all that can be told without its table, the running kernel was recorded. */
static const char *why_not_this_kernel(const struct kernel_symbols *kernel,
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

void kernel_symbols_expect(struct kernel_symbols *kernel, const struct object *object,
			   struct work_queue *queue)
{
	if (kernel->prepared || kernel->queue || kernel->options->kallsyms ||
	    why_not_this_kernel(kernel, object))
		return;
	kernel->queue = queue;
	kernel->reading = (struct job){ read_ahead, &kernel->table };
	work_queue_add(queue, &kernel->reading);
}

struct error *kernel_symbols_create(const struct symbol_options *options,
				    const struct binary_options *binary_options,
				    struct notes *notes, struct kernel_symbols **created)
{
	AUTO(kernel_symbols_destroy) struct kernel_symbols *kernel = NEW(struct kernel_symbols);

	*kernel = (struct kernel_symbols){ options, binary_options, notes };
	if (options->kallsyms)
		TRY(read_table(&kernel->table, options->kallsyms));
	if (options->vmlinux) {
		int fd = path_open_file(options->vmlinux);

		if (fd < 0)
			return error_errno(errno, "cannot open %s", options->vmlinux);
		TRY(elf_file_from_fd(fd, options->vmlinux, &kernel->vmlinux_file));
	}
	*created = TAKE(kernel);
	return NULL;
}

void kernel_symbols_destroy(struct kernel_symbols *kernel)
{
	if (!kernel)
		return;
	u64_map_for_each(slot, &kernel->places) {
		vec_release(slot->pointer);
		free(slot->pointer);
	}
	u64_map_deinit(&kernel->places);
	binary_close(kernel->vmlinux);
	elf_file_close(kernel->vmlinux_file);
	strpool_deinit(&kernel->modules);
	kallsyms_deinit(&kernel->table);
	error_destroy(kernel->refusal);
	free(kernel->anchor_name);
	free(kernel);
}

void kernel_symbols_note_mapping(struct kernel_symbols *kernel, struct object *object,
				 const struct mmap_record *map)
{
	struct u64_map_slot *slot;
	place_vec *places;

	if (object->key.kind == OBJECT_KERNEL) {
		if (kernel->image || !string_starts_with(map->path, IMAGE_PREFIX))
			return;
		kernel->image = object;
		kernel->anchor_name = string_copy(map->path + strlen(IMAGE_PREFIX));
		kernel->anchor = map->file_offset;
		return;
	}
	slot = u64_map_insert(&kernel->places, object->id);
	if (!slot->pointer)
		slot->pointer = NEW(place_vec);
	places = slot->pointer;
	if (places->len == MOST_PLACES)
		memmove(places->data, places->data + 1, --places->len * sizeof(struct place));
	vec_push(places, (struct place){ map->start, map->start + map->length });
}

static const struct place *find_place(const struct kernel_symbols *kernel,
				      const struct object *object, u64 address)
{
	const struct u64_map_slot *slot = u64_map_find(&kernel->places, object->id);
	const place_vec *places = slot ? slot->pointer : NULL;

	for (size_t i = places ? places->len : 0; i--;)
		if (address >= places->data[i].start && address < places->data[i].end)
			return &places->data[i];
	return NULL;
}

/* Adds the loaded modules to those that are known. Returns whether any was new. */
static bool list_modules(struct kernel_symbols *kernel)
{
	AUTO_VEC byte_vec text = { 0 };
	AUTO(error_destroy)
	struct error *error = file_read("/proc/modules", LIMIT_MODULE_LIST_SIZE, &text);
	size_t known = strpool_count(&kernel->modules);
	char *rest = NULL;

	if (error)
		return false;
	/* "name size users dependents state 0xaddress (taints)" */
	for (char *line = strtok_r((char *)text.data, "\n", &rest); line;
	     line = strtok_r(NULL, "\n", &rest)) {
		const char *address = strstr(line, " 0x");
		AUTO_FREE char *entry = string_format("[%.*s] %llx", (int)strcspn(line, " "), line,
						      address ? strtoull(address, NULL, 16) : 0);

		strpool_intern(&kernel->modules, entry);
	}
	return strpool_count(&kernel->modules) > known;
}

/* A module that has been loaded again since lies elsewhere, or is another build. */
static bool module_is_as_recorded(const struct kernel_symbols *kernel, const struct object *module,
				  u64 address)
{
	const struct place *place = find_place(kernel, module, address);
	const char *name = object_name(module);
	AUTO_FREE char *entry = string_format("%s %llx", name, place ? place->start : 0);
	AUTO_FREE char *bare_name = string_copy_n(name + 1, strcspn(name + 1, "]"));
	struct build_id recorded = object_build_id(module), loaded = build_id_of_kernel(bare_name);

	if (recorded.size && loaded.size && !build_id_equal(&recorded, &loaded))
		return false;
	for (str_id id = 1; id < strpool_count(&kernel->modules); id++)
		if (strcmp(strpool_text(&kernel->modules, id), entry) == 0)
			return true;
	return false;
}

static struct error *other_kernel(const char *cause)
{
	return error_remedy(error_new("%s", cause),
			    "pass --kallsyms with a copy of its /proc/kallsyms, or --vmlinux");
}

static struct error *read_own_table(struct kernel_symbols *kernel, const struct object *object)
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

static struct error *place_given_table(struct kernel_symbols *kernel)
{
	u64 anchor = kernel->anchor ? kallsyms_address(&kernel->table, kernel->anchor_name) : 0;

	if (kernel->anchor && !anchor)
		return error_new("%s lacks %s, by which the recording places the kernel",
				 kernel->options->kallsyms, kernel->anchor_name);
	kernel->table_shift = anchor - kernel->anchor;
	return NULL;
}

static struct error *read_vmlinux(struct kernel_symbols *kernel, struct object *object)
{
	struct binary_options options = *kernel->binary_options;
	struct build_id recorded = object_build_id(object);
	struct build_id found = elf_file_build_id(kernel->vmlinux_file);
	const char *path = elf_file_name(kernel->vmlinux_file);
	AUTO(binary_close) struct binary *binary = NULL;

	if (recorded.size && !build_id_equal(&recorded, &found))
		return error_new("%s is not used: its build id is not the recorded kernel's", path);
	options.anchor_name = kernel->anchor_name;
	TRY(binary_read(object, kernel->vmlinux_file, &options, kernel->notes, &binary));
	if (!kernel->anchor || !binary_anchor(binary))
		return error_new("%s is not used: nothing says where KASLR put it", path);
	kernel->vmlinux_shift = binary_anchor(binary) - kernel->anchor;
	kernel->vmlinux = TAKE(binary);
	return NULL;
}

static void prepare(struct kernel_symbols *kernel, struct object *object)
{
	struct object *image = kernel->image ? kernel->image : object;
	struct build_id id = object_build_id(image);

	kernel->prepared = true;
	if (kernel->queue)
		work_queue_wait(kernel->queue, &kernel->reading);
	kernel->refusal = kernel->options->kallsyms ? place_given_table(kernel) :
						      read_own_table(kernel, object);
	if (kernel->refusal)
		kallsyms_deinit(&kernel->table);
	if (kernel->refusal && !kernel->vmlinux_file && !object_setting(image).options.live) {
		kernel->vmlinux_file = elf_file_find_by_build_id(image, &id);
		if (!kernel->vmlinux_file)
			kernel->vmlinux_file =
				downloader_fetch(kernel->binary_options->debug.downloader,
						 DOWNLOAD_DEBUG_FILE, &id, "vmlinux");
	}
	if (kernel->vmlinux_file)
		notes_add(kernel->notes, read_vmlinux(kernel, image));
}

void kernel_symbols_refresh(struct kernel_symbols *kernel)
{
	if (kernel->table_is_ours && list_modules(kernel))
		error_destroy(read_table(&kernel->table, KALLSYMS_PATH));
}

static bool belongs_to(const struct kernel_symbols *kernel, const struct kernel_function *function,
		       const struct object *object, u64 address)
{
	const bool live = object_setting(object).options.live;

	/* A module that is loaded during a recording has no mapping. A BPF program has no size here. */
	if (object->key.kind == OBJECT_KERNEL)
		return !function->module || (live && strcmp(function->module, "[bpf]") != 0);
	if (!function->module || strcmp(function->module, object_name(object)) != 0)
		return false;
	if (!kernel->table_is_ours)
		return !kernel->table_shift;
	return live || module_is_as_recorded(kernel, object, address);
}

static void resolve_by_table(const struct kernel_symbols *kernel, const struct object *object,
			     u64 address, struct resolution *resolution)
{
	struct kernel_function function;

	if (kallsyms_find(&kernel->table, address + kernel->table_shift, &function) &&
	    belongs_to(kernel, &function, object, address))
		resolution_set(resolution, function.name, function.start - kernel->table_shift,
			       function.end - function.start);
}

void kernel_symbols_resolve(struct kernel_symbols *kernel, struct object *object, u64 address,
			    struct resolution *resolution)
{
	resolution_set(resolution, "", address, 0);
	if (object->key.kind == OBJECT_BPF) {
		const struct place *place = find_place(kernel, object, address);

		resolution_set(resolution, object->key.path, place ? place->start : address,
			       place ? place->end - place->start : 0);
		return;
	}
	if (!kernel->prepared)
		prepare(kernel, object);
	if (kernel->vmlinux && object->key.kind == OBJECT_KERNEL) {
		binary_resolve_address(kernel->vmlinux, address + kernel->vmlinux_shift,
				       resolution);
		resolution->start -= kernel->vmlinux_shift;
	}
	if (!resolution_is_named(resolution))
		resolve_by_table(kernel, object, address, resolution);
}

struct error *kernel_symbols_explain(const struct kernel_symbols *kernel,
				     const struct object *object)
{
	if (kernel->refusal)
		return error_copy(kernel->refusal);
	if (object->key.kind == OBJECT_MODULE)
		return other_kernel("kallsyms does not have the module where it was recorded");
	return error_new("no symbol of the kernel covers that code");
}
