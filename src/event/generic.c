#include "generic.h"

#include <sprof/base/output.h>
#include <sprof/event/spec.h>

#include <strings.h>

#define HARDWARE(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config
#define SOFTWARE(config) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config
#define MOST_SPELLINGS 4

const struct generic_event generic_events[] = {
	{ HARDWARE(CPU_CYCLES), "cycles", "cpu-cycles", "cpu_cycles" },
	{ HARDWARE(INSTRUCTIONS), "instructions", NULL, "inst_retired" },
	{ HARDWARE(CACHE_REFERENCES), "cache-references", NULL, "l1d_cache" },
	{ HARDWARE(CACHE_MISSES), "cache-misses", NULL, "l1d_cache_refill" },
	{ HARDWARE(BRANCH_INSTRUCTIONS), "branches", "branch-instructions", "br_retired" },
	{ HARDWARE(BRANCH_MISSES), "branch-misses", NULL, "br_mis_pred" },
	{ HARDWARE(BUS_CYCLES), "bus-cycles", NULL, "bus_cycles" },
	{ HARDWARE(STALLED_CYCLES_FRONTEND), "stalled-cycles-frontend", "idle-cycles-frontend",
	  "stall_frontend" },
	{ HARDWARE(STALLED_CYCLES_BACKEND), "stalled-cycles-backend", "idle-cycles-backend",
	  "stall_backend" },
	{ HARDWARE(REF_CPU_CYCLES), "ref-cycles" },
	{ SOFTWARE(CPU_CLOCK), "cpu-clock" },
	{ SOFTWARE(TASK_CLOCK), "task-clock" },
	{ SOFTWARE(PAGE_FAULTS), "page-faults", "faults" },
	{ SOFTWARE(CONTEXT_SWITCHES), "context-switches", "cs" },
	{ SOFTWARE(CPU_MIGRATIONS), "cpu-migrations", "migrations" },
	{ SOFTWARE(PAGE_FAULTS_MIN), "minor-faults" },
	{ SOFTWARE(PAGE_FAULTS_MAJ), "major-faults" },
	{ SOFTWARE(ALIGNMENT_FAULTS), "alignment-faults" },
	{ SOFTWARE(EMULATION_FAULTS), "emulation-faults" },
	{ SOFTWARE(DUMMY), "dummy" },
	{ SOFTWARE(BPF_OUTPUT), "bpf-output" },
	{ SOFTWARE(CGROUP_SWITCHES), "cgroup-switches" },
	{ 0 },
};

/* Each table is indexed by the kernel's number, and its first spellings are the ones printed. */
typedef const char *const spellings[MOST_SPELLINGS];

static spellings caches[PERF_COUNT_HW_CACHE_MAX] = {
	{ "L1-dcache", "l1-d", "l1d", "L1-data" },
	{ "L1-icache", "l1-i", "l1i", "L1-instruction" },
	{ "LLC", "L2" },
	{ "dTLB", "d-tlb", "Data-TLB" },
	{ "iTLB", "i-tlb", "Instruction-TLB" },
	{ "branch", "bpu", "btb", "bpc" },
	{ "node" },
};
static spellings operations[PERF_COUNT_HW_CACHE_OP_MAX] = {
	{ "load", "loads", "read" },
	{ "store", "stores", "write" },
	{ "prefetch", "prefetches" },
};
static spellings results[PERF_COUNT_HW_CACHE_RESULT_MAX] = {
	{ "refs", "reference", "ops", "access" },
	{ "misses", "miss" },
};

/* Consumes a word of @table and the dash after it. Returns its index, or @fallback. */
static u64 take_word(const char **text, const spellings *table, size_t count, u64 fallback)
{
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < MOST_SPELLINGS && table[i][j]; j++) {
			size_t length = strlen(table[i][j]);
			const char *rest;

			if (strncasecmp(*text, table[i][j], length) != 0)
				continue;
			rest = *text + length;
			if (!*rest || (*rest == '-' && rest[1])) {
				*text = rest + (*rest == '-');
				return i;
			}
		}
	}
	return fallback;
}

