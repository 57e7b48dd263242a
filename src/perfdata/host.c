/* The features that describe this machine, from /proc and /sys. */
#include <sprof/base/file.h>
#include <sprof/base/limits.h>
#include <sprof/base/parse.h>
#include <sprof/base/version.h>

#include "layout.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <time.h>

#define CPU_PATH "/sys/devices/system/cpu"
#define NODE_PATH "/sys/devices/system/node"
#define PMU_PATH "/sys/bus/event_source/devices"
#define CACHE_FEATURE_VERSION 1U
/* Enough for the first CPU. To describe all, the kernel may interrupt each. */
#define FACTS_SIZE 1024U

u64 host_real_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (u64)now.tv_sec * NSEC_PER_SEC + (u64)now.tv_nsec;
}

void host_boot_id(char id[BOOT_ID_SIZE])
{
	AUTO_FREE char *text = file_read_line("/proc/sys/kernel/random/boot_id");

	memset(id, 0, BOOT_ID_SIZE);
	snprintf(id, BOOT_ID_SIZE, "%s", text ?: "");
}

static void add_string(struct perfdata_header *header, enum perfdata_feature feature,
		       const char *text)
{
	if (text)
		feature_put_string(header_begin_feature(header, feature), text);
}

/* Reads the start of a file of "key: value" lines. */
static void read_facts(const char *path, char facts[FACTS_SIZE])
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, facts, FACTS_SIZE - 1);

	facts[MAX(size, 0)] = '\0';
}

/* The value after the first @key, for the caller to free, or NULL. */
static char *fact(const char *facts, const char *key)
{
	const char *at = strstr(facts, key);

	at = at ? strchr(at, ':') : NULL;
	if (!at)
		return NULL;
	at += 1 + strspn(at + 1, " \t");
	return string_copy_n(at, strcspn(at, "\n"));
}

static u64 numeric_fact(const char *facts, const char *key)
{
	AUTO_FREE char *text = fact(facts, key);

	return text ? strtoull(text, NULL, 10) : 0;
}

static void add_cpu_model(struct perfdata_header *header)
{
	AUTO_FREE char *model = NULL, *vendor = NULL, *id = NULL;
	char facts[FACTS_SIZE];

	read_facts("/proc/cpuinfo", facts);
	model = fact(facts, "\nmodel name");
	vendor = fact(facts, "\nvendor_id");
	if (vendor)
		id = string_format("%s,%llu,%llu,%llu", vendor, numeric_fact(facts, "\ncpu family"),
				   numeric_fact(facts, "\nmodel\t"),
				   numeric_fact(facts, "\nstepping"));
	else
		id = file_read_line(CPU_PATH "/cpu0/regs/identification/midr_el1");
	add_string(header, FEATURE_CPUDESC, model);
	add_string(header, FEATURE_CPUID, id);
}

static void read_id_list(const char *path, u32_vec *ids)
{
	AUTO_FREE char *text = file_read_line("%s", path);

	if (text)
		error_destroy(parse_id_list(text, LIMIT_CPUS - 1, ids));
}

/* Appends the distinct values of a topology file, with their count before them. */
static void put_siblings(byte_vec *to, u32 cpus, const char *file)
{
	CLEANUP(strpool_deinit) struct strpool lists = { 0 };

	for (u32 cpu = 0; cpu < cpus; cpu++) {
		AUTO_FREE char *list = file_read_line(CPU_PATH "/cpu%u/topology/%s", cpu, file);

		strpool_intern(&lists, list);
	}
	bytes_put_u32(to, (u32)strpool_count(&lists) - 1);
	for (str_id id = 1; id < strpool_count(&lists); id++)
		feature_put_string(to, strpool_text(&lists, id));
}

static u32 topology_id(u32 cpu, const char *file)
{
	return (u32)file_read_integer(-1, CPU_PATH "/cpu%u/topology/%s", cpu, file);
}

static void add_cpu_topology(struct perfdata_header *header, u32 cpus)
{
	byte_vec *to = header_begin_feature(header, FEATURE_CPU_TOPOLOGY);

	put_siblings(to, cpus, "core_siblings_list");
	put_siblings(to, cpus, "thread_siblings_list");
	for (u32 cpu = 0; cpu < cpus; cpu++) {
		bytes_put_u32(to, topology_id(cpu, "core_id"));
		bytes_put_u32(to, topology_id(cpu, "physical_package_id"));
	}
	/* With no dies the count is still there, so that a pipe's padding is not taken for it. */
	put_siblings(to, cpus, "die_cpus_list");
	for (u32 cpu = 0; cpu < cpus; cpu++)
		bytes_put_u32(to, topology_id(cpu, "die_id"));
}

