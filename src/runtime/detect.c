#include "detect.h"

#include <sprof/runtime/runtimes.h>

static const struct runtime_ops *const modules[] = {
	&java_runtime,
	&python_runtime,
	&node_runtime,
};

struct error *runtime_unknown_version(const struct runtime_ops *ops, const char *version,
				      const char *known)
{
	return error_remedy(error_new("%s %s is not a version that sprof knows, so it has native "
				      "stacks only",
				      ops->title, version),
			    "this sprof knows %s %s", ops->title, known);
}

bool runtime_read_file(struct elf_file *elf, u64 address, void *to, size_t size)
{
	u64 offset;

	return elf_address_to_offset(elf_file_segments(elf), address, &offset) &&
	       elf_file_read(elf, offset, to, size);
}

static u64 code_shift(const struct elf_file *elf)
{
	struct elf_segment largest = { 0 };

	vec_for_each(segment, elf_file_segments(elf))
		if (segment->executable && segment->size > largest.size)
			largest = *segment;
	return largest.address - largest.offset;
}

struct detected_file *detect_file(struct elf_file *elf, const char *path)
{
	if (elf_file_machine(elf) != arch_host()->elf_machine)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(modules); i++) {
		const struct runtime_ops *ops = modules[i];
		struct detected_file *detected;
		struct runtime_file *file;
		u64 address;

		if (!elf_file_find_export(elf, ops->symbol, &address))
			continue;
		file = (struct runtime_file *)NEW_ARRAY(u8, ops->file_size);
		*file = (struct runtime_file){
			ops, .description = { ops->kind, .code_shift = code_shift(elf) }
		};
		file->refusal = ops->inspect(file, elf);
		detected = NEW(struct detected_file);
		*detected = (struct detected_file){ file, string_copy(path), 1 };
		return detected;
	}
	return NULL;
}

void detected_file_release(struct detected_file *detected)
{
	if (!detected || --detected->holders)
		return;
	if (detected->file->ops->forget)
		detected->file->ops->forget(detected->file);
	error_destroy(detected->file->refusal);
	free(detected->file);
	free(detected->path);
	free(detected);
}

bool runtime_describe_file(struct elf_file *file, struct runtime_description *description)
{
	struct detected_file *detected = detect_file(file, "");
	bool is_known = detected && !detected->file->refusal;

	if (is_known)
		*description = detected->file->description;
	detected_file_release(detected);
	return is_known;
}

struct runtime_process *runtime_process_create(const struct runtime_file *file, s32 pid, u64 start,
					       u64 file_offset)
{
	struct runtime_process *process =
		(struct runtime_process *)NEW_ARRAY(u8, file->ops->process_size);

	*process = (struct runtime_process){ file, pid, .memory.tid = pid,
					     .description = file->description };
	memcpy(process->version, file->version, sizeof(process->version));
	process->description.bias = runtime_bias(&file->description, start, file_offset);
	process->description.mapped_at = start;
	return process;
}

void runtime_process_destroy(struct runtime_process *process)
{
	if (process->file->ops->detach)
		process->file->ops->detach(process);
	free(process);
}

struct error *runtime_process_denied(const struct runtime_process *process)
{
	return error_remedy(error_new("%s frames cannot be named, as this user may not read the "
				      "memory of the process",
				      process->file->ops->title),
			    "run as root or with CAP_SYS_PTRACE, or let sprof start the command");
}

struct error *runtime_process_attach(struct runtime_process *process)
{
	const struct runtime_ops *ops = process->file->ops;
	AUTO(error_destroy) struct error *error = NULL;

	if (process->file->refusal)
		return error_copy(process->file->refusal);
	process->memory.budget = MEMORY_READ_BUDGET;
	if (ops->attach)
		error = ops->attach(process);
	else
		process->description.is_attached = true;
	process->has_changed = process->description.is_attached;
	return process->memory.is_denied ? runtime_process_denied(process) : TAKE(error);
}
