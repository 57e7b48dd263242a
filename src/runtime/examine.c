/* What a recording of a live process would show, for sprof doctor. */
#include <sprof/runtime/runtimes.h>

#include "detect.h"

void runtime_examine(const struct mmap_record *map, runtime_visitor visit, void *context)
{
	AUTO(object_table_destroy)
	struct object_table *objects =
		object_table_create(&(struct object_table_options){ .live = true });
	AUTO(runtime_process_destroy) struct runtime_process *process = NULL;
	AUTO(elf_file_close) struct elf_file *elf = NULL;
	struct object_key key = mapping_object_key(map);
	struct object *object = object_table_intern(objects, &key);
	AUTO(error_destroy) struct error *error = NULL;
	struct detected_file *detected;
	AUTO_FREE char *title = NULL;
	const struct runtime_ops *ops;

	object_attach(object, map->pid, map->tid, map->start, map->start + map->length);
	error = elf_file_open(object, &elf);
	detected = error ? NULL : detect_file(elf, key.path);
	if (!detected)
		return;
	ops = detected->file->ops;
	process = runtime_process_create(detected->file, map->pid, map->start, map->file_offset);
	process->memory.tid = map->tid;
	error = runtime_process_attach(process);
	if (!error && !process->description.is_attached)
		error = error_new("%s has not finished starting", ops->title);
	if (!error && !target_u64(&process->memory, map->start) && process->memory.is_denied)
		error = runtime_process_denied(process);
	title = string_format("%s %s in %s", ops->title, process->version, key.path);
	visit(context,
	      &(struct runtime_finding){ title, ops->shows, ops->needs_stopped_thread, error });
	runtime_process_destroy(TAKE(process));
	detected_file_release(detected);
}
