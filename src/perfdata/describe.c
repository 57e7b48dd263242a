/* The features as the lines of `report --header`, in perf's words so that scripts find them. */
#include <sprof/base/limits.h>
#include <sprof/base/output.h>

#include "layout.h"
#include <sprof/perfdata/describe.h>

#include <time.h>

#define WORD_BITS 64U

struct lines {
	const struct perfdata_header *header;
	void (*add)(void *context, const char *text, bool verbose, bool brief);
	void *context;
	bool verbose;
};

static PRINTF(2, 3) void line(const struct lines *lines, const char *format, ...)
{
	AUTO_FREE char *text = FORMAT_ARGS(format);

	lines->add(lines->context, text, lines->verbose, false);
}

static void describe_cpu_counts(const struct lines *lines, struct cursor in)
{
	u32 available = cursor_u32(&in);

	line(lines, "nrcpus online : %u", cursor_u32(&in));
	line(lines, "nrcpus avail : %u", available);
}

static void describe_memory(const struct lines *lines, struct cursor in)
{
	line(lines, "total memory : %llu kB", cursor_u64(&in));
}

static void describe_command(const struct lines *lines, UNUSED struct cursor in)
{
	AUTO_FREE char *command = perfdata_command_line(lines->header);

	line(lines, "cmdline : %s", command);
}

static void describe_events(const struct lines *lines, UNUSED struct cursor in)
{
	vec_for_each(event, &lines->header->events) {
		CLEANUP(output_deinit) struct output text = output_to_memory();

		describe_event(&text, event);
		line(lines, "event : %s", output_text(&text));
	}
}

static void describe_siblings(const struct lines *lines, const char *label, struct cursor *in)
{
	for (u32 count = cursor_u32(in); count && in->left; count--) {
		const char *cpus = feature_string(in);

		if (label)
			line(lines, "sibling %-7s : %s", label, cpus);
	}
}

static void describe_cpu_topology(const struct lines *lines, struct cursor in)
{
	struct cursor counts = perfdata_feature(lines->header, FEATURE_NRCPUS), threads, ids, dies;
	u32 cpus = cursor_u32(&counts);

	describe_siblings(lines, "sockets", &in);
	threads = in;
	describe_siblings(lines, NULL, &in);
	ids = cursor_split(&in, (u64)cpus * 2 * sizeof(u32));
	describe_siblings(lines, "dies", &in);
	dies = cursor_split(&in, (u64)cpus * sizeof(u32));
	describe_siblings(lines, "threads", &threads);
	if (!ids.left)
		line(lines, "Core ID and Socket ID information is not available");
	for (u32 cpu = 0; ids.left && cpu < LIMIT_CPUS; cpu++) {
		s32 core = (s32)cursor_u32(&ids), socket = (s32)cursor_u32(&ids);
		s32 die = dies.left ? (s32)cursor_u32(&dies) : -1;

		if (die < 0)
			line(lines, "CPU %u: Core ID %d, Socket ID %d", cpu, core, socket);
		else
			line(lines, "CPU %u: Core ID %d, Die ID %d, Socket ID %d", cpu, core, die,
			     socket);
	}
}

void perfdata_cpu_sockets(const struct perfdata_header *header, u32_vec *sockets)
{
	struct cursor counts = perfdata_feature(header, FEATURE_NRCPUS);
	struct cursor in = perfdata_feature(header, FEATURE_CPU_TOPOLOGY);
	u32 cpus = cursor_u32(&counts);

	describe_siblings(NULL, NULL, &in);
	describe_siblings(NULL, NULL, &in);
	for (u32 cpu = 0; cpu < MIN(cpus, LIMIT_CPUS) && in.left >= 2 * sizeof(u32); cpu++) {
		cursor_u32(&in); /* the core */
		vec_push(sockets, cursor_u32(&in));
	}
}

static void describe_numa_topology(const struct lines *lines, struct cursor in)
{
	for (u32 count = cursor_u32(&in); count && in.left; count--) {
		u32 node = cursor_u32(&in);
		u64 total = cursor_u64(&in), unused = cursor_u64(&in);

		line(lines, "node%u meminfo  : total = %llu kB, free = %llu kB", node, total,
		     unused);
		line(lines, "node%u cpu list : %s", node, feature_string(&in));
	}
}

