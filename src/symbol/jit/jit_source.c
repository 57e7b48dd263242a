/* The source for code that a JIT compiler announces in a perf map or a jitdump file. */
#include "jit_process.h"
#include "symbol/source.h"

#include <sprof/base/clock.h>
#include <sprof/base/parse.h>
#include <sprof/object/jitdump.h>

#define POLL_NS (250 * NSEC_PER_MSEC)
/* Samples of a process may still arrive for this long after it has gone. */
#define LINGER_NS (10 * NSEC_PER_SEC)
/* Beyond this many, the runtimes of processes that are long gone are forgotten. */
#define MOST_RUNTIMES 16384
#define MOST_GENERATIONS 16
/* A table is stored whole each time, so it waits in proportion to its size, and to the work. */
#define EARLY_PAUSE_PER_ENTRY_NS (2 * NSEC_PER_MSEC)
#define EARLY_PAUSE_FACTOR 1000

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

struct jit_source {
	struct source base;
	struct jit_context context;
	struct u64_map processes; /* by pid */
	struct u64_map runtimes; /* by pid: an index into the table above */
	struct u64_map heirs; /* by pid: the jit_object of each process that has a parent */
};

struct jit_object {
	struct source_entry base;
	u64 polled_at; /* by a reader */
	u64 watched_until; /* by the recorder */
	struct object *parent; /* a reference to the code that it was forked with, or NULL */
	u64 forked_at;
	bool has_children; /* which may yet run any of its code */
	size_t early_inputs; /* the requests and entries that jit_collect_early() last saw */
	u64 next_early_at;
};

static void jit_deinit(struct source *source)
{
	struct jit_source *jit = (struct jit_source *)source;

	u64_map_for_each(slot, &jit->processes)
		jit_process_destroy(slot->pointer);
	u64_map_deinit(&jit->processes);
	u64_map_deinit(&jit->runtimes);
	u64_map_deinit(&jit->heirs);
}

static struct jit_process *get_process(struct source *source, const struct object *object, s32 pid)
{
	struct jit_source *jit = (struct jit_source *)source;
	struct u64_map_slot *slot = u64_map_insert(&jit->processes, (u32)pid);

	jit->context.setting = object_setting(object);
	jit->context.monotonic = source->symbolizer->is_monotonic;
	if (!slot->pointer)
		slot->pointer = jit_process_create(&jit->context, pid);
	return slot->pointer;
}

static struct jit_process *process_of(const struct source_entry *entry)
{
	return get_process(entry->source, entry->object, entry->object->key.pid);
}

static void note_runtime(struct jit_source *jit, const char *name, s32 pid)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++) {
		if (!string_starts_with(name, runtimes[i].object))
			continue;
		if (jit->runtimes.count >= MOST_RUNTIMES)
			u64_map_deinit(&jit->runtimes);
		u64_map_insert(&jit->runtimes, (u32)pid)->value = i;
	}
}

static void disinherit(struct jit_source *jit, s32 pid)
{
	const struct u64_map_slot *heir = u64_map_find(&jit->heirs, (u32)pid);

	if (!heir)
		return;
	object_unref(TAKE(((struct jit_object *)heir->pointer)->parent));
	u64_map_remove(&jit->heirs, (u32)pid);
}

/* The recorder reads the parent's files now, which tells their old entries from later ones. */
static void jit_note_fork(struct source_entry *entry, struct object *parent, u64 time)
{
	struct jit_source *jit = (struct jit_source *)entry->source;
	struct source_entry *elder = symbolizer_entry(jit->base.symbolizer, parent);
	struct jit_object *child = (struct jit_object *)entry;

	disinherit(jit, entry->object->key.pid);
	child->parent = object_ref(parent);
	child->forked_at = time;
	u64_map_insert(&jit->heirs, (u32)entry->object->key.pid)->pointer = child;
	((struct jit_object *)elder)->has_children = true;
	if (jit->base.symbolizer->options.is_collecting)
		jit_process_poll(process_of(elder));
}

