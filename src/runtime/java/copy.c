/*
 * The walk of a stack copy. The copy has addresses of code and of methods, but what is at those is
 * read later, when it may be something else. So a blob or a method is trusted only for a sample
 * within its tenure: from when it was first seen, or from when the VM last freed anything before
 * that, to when it was last seen. Quiet counters cannot extend that end: a method may have been
 * dead already, yet intact, when it was seen.
 */
#include "java.h"

#include <sprof/base/clock.h>
#include <sprof/runtime/java_step.h>

#define SIGHTING_LIMIT (1U << 17)
#define COUNTERS_LIMIT (2 * MIB)
/* No heap's segments are smaller. */
#define SEGMENT_SHIFT 6

/* The start of the hsperfdata format, which jstat reads, and of each of its entries. */
struct counters_header {
	u32 magic, version, used, overflow;
	u64 changed_at;
	u32 first_entry, entry_count;
};

struct counter_header {
	u32 size, name, length, type, data;
};

static bool counts_frees(const char *counter)
{
	/* Collector 0 is that of young objects, which unloads no code. */
	return strcmp(counter, "java.cls.unloadedClasses") == 0 ||
	       strcmp(counter, "sun.gc.collector.1.invocations") == 0 ||
	       strcmp(counter, "sun.gc.collector.2.invocations") == 0;
}

static bool sum_counters(struct cursor entries, u64 *sum)
{
	bool has_any = false;

	while (entries.left >= sizeof(struct counter_header)) {
		struct cursor name = entries, data = entries;
		struct counter_header header;

		memcpy(&header, entries.at, sizeof(header));
		if (header.size < sizeof(header))
			break;
		cursor_bytes(&entries, header.size);
		cursor_bytes(&name, header.name);
		cursor_bytes(&data, header.data);
		if (counts_frees(cursor_string(&name))) {
			*sum += cursor_u64(&data);
			has_any = true;
		}
	}
	return has_any;
}

static bool count_frees(struct java_process *process, u64 *frees)
{
	struct java_sightings *sightings = &process->sightings;
	struct target_memory *memory = &process->base.memory;
	u64 start = target_u64(memory, sightings->counters);
	struct counters_header header;
	struct cursor entries;

	sightings->scratch.len = 0;
	if (!start || !target_read(memory, start, &header, sizeof(header)) ||
	    header.used > COUNTERS_LIMIT ||
	    !target_append(memory, start, header.used, &sightings->scratch))
		return false;
	entries = cursor_make(sightings->scratch.data, sightings->scratch.len);
	cursor_bytes(&entries, header.first_entry);
	return sum_counters(entries, frees);
}

void java_watch_frees(struct java_process *process)
{
	struct java_sightings *sightings = &process->sightings;
	u64 frees = 0;

	if (!count_frees(process, &frees) || frees != sightings->frees)
		sightings->quiet_since = clock_now_ns();
	sightings->frees = frees;
	sightings->watched_at = clock_now_ns();
}

/* For something that was first seen at @now, in place of another thing or not. */
static struct java_tenure begin_tenure(struct java_process *process, u64 now, bool has_replaced)
{
	java_watch_frees(process);
	return (struct java_tenure){ has_replaced ? now : process->sightings.quiet_since, now };
}

static struct blob_sighting *sight_blob(struct java_process *process, u64 address, bool was_taken)
{
	struct java_sightings *sightings = &process->sightings;
	const struct java_blob *blob = &process->walk.blob;
	u64 now = clock_now_ns();
	struct blob_sighting *sighting;
	struct u64_map_slot *slot;

	if (!java_read_blob(&process->walk, address))
		return NULL;
	slot = u64_map_insert(&sightings->starts, blob->start);
	was_taken |= slot->value != 0;
	if (!slot->value) {
		vec_push(&sightings->blobs, (struct blob_sighting){ 0 });
		slot->value = sightings->blobs.len;
	}
	u64_map_insert(&sightings->segments, address >> SEGMENT_SHIFT)->value = slot->value;
	sighting = &sightings->blobs.data[slot->value - 1];
	if (blob->compile_id != sighting->blob.compile_id)
		sighting->tenure = begin_tenure(process, now, was_taken && sightings->has_sweeper);
	sighting->blob = *blob;
	sighting->tenure.until = now;
	return sighting;
}