static void describe_pmus(const struct lines *lines, struct cursor in)
{
	CLEANUP(output_deinit) struct output text = output_to_memory();

	for (u32 count = cursor_u32(&in); count && in.left; count--) {
		u32 type = cursor_u32(&in);

		output_format(&text, "%s%s = %u", text.len ? ", " : "", feature_string(&in), type);
	}
	line(lines, "pmu mappings: %s", text.len ? output_text(&text) : "not available");
}

static void describe_groups(const struct lines *lines, struct cursor in)
{
	u64 next = 0;

	for (u32 count = cursor_u32(&in); count && in.left; count--) {
		CLEANUP(output_deinit) struct output text = output_to_memory();
		const char *name = feature_string(&in);
		u64 leader = cursor_u32(&in), end = leader + cursor_u32(&in);

		if (leader < next)
			return;
		for (next = leader; next < MIN(end, lines->header->events.len); next++)
			output_format(&text, "%s%s", next == leader ? "" : ",",
				      lines->header->events.data[next].name ?: "");
		line(lines, "group: %s{%s}", strcmp(name, "{anon_group}") != 0 ? name : "",
		     output_text(&text));
	}
}

u32 perfdata_group_size(const struct perfdata_header *header, u32 leader)
{
	struct cursor in = perfdata_feature(header, FEATURE_GROUP_DESC);
	u32 count = cursor_u32(&in);

	for (count = MIN(count, LIMIT_EVENTS); count && in.left; count--) {
		u32 first, size;

		feature_string(&in);
		first = cursor_u32(&in);
		size = cursor_u32(&in);
		if (first == leader && leader < header->events.len)
			return (u32)MIN(size, header->events.len - leader);
	}
	return 0;
}

static void describe_caches(const struct lines *lines, struct cursor in)
{
	cursor_u32(&in); /* the version */
	line(lines, "CPU cache info:");
	for (u32 count = cursor_u32(&in); count && in.left; count--) {
		u32 level = cursor_u32(&in);
		const char *type, *size;

		cursor_array(&in, 3, sizeof(u32)); /* the line size, sets and ways */
		type = feature_string(&in);
		size = feature_string(&in);
		line(lines, " L%u %-15s %8s [%s]", level, type, size, feature_string(&in));
	}
}

static void describe_sample_times(const struct lines *lines, struct cursor in)
{
	u64 first = cursor_u64(&in), last = cursor_u64(&in);

	line(lines, "time of first sample : %llu.%06llu", first / NSEC_PER_SEC,
	     first % NSEC_PER_SEC / NSEC_PER_USEC);
	line(lines, "time of last sample : %llu.%06llu", last / NSEC_PER_SEC,
	     last % NSEC_PER_SEC / NSEC_PER_USEC);
	line(lines, "sample duration : %10.3f ms", (double)(last - first) / NSEC_PER_MSEC);
}

/* Writes the set bits of @bitmap as "0-23,32", and returns their number. */
static u64 write_ranges(struct output *out, const u8 *bitmap, u64 bits)
{
	u64 count = 0, run = 0;

	for (u64 bit = 0; bit <= bits; bit++) {
		if (bit < bits && bitmap[bit / 8] >> bit % 8 & 1) {
			run++;
		} else if (run) {
			output_format(out, "%s%llu", count ? "," : "", bit - run);
			if (run > 1)
				output_format(out, "-%llu", bit - 1);
			count += run;
			run = 0;
		}
	}
	return count;
}

static void describe_memory_nodes(const struct lines *lines, struct cursor in)
{
	u64 version = cursor_u64(&in), block_size = cursor_u64(&in), count = cursor_u64(&in);

	if (version != 1)
		return;
	line(lines, "memory nodes (nr %llu, block size 0x%llx):", count, block_size);
	for (; count && in.left; count--) {
		CLEANUP(output_deinit) struct output blocks = output_to_memory();
		u64 node = cursor_u64(&in), bits, size;
		const char *unit = "BKMG";
		const u8 *bitmap;

		cursor_u64(&in);
		bits = cursor_u64(&in);
		bitmap = cursor_array(&in, bits / WORD_BITS + (bits % WORD_BITS != 0), sizeof(u64));
		if (!bitmap)
			return;
		size = write_ranges(&blocks, bitmap, bits) * block_size;
		for (; size >= KIB && unit[1]; unit++)
			size /= KIB;
		line(lines, " %3llu [%llu%c]: %s", node, size, *unit, output_text(&blocks));
	}
}