/* Learns of runtimes and jitdump files. The recorder reads a new one at once, while it is there. */
static void jit_note_mapping(struct source *source, struct object *object,
			     const struct mmap_record *map)
{
	struct jit_source *jit = (struct jit_source *)source;
	const struct u64_map_slot *known = u64_map_find(&jit->processes, (u32)map->pid);
	const char *name = object_has_file(object) ? object_name(object) : "";
	struct jit_process *changed = NULL;

	if (known && jit_process_follow_successor(known->pointer))
		changed = known->pointer;
	note_runtime(jit, name, map->pid);
	/* Only execve() maps the vDSO, and it leaves none of the parent's code. */
	if (object->key.kind == OBJECT_VDSO)
		disinherit(jit, map->pid);
	if (jitdump_is_name(name)) {
		changed = get_process(source, object, map->pid);
		jit_process_set_dump(changed, map);
	}
	if (changed && source->symbolizer->options.is_collecting)
		jit_process_poll(changed);
}

static void jit_forget(struct source_entry *entry)
{
	struct jit_source *jit = (struct jit_source *)entry->source;
	const u32 pid = (u32)entry->object->key.pid;
	const struct u64_map_slot *slot = u64_map_find(&jit->processes, pid);

	if (slot)
		jit_process_destroy(slot->pointer);
	u64_map_remove(&jit->processes, pid);
	u64_map_remove(&jit->runtimes, pid);
	disinherit(jit, entry->object->key.pid);
}

/* The table that the recording stores, or else that of the runtime's files, for code at @address. */
static struct jit_table *table_to_read(struct source_entry *entry, u64 address)
{
	u64 *polled_at = &((struct jit_object *)entry)->polled_at;
	struct jit_process *process;

	if (entry->stored && (!entry->source->symbolizer->is_store_partial ||
			      jit_table_matches(&entry->stored->jit, address)->len))
		return &entry->stored->jit;
	process = process_of(entry);
	if (!*polled_at ||
	    (object_setting(entry->object).options.live && clock_now_ns() - *polled_at > POLL_NS)) {
		jit_process_poll(process);
		*polled_at = clock_now_ns();
	}
	return jit_process_table(process);
}

/*
 * Finds the code that the process of @entry inherited at @address, and gives the @table that has
 * it. Returns NULL if the process has announced code of its own there.
 */
static const struct jit_entry *find_inherited(struct source_entry *entry, u64 address,
					      struct jit_table **table)
{
	const struct jit_object *heir = (struct jit_object *)entry;

	*table = table_to_read(entry, address);
	for (int i = 0;
	     i < MOST_GENERATIONS && heir->parent && !jit_table_matches(*table, address)->len;
	     i++) {
		struct source_entry *elder =
			symbolizer_entry(entry->source->symbolizer, heir->parent);
		bool depends_on_time;
		u32 index;

		*table = table_to_read(elder, address);
		index = jit_table_find(*table, address, heir->forked_at, &depends_on_time);
		if (index != NO_ID && (*table)->entries.data[index].earliest <= heir->forked_at)
			return &(*table)->entries.data[index];
		heir = (struct jit_object *)elder;
	}
	return NULL;
}

/* A recording stores inherited code as the child's own. */
static void store_inherited(struct source_entry *entry, struct jit_table *output)
{
	CLEANUP(u64_map_deinit) struct u64_map stored = { 0 }; /* by start */
	struct jit_table *table;

	vec_for_each(address, &entry->requests) {
		const struct jit_entry *code = find_inherited(entry, *address, &table);

		if (code && !u64_map_insert(&stored, code->start)->value++)
			jit_table_add(output,
				      &(struct jit_entry){ code->start, code->end,
							   .until = TIME_UNBOUNDED },
				      strpool_text(&table->names, code->name),
				      strpool_length(&table->names, code->name));
	}
}

static void jit_resolve(struct source_entry *entry, u64 address, u64 time,
			struct resolution *resolution)
{
	struct jit_table *table = table_to_read(entry, address);
	bool depends_on_time;
	u32 index = jit_table_find(table, address, time, &depends_on_time);
	const struct jit_entry *code = index == NO_ID ? NULL : &table->entries.data[index];