RUNTIME_INLINE bool java_find_blob(struct java_walk *walk, u64 address)
{
	struct java_process *process = java_process_of(walk);
	struct java_sightings *sightings = &process->sightings;
	struct u64_map_slot *slot = u64_map_find(&sightings->segments, address >> SEGMENT_SHIFT);
	struct blob_sighting *sighting = slot ? &sightings->blobs.data[slot->value - 1] : NULL;
	u64 time = process->base.sample_time;

	if (!sighting || time > sighting->tenure.until ||
	    !java_holds(&sighting->blob.code, address))
		sighting = sight_blob(process, address, slot);
	if (!sighting)
		return false;
	walk->blob = sighting->blob;
	walk->is_doubtful = time < sighting->tenure.since;
	return true;
}

static struct method_sighting *sight_method(struct java_process *process, u64 address)
{
	struct java_sightings *sightings = &process->sightings;
	const struct java_method *method = &process->walk.method;
	u64 now = clock_now_ns();
	struct method_sighting *sighting;
	struct u64_map_slot *slot;

	if (!java_read_method(&process->walk, address) || !method->names_hash)
		return NULL;
	slot = u64_map_insert(&sightings->addresses, address);
	if (!slot->value) {
		vec_push(&sightings->methods, (struct method_sighting){ 0 });
		slot->value = sightings->methods.len;
	}
	sighting = &sightings->methods.data[slot->value - 1];
	if (method->identity != sighting->method.identity ||
	    method->names_hash != sighting->method.names_hash)
		sighting->tenure = begin_tenure(process, now, false);
	sighting->method = *method;
	sighting->tenure.until = now;
	return sighting;
}

RUNTIME_INLINE bool java_find_method(struct java_walk *walk, u64 address)
{
	struct java_process *process = java_process_of(walk);
	struct java_sightings *sightings = &process->sightings;
	struct u64_map_slot *slot = u64_map_find(&sightings->addresses, address);
	struct method_sighting *sighting = slot ? &sightings->methods.data[slot->value - 1] : NULL;
	u64 time = process->base.sample_time;

	if (!sighting || time > sighting->tenure.until)
		sighting = sight_method(process, address);
	if (!sighting)
		return false;
	walk->method = sighting->method;
	walk->is_doubtful = time < sighting->tenure.since;
	return true;
}

RUNTIME_INLINE u64 java_stack(struct java_walk *walk, u64 address)
{
	u64 word;

	return step_read_stack(java_process_of(walk)->stack, address, &word) ? word : 0;
}

void java_sightings_deinit(struct java_sightings *sightings)
{
	vec_deinit(&sightings->scratch);
	u64_map_deinit(&sightings->segments);
	u64_map_deinit(&sightings->starts);
	vec_deinit(&sightings->blobs);
	u64_map_deinit(&sightings->addresses);
	vec_deinit(&sightings->methods);
}

static u64 read_register(const struct walk_visit *visit, u32 number)
{
	return java_register(visit->frame, number, visit->registers->value[number]);
}

enum visit_result java_visit(struct runtime_process *base, const struct walk_visit *visit)
{
	struct java_process *process = (struct java_process *)base;
	struct java_walk *walk = &process->walk;
	enum visit_result result;

	if (base->is_new_walk)
		walk->java_caller_sp = 0;
	if (!object_is_jit(visit->mapping->object))
		return VISIT_KEEP;
	if (process->sightings.segments.count + process->sightings.methods.len > SIGHTING_LIMIT)
		java_sightings_deinit(&process->sightings);
	if (walk->vm.support == JAVA_WALKED && base->sample_time > process->sightings.watched_at)
		java_watch_frees(process);
	process->stack = visit->stack;
	for (u32 i = 0; i < JAVA_REGISTERS; i++)
		walk->registers[i] = read_register(visit, java_register_number(i));
	result = java_step(walk, visit->frame);
	if (walk->frame.kind)
		runtime_add_frame(visit, &walk->frame);
	return result;
}