static void describe_clock_rate(const struct lines *lines, struct cursor in)
{
	line(lines, "clockid frequency: %llu MHz", cursor_u64(&in) * 1000);
}

static void describe_compression(const struct lines *lines, struct cursor in)
{
	u32 type, level;

	cursor_u32(&in); /* the version */
	type = cursor_u32(&in);
	level = cursor_u32(&in);
	line(lines, "compressed : %s, level = %d, ratio = %u",
	     type == COMPRESSION_ZSTD ? "Zstd" : "Unknown", (s32)level, cursor_u32(&in));
}

static void write_capabilities(struct output *out, struct cursor *in)
{
	for (u32 count = cursor_u32(in); count && in->left; count--) {
		output_format(out, "%s%s=", out->len ? ", " : "", feature_string(in));
		output_string(out, feature_string(in));
	}
}

static void describe_cpu_capabilities(const struct lines *lines, struct cursor in)
{
	CLEANUP(output_deinit) struct output text = output_to_memory();

	write_capabilities(&text, &in);
	line(lines, "cpu pmu capabilities: %s", text.len ? output_text(&text) : "not available");
}

static void describe_pmu_capabilities(const struct lines *lines, struct cursor in)
{
	for (u32 count = cursor_u32(&in); count && in.left; count--) {
		CLEANUP(output_deinit) struct output text = output_to_memory();

		write_capabilities(&text, &in);
		line(lines, "%s pmu capabilities: %s", feature_string(&in), output_text(&text));
	}
}

static void format_time(char *text, size_t size, u64 seconds, bool is_numeric)
{
	time_t time = (time_t)seconds;
	struct tm parts;

	if (!localtime_r(&time, &parts) ||
	    !strftime(text, size, is_numeric ? "%F %T" : "%a %b %e %T %Y", &parts))
		text[0] = '\0';
}

static void describe_clock(const struct lines *lines, struct cursor in)
{
	static const char *const names[] = {
		[CLOCK_REALTIME] = "realtime",
		[CLOCK_MONOTONIC] = "monotonic",
		[CLOCK_MONOTONIC_RAW] = "monotonic_raw",
		[CLOCK_BOOTTIME] = "boottime",
		[CLOCK_TAI] = "tai",
	};
	u32 version = cursor_u32(&in), clock = cursor_u32(&in);
	u64 real = cursor_u64(&in), own = cursor_u64(&in);
	const char *name = clock < ARRAY_SIZE(names) && names[clock] ? names[clock] : "(not found)";
	u64 microseconds = real % NSEC_PER_SEC / NSEC_PER_USEC;
	char date[64];

	if (version != CLOCK_DATA_VERSION)
		return;
	format_time(date, sizeof(date), real / NSEC_PER_SEC, true);
	line(lines, "clockid: %s (%u)", name, clock);
	line(lines, "reference time: %s.%06llu = %llu.%06llu (TOD) = %llu.%09llu (%s)", date,
	     microseconds, real / NSEC_PER_SEC, microseconds, own / NSEC_PER_SEC,
	     own % NSEC_PER_SEC, name);
}

static void describe_hybrid_topology(const struct lines *lines, struct cursor in)
{
	line(lines, "hybrid cpu system:");
	for (u32 count = cursor_u32(&in); count && in.left; count--) {
		const char *pmu = feature_string(&in);

		line(lines, "%s cpu list : %s", pmu, feature_string(&in));
	}
}