static bool find_cache_event(const char *name, struct generic_event *event)
{
	u64 cache = take_word(&name, caches, ARRAY_SIZE(caches), PERF_COUNT_HW_CACHE_MAX);
	u64 operation =
		take_word(&name, operations, ARRAY_SIZE(operations), PERF_COUNT_HW_CACHE_OP_READ);
	u64 result =
		take_word(&name, results, ARRAY_SIZE(results), PERF_COUNT_HW_CACHE_RESULT_ACCESS);

	*event = (struct generic_event){ PERF_TYPE_HW_CACHE,
					 generic_cache_config(cache, operation, result) };
	return cache != PERF_COUNT_HW_CACHE_MAX && !*name;
}

bool generic_event_find(const char *name, struct generic_event *event)
{
	for (const struct generic_event *known = generic_events; known->name; known++) {
		if (strcmp(name, known->name) == 0 ||
		    (known->synonym && strcmp(name, known->synonym) == 0)) {
			*event = *known;
			return true;
		}
	}
	return find_cache_event(name, event);
}

char *generic_cache_name(u64 config)
{
	u64 cache = config & 0xff, operation = config >> 8 & 0xff, result = config >> 16;

	if (cache >= ARRAY_SIZE(caches) || operation >= ARRAY_SIZE(operations) ||
	    result >= ARRAY_SIZE(results))
		return NULL;
	if (result == PERF_COUNT_HW_CACHE_RESULT_ACCESS)
		return string_format("%s-%s", caches[cache][0], operations[operation][1]);
	return string_format("%s-%s-%s", caches[cache][0], operations[operation][0],
			     results[result][0]);
}

static char *name_without_modifiers(const struct perf_event_attr *attr)
{
	/* A hybrid CPU's events hold their PMU's type in the upper half. */
	u64 config = attr->config & PERF_HW_EVENT_MASK;
	char *name;

	for (const struct generic_event *known = generic_events; known->name; known++)
		if (known->type == attr->type && known->config == config)
			return string_copy(known->name);
	switch (attr->type) {
	case PERF_TYPE_HARDWARE:
		return string_copy("unknown-hardware");
	case PERF_TYPE_SOFTWARE:
		return string_copy("unknown-software");
	case PERF_TYPE_HW_CACHE:
		name = generic_cache_name(config);
		return name ? name : string_copy("unknown-cache");
	case PERF_TYPE_BREAKPOINT:
		return string_format("mem:0x%llx", attr->bp_addr);
	default:
		return string_format("raw 0x%llx", attr->config);
	}
}

static void write_modifiers(struct output *out, const struct perf_event_attr *attr)
{
	bool has_levels = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;

	if (has_levels)
		output_format(out, "%s%s%s", attr->exclude_kernel ? "" : "k",
			      attr->exclude_user ? "" : "u", attr->exclude_hv ? "" : "h");
	output_repeat(out, 'p', (s64)attr->precise_ip);
	if (attr->exclude_host || attr->exclude_guest == (has_levels || attr->precise_ip))
		output_format(out, "%s%s", attr->exclude_host ? "" : "H",
			      attr->exclude_guest ? "" : "G");
}

char *event_attr_name(const struct perf_event_attr *attr)
{
	CLEANUP(output_deinit) struct output modifiers = output_to_memory();
	AUTO_FREE char *name = NULL;

	if (attr->type == PERF_TYPE_TRACEPOINT)
		return string_copy("unknown tracepoint");
	if (attr->type >= PERF_TYPE_MAX)
		return string_format("unknown attr type: %u", attr->type);
	name = name_without_modifiers(attr);
	write_modifiers(&modifiers, attr);
	return string_format("%s%s%s", name, modifiers.len ? ":" : "", output_text(&modifiers));
}
