#include "jit.h"

#include <sprof/base/parse.h>

#define HELD_DESCRIPTORS 32
/* Beyond this many, the runtimes of processes that are long gone are forgotten. */
#define MOST_RUNTIMES 16384

#define NODE_REMEDY "run node with --perf-basic-prof, or with --perf-prof"
#define ANY_REMEDY                                                                                 \
	"have the runtime write a perf map: node --perf-basic-prof, java -XX:+DumpPerfMapAtExit, " \
	"python -X perf, DOTNET_PerfMapEnabled=1"

static const struct runtime {
	const char *object; /* how the name of one of its files starts */
	const char *remedy;
} runtimes[] = {
	{ "node", NODE_REMEDY },
	{ "libnode.so", NODE_REMEDY },
	{ "libjvm.so", "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or "
		       "run `jcmd PID Compiler.perfmap` before the recording ends" },
	{ "libcoreclr.so", "set DOTNET_PerfMapEnabled=1" },
	{ "beam.smp", "run erl with +JPperf true" },
	{ "libruby", "run ruby with --yjit-perf" },
	{ "luajit", "build LuaJIT with -DLUAJIT_USE_PERFTOOLS" },
	{ "libjulia", "set ENABLE_JITPROFILING=1" },
};

void jit_registry_deinit(struct jit_registry *registry)
{
	u64_map_for_each(slot, &registry->processes)
		jit_process_destroy(slot->pointer);
	u64_map_deinit(&registry->processes);
	u64_map_deinit(&registry->runtimes);
}

static struct jit_process *get_process(struct jit_registry *registry, const struct object *object,
				       s32 pid)
{
	struct u64_map_slot *slot = u64_map_insert(&registry->processes, (u32)pid);

	if (!registry->has_context) {
		registry->context.setting = object_setting(object);
		registry->context.spare_descriptors = HELD_DESCRIPTORS;
		registry->has_context = true;
	}
	if (!slot->pointer)
		slot->pointer = jit_process_create(&registry->context, pid);
	return slot->pointer;
}

static void note_runtime(struct jit_registry *registry, const char *name, s32 pid)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++) {
		if (!string_starts_with(name, runtimes[i].object))
			continue;
		if (registry->runtimes.count >= MOST_RUNTIMES)
			u64_map_deinit(&registry->runtimes);
		u64_map_insert(&registry->runtimes, (u32)pid)->value = i;
	}
}

struct jit_process *jit_registry_note_mapping(struct jit_registry *registry, struct object *object,
					      const struct mmap_record *map)
{
	const struct u64_map_slot *known = u64_map_find(&registry->processes, (u32)map->pid);
	struct jit_process *process = NULL;
	const char *name = object_name(object);

	if (known && jit_process_follow_successor(known->pointer))
		process = known->pointer;
	if (object->key.kind != OBJECT_FILE)
		return process;
	note_runtime(registry, name, map->pid);
	if (string_starts_with(name, "jit-") && string_ends_with(name, ".dump")) {
		process = get_process(registry, object, map->pid);
		jit_process_set_dump(process, map);
	}
	return process;
}

struct jit_process *jit_registry_get(struct jit_registry *registry, const struct object *object)
{
	return get_process(registry, object, object->key.pid);
}

void jit_registry_forget(struct jit_registry *registry, s32 pid)
{
	const struct u64_map_slot *slot = u64_map_find(&registry->processes, (u32)pid);

	if (slot)
		jit_process_destroy(slot->pointer);
	u64_map_remove(&registry->processes, (u32)pid);
	u64_map_remove(&registry->runtimes, (u32)pid);
}

struct error *jit_registry_explain(struct jit_registry *registry, const struct object *object)
{
	const struct u64_map_slot *runtime =
		u64_map_find(&registry->runtimes, (u32)object->key.pid);
	struct jit_process *process = jit_registry_get(registry, object);

	if (jit_process_refusal(process))
		return error_copy(jit_process_refusal(process));
	if (jit_process_table(process)->entries.len)
		return error_new("its runtime did not name that code, or gave the address to "
				 "several functions at unknown times");
	return error_remedy(error_new("its runtime wrote no perf map or jitdump file"), "%s",
			    runtime ? runtimes[runtime->value].remedy : ANY_REMEDY);
}