static const struct feature_form {
	const char *name;
	void (*describe)(const struct lines *lines, struct cursor in);
	const char *label; /* of a feature that is one string */
	const char *notice; /* of a feature whose presence is all that is told */
	bool verbose;
} forms[FEATURE_END_OF_KNOWN] = {
	[FEATURE_TRACING_DATA] = { "TRACING_DATA" },
	[FEATURE_BUILD_ID] = { "BUILD_ID" },
	[FEATURE_HOSTNAME] = { "HOSTNAME", .label = "hostname" },
	[FEATURE_OSRELEASE] = { "OSRELEASE", .label = "os release" },
	[FEATURE_VERSION] = { "VERSION", .label = "perf version" },
	[FEATURE_ARCH] = { "ARCH", .label = "arch" },
	[FEATURE_NRCPUS] = { "NRCPUS", describe_cpu_counts },
	[FEATURE_CPUDESC] = { "CPUDESC", .label = "cpudesc" },
	[FEATURE_CPUID] = { "CPUID", .label = "cpuid" },
	[FEATURE_TOTAL_MEM] = { "TOTAL_MEM", describe_memory },
	[FEATURE_CMDLINE] = { "CMDLINE", describe_command },
	[FEATURE_EVENT_DESC] = { "EVENT_DESC", describe_events },
	[FEATURE_CPU_TOPOLOGY] = { "CPU_TOPOLOGY", describe_cpu_topology, .verbose = true },
	[FEATURE_NUMA_TOPOLOGY] = { "NUMA_TOPOLOGY", describe_numa_topology, .verbose = true },
	[FEATURE_BRANCH_STACK] = { "BRANCH_STACK", .notice = "contains samples with branch stack" },
	[FEATURE_PMU_MAPPINGS] = { "PMU_MAPPINGS", describe_pmus },
	[FEATURE_GROUP_DESC] = { "GROUP_DESC", describe_groups },
	[FEATURE_AUXTRACE] = { "AUXTRACE",
			       .notice = "contains AUX area data (e.g. instruction trace)" },
	[FEATURE_STAT] = { "STAT", .notice = "contains stat data" },
	[FEATURE_CACHE] = { "CACHE", describe_caches, .verbose = true },
	[FEATURE_SAMPLE_TIME] = { "SAMPLE_TIME", describe_sample_times },
	[FEATURE_MEM_TOPOLOGY] = { "MEM_TOPOLOGY", describe_memory_nodes, .verbose = true },
	[FEATURE_CLOCKID] = { "CLOCKID", describe_clock_rate },
	[FEATURE_DIR_FORMAT] = { "DIR_FORMAT" },
	[FEATURE_BPF_PROG_INFO] = { "BPF_PROG_INFO" },
	[FEATURE_BPF_BTF] = { "BPF_BTF" },
	[FEATURE_COMPRESSED] = { "COMPRESSED", describe_compression },
	[FEATURE_CPU_PMU_CAPS] = { "CPU_PMU_CAPS", describe_cpu_capabilities },
	[FEATURE_CLOCK_DATA] = { "CLOCK_DATA", describe_clock },
	[FEATURE_HYBRID_TOPOLOGY] = { "HYBRID_TOPOLOGY", describe_hybrid_topology,
				      .verbose = true },
	[FEATURE_PMU_CAPS] = { "PMU_CAPS", describe_pmu_capabilities },
};

static void describe_feature(struct lines lines, const struct feature_form *form, struct cursor in)
{
	/* Each line costs far more than its bytes in the file, and no real feature is near this. */
	in.left = MIN(in.left, 4 * MIB);
	if (form->verbose) {
		AUTO_FREE char *hint =
			string_format("%s info available, use -I to display", form->name);

		lines.add(lines.context, hint, false, true);
		lines.verbose = true;
	}
	if (form->describe)
		form->describe(&lines, in);
	else if (form->label)
		line(&lines, "%s : %s", form->label, feature_string(&in));
	else if (form->notice)
		line(&lines, "%s", form->notice);
}

void perfdata_header_describe(const struct perfdata_header *header, u64 captured_at,
			      void (*add)(void *context, const char *text, bool verbose,
					  bool brief),
			      void *context)
{
	CLEANUP(output_deinit) struct output missing = output_to_memory();
	struct lines lines = { header, add, context };
	char date[64];

	format_time(date, sizeof(date), captured_at, false);
	line(&lines, "captured on    : %s", date);
	line(&lines, "header version : 1");
	line(&lines, "data offset    : %llu", header->data_offset);
	line(&lines, "data size      : %llu", header->data_size);
	line(&lines, "feat offset    : %llu", header->data_offset + header->data_size);
	for (enum perfdata_feature i = FEATURE_TRACING_DATA; i < FEATURE_END_OF_KNOWN; i++) {
		struct cursor in = perfdata_feature(header, i);

		if (in.failed)
			output_format(&missing, "%s ", forms[i].name);
		else
			describe_feature(lines, &forms[i], in);
	}
	if (!header->is_pipe)
		line(&lines, "missing features: %s", output_text(&missing));
}