static void add_numa_topology(struct perfdata_header *header)
{
	AUTO_VEC u32_vec nodes = { 0 };
	byte_vec *to;

	read_id_list(NODE_PATH "/online", &nodes);
	if (!nodes.len)
		return;
	to = header_begin_feature(header, FEATURE_NUMA_TOPOLOGY);
	bytes_put_u32(to, (u32)nodes.len);
	vec_for_each(node, &nodes) {
		AUTO_FREE char *path = string_format(NODE_PATH "/node%u/meminfo", *node);
		AUTO_FREE char *cpus = file_read_line(NODE_PATH "/node%u/cpulist", *node);
		char facts[FACTS_SIZE];

		read_facts(path, facts);
		bytes_put_u32(to, *node);
		bytes_put_u64(to, numeric_fact(facts, "MemTotal"));
		bytes_put_u64(to, numeric_fact(facts, "MemFree"));
		feature_put_string(to, cpus ?: "");
	}
}

static void set_count(byte_vec *feature, size_t offset, u32 count)
{
	memcpy(feature->data + offset, &count, sizeof(count));
}

static void add_pmus(struct perfdata_header *header)
{
	AUTO(closedir) DIR *folder = opendir(PMU_PATH);
	byte_vec *to = header_begin_feature(header, FEATURE_PMU_MAPPINGS);
	u32 count = 0;

	bytes_put_u32(to, 0);
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		s64 type = file_read_integer(-1, PMU_PATH "/%s/type", entry->d_name);

		if (type < 0)
			continue;
		bytes_put_u32(to, (u32)type);
		feature_put_string(to, entry->d_name);
		set_count(to, 0, ++count);
	}
}

static void put_cache(byte_vec *to, const char *folder)
{
	static const char *const numbers[] = { "level", "coherency_line_size", "number_of_sets",
					       "ways_of_associativity" };
	static const char *const strings[] = { "type", "size", "shared_cpu_list" };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		bytes_put_u32(to, (u32)file_read_integer(0, "%s/%s", folder, numbers[i]));
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
		AUTO_FREE char *text = file_read_line("%s/%s", folder, strings[i]);

		feature_put_string(to, text ?: "");
	}
}

static void add_caches(struct perfdata_header *header, u32 cpus)
{
	byte_vec *to = header_begin_feature(header, FEATURE_CACHE);
	bool any_cpu_has_it = true;
	u32 count = 0;

	bytes_put_u32(to, CACHE_FEATURE_VERSION);
	bytes_put_u32(to, 0);
	for (u32 index = 0; any_cpu_has_it; index++) {
		any_cpu_has_it = false;
		for (u32 cpu = 0; cpu < cpus; cpu++) {
			AUTO_FREE char *folder =
				string_format(CPU_PATH "/cpu%u/cache/index%u", cpu, index);

			/* A shared cache is listed under the first of its CPUs. */
			if (file_read_integer(-1, "%s/shared_cpu_list", folder) != cpu)
				continue;
			any_cpu_has_it = true;
			put_cache(to, folder);
			set_count(to, sizeof(u32), ++count);
		}
	}
}

void host_add_features(struct perfdata_header *header)
{
	AUTO_VEC u32_vec present = { 0 };
	struct sysinfo memory;
	struct utsname names;
	byte_vec *counts;
	u32 cpus;

	add_string(header, FEATURE_VERSION, "sprof " SPROF_VERSION);
	if (!uname(&names)) {
		add_string(header, FEATURE_HOSTNAME, names.nodename);
		add_string(header, FEATURE_OSRELEASE, names.release);
		add_string(header, FEATURE_ARCH, names.machine);
	}
	if (!sysinfo(&memory))
		bytes_put_u64(header_begin_feature(header, FEATURE_TOTAL_MEM),
			      (u64)memory.totalram * memory.mem_unit / KIB);
	read_id_list(CPU_PATH "/present", &present);
	cpus = present.len ? vec_last(&present) + 1 : (u32)get_nprocs_conf();
	counts = header_begin_feature(header, FEATURE_NRCPUS);
	bytes_put_u32(counts, cpus);
	bytes_put_u32(counts, (u32)sysconf(_SC_NPROCESSORS_ONLN));
	add_cpu_model(header);
	add_cpu_topology(header, cpus);
	add_numa_topology(header);
	add_pmus(header);
	add_caches(header, cpus);
}
