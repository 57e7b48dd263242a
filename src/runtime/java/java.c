/* HotSpot: which versions are known, and attaching to a VM once it has started. */
#include "java.h"

#define CALL_STUB "StubRoutines::_call_stub_return_address"
/* A try reads a few thousand words. A VM whose tables or code make no sense is given up on. */
#define ATTEMPT_LIMIT 500
#define FLAG_LIMIT 4096

static bool is_known(u32 version)
{
	return version == 11 || version == 17 || version == 21 || version == 25;
}

static struct error *inspect(struct runtime_file *file, struct elf_file *elf)
{
	if (!vm_find_exports(elf, ((struct java_file *)file)->exports))
		return error_new("this HotSpot does not export the tables that describe it");
	return NULL;
}

/* The value of the static variable @name, or 0. */
static u64 read_variable(struct java_process *process, const char *name)
{
	return target_u64(&process->base.memory, vm_value(&process->structs, name));
}

static bool preserves_frame_pointer(struct java_process *process)
{
	struct target_memory *memory = &process->base.memory;
	struct vm_structs *structs = &process->structs;
	u64 flag = read_variable(process, "JVMFlag::flags|Flag::flags");
	u64 count = read_variable(process, "JVMFlag::numFlags|Flag::numFlags");
	u64 name_at = vm_value(structs, "JVMFlag::_name|Flag::_name");
	u64 value_at = vm_value(structs, "JVMFlag::_addr|Flag::_addr");
	char name[sizeof("PreserveFramePointer")];

	for (u64 i = 0; i < MIN(count, FLAG_LIMIT); i++, flag += vm_value(structs, "JVMFlag|Flag"))
		if (target_read_string(memory, target_u64(memory, flag + name_at), name,
				       sizeof(name)) &&
		    strcmp(name, "PreserveFramePointer") == 0)
			return (u8)target_u32(memory, target_u64(memory, flag + value_at));
	return false;
}

static void publish(struct java_process *process, enum java_support support)
{
	process->walk.vm.support = support;
	*RUNTIME_DATA(struct java_vm, &process->base.description) = process->walk.vm;
	process->base.description.is_attached = true;
}

/* Walks must still be told not to follow frame pointers, so the process stays attached. */
static struct error *refuse(struct java_process *process, struct error *why)
{
	if (preserves_frame_pointer(process)) {
		publish(process, JAVA_FRAME_POINTERS);
		return why;
	}
	publish(process, JAVA_DEAD_ENDS);
	return error_remedy(why, "sprof knows HotSpot 11, 17, 21 and 25; for others, run "
				 "java with -XX:+PreserveFramePointer and write a perf map");
}

static void read_structs(struct java_process *process)
{
	const struct java_file *file = (const struct java_file *)process->base.file;

	vm_structs_read(&process->structs, &process->base.memory, file->exports,
			process->base.description.bias);
}

/* The tables are complete once the VM has begun to generate code, and are then read afresh. */
static bool has_started(struct java_process *process)
{
	if (*process->base.version)
		return true;
	if (!vm_has(&process->structs, CALL_STUB)) {
		process->attempts++;
		read_structs(process);
	}
	if (!read_variable(process, CALL_STUB))
		return false;
	read_structs(process);
	if (!target_read_string(&process->base.memory,
				read_variable(process, "Abstract_VM_Version::_s_vm_release"),
				process->base.version, sizeof(process->base.version)))
		process->base.version[sizeof(process->base.version) - 1] = '\0';
	return true;
}

static struct error *attach_started(struct java_process *process)
{
	u32 version = (u32)read_variable(process, "Abstract_VM_Version::_vm_major_version");
	u32 size;

	if (process->base.memory.has_vanished)
		return NULL;
	if (!is_known(version) || !java_find_layout(process, version))
		return refuse(process, runtime_unknown_version(&java_runtime, process->base.version,
							       "11, 17, 21 and 25"));
	/* On a slow machine the VM takes seconds to make its interpreter, and those tries are free. */
	size = java_interpreter_size(process);
	if (!size && !process->structs.has_missed)
		return NULL;
	process->attempts += size <= process->interpreter_size;
	process->interpreter_size = MAX(process->interpreter_size, size);
	if (java_find_code(process)) {
		java_watch_frees(process);
		publish(process, JAVA_WALKED);
	}
	return NULL;
}

static struct error *attach(struct runtime_process *base)
{
	struct java_process *process = (struct java_process *)base;

	if (process->attempts > ATTEMPT_LIMIT)
		return refuse(process,
			      error_new("this HotSpot is not laid out as sprof expects, so "
					"it has native stacks only"));
	if (has_started(process))
		return attach_started(process);
	if (base->memory.is_denied)
		publish(process, JAVA_DEAD_ENDS);
	return NULL;
}

static void detach(struct runtime_process *base)
{
	struct java_process *process = (struct java_process *)base;

	vm_structs_deinit(&process->structs);
	java_sightings_deinit(&process->sightings);
	java_names_deinit(&process->names);
}

const struct runtime_ops java_runtime = {
	.kind = RUNTIME_JAVA,
	.title = "HotSpot",
	.symbol = "gHotSpotVMStructs",
	.shows = "classes, methods and lines, with inlined methods",
	.makes_code = true,
	.file_size = sizeof(struct java_file),
	.process_size = sizeof(struct java_process),
	.inspect = inspect,
	.visit = java_visit,
	.name = java_name,
	.attach = attach,
	.detach = detach,
};