	if (!code && (!entry->stored || table != &entry->stored->jit))
		code = find_inherited(entry, address, &table);
	if (code)
		resolution_set(resolution, strpool_text(&table->names, code->name), code->start,
			       code->end - code->start);
}

static u32 jit_version(struct source_entry *entry, u64 address, u64 time)
{
	bool depends_on_time;
	u32 index = jit_table_find(table_to_read(entry, address), address, time, &depends_on_time);

	/* In a live process, any address may yet get a name or another one. */
	if (!depends_on_time && !object_setting(entry->object).options.live)
		return 0;
	return index == NO_ID ? 1 : index + 2;
}

/* The remedy is the flag with which the process's runtime would name its code. */
static struct error *jit_explain(struct source_entry *entry)
{
	const struct jit_source *jit = (struct jit_source *)entry->source;
	const struct u64_map_slot *runtime =
		u64_map_find(&jit->runtimes, (u32)entry->object->key.pid);
	struct jit_process *process = process_of(entry);

	if (jit_process_refusal(process))
		return error_copy(jit_process_refusal(process));
	if (jit_process_table(process)->entries.len)
		return error_new("its runtime did not name that code, or gave the address to "
				 "several functions at unknown times");
	return error_remedy(error_new("its runtime wrote no perf map or jitdump file"), "%s",
			    runtime ? runtimes[runtime->value].remedy : ANY_REMEDY);
}

/* Makes the entry's stored table afresh. */
static struct stored_object *store_hit_code(struct source_entry *entry)
{
	struct stored_object *output = source_output(entry);

	jit_table_deinit(&output->jit);
	store_inherited(entry, &output->jit);
	jit_table_select(jit_process_table(process_of(entry)), &entry->requests, &output->jit);
	store_set_explanation(&entry->source->symbolizer->store, output, jit_explain(entry));
	output->has_new_jit = true;
	return output;
}

static void jit_collect_early(struct source_entry *entry)
{
	struct jit_object *object = (struct jit_object *)entry;
	const u64 start = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	struct stored_object *output;
	size_t inputs, known;

	if (!entry->requests.len || clock_now_ns() < object->next_early_at)
		return;
	inputs = entry->requests.len + jit_process_table(process_of(entry))->entries.len;
	if (inputs == object->early_inputs)
		return;
	object->early_inputs = inputs;
	known = source_output(entry)->jit.entries.len;
	output = store_hit_code(entry);
	output->has_new_jit = output->jit.entries.len != known;
	object->next_early_at =
		clock_now_ns() +
		MAX(output->has_new_jit * output->jit.entries.len * EARLY_PAUSE_PER_ENTRY_NS,
		    (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start) * EARLY_PAUSE_FACTOR);
}

/* Code may be announced after it has run, so the requests wait until the file is finished. */
static bool jit_collect(struct source_entry *entry, bool is_last)
{
	u64 *watched_until = &((struct jit_object *)entry)->watched_until;
	struct jit_process *process = process_of(entry);
	struct jit_table *table = jit_process_table(process), hit = { 0 };

	if (jit_process_poll(process) || !*watched_until)
		*watched_until = clock_now_ns() + LINGER_NS;
	if (is_last && entry->requests.len)
		store_hit_code(entry);
	if (is_last)
		((struct jit_object *)entry)->early_inputs =
			((struct jit_object *)entry)->next_early_at = 0;
	if (clock_now_ns() < *watched_until)
		return true;
	if (((struct jit_object *)entry)->has_children)
		return false;
	/* The process is gone, so only the code that was hit is worth keeping. */
	jit_table_select(table, &entry->requests, &hit);
	jit_table_deinit(table);
	*table = hit;
	return false;
}

const struct source_ops jit_source = {
	.size = sizeof(struct jit_source),
	.entry_size = sizeof(struct jit_object),
	.serves = object_is_jit,
	.resolve = jit_resolve,
	.explain = jit_explain,
	.collect = jit_collect,
	.collect_early = jit_collect_early,
	.forget = jit_forget,
	.deinit = jit_deinit,
	.note_mapping = jit_note_mapping,
	.note_fork = jit_note_fork,
	.version = jit_version,
};
