#include <sprof/collect/topology.h>

#include <sprof/base/file.h>
#include <sprof/base/parse.h>

#include <ctype.h>

#define UNKNOWN INT64_MIN

/* A kernel without NUMA has no links to nodes, and all its memory is node 0. */
static unsigned long node_of(const char *folder)
{
	AUTO(closedir) DIR *entries = opendir(folder);

	for (const struct dirent *entry; entries && (entry = readdir(entries));)
		if (string_starts_with(entry->d_name, "node") &&
		    isdigit((u8)entry->d_name[strlen("node")]))
			return strtoul(entry->d_name + strlen("node"), NULL, 10);
	return 0;
}

/* A cache is known by the first CPU that shares it, as not every kernel gives it an id. */
static struct error *name_cache(const char *folder, const char *die, u32 wanted, char **name)
{
	s64 found = 0, first_cpu = 0, level;

	for (u32 i = 0; (level = file_read_integer(0, "%s/cache/index%u/level", folder, i)); i++) {
		AUTO_FREE char *cpus =
			file_read_line("%s/cache/index%u/shared_cpu_list", folder, i);

		if (!cpus || level <= found || (wanted && level != wanted))
			continue;
		found = level;
		first_cpu = strtol(cpus, NULL, 10);
	}
	if (!found)
		return error_new("%s/cache describes no such cache", folder);
	*name = string_format("%s-L%lld-ID%lld", die, found, first_cpu);
	return NULL;
}

static struct error *name_part(const char *folder, const char *whole, const char *letters,
			       const char *file, char **name)
{
	s64 id = file_read_integer(UNKNOWN, "%s/topology/%s", folder, file);

	if (id == UNKNOWN)
		return error_new("the kernel has no %s/topology/%s", folder, file);
	*name = string_format("%s%s%lld", whole, letters, id);
	return NULL;
}

struct error *topology_place_name(const char *sysfs, u32 cpu, enum place_kind kind, u32 cache_level,
				  char **name)
{
	AUTO_FREE char *folder = string_format("%s/devices/system/cpu/cpu%u", sysfs ?: "/sys", cpu);
	AUTO_FREE char *socket = NULL;
	AUTO_FREE char *die = NULL;
	s64 die_id;

	if (kind == PLACE_CPU || kind == PLACE_NODE) {
		*name = kind == PLACE_CPU ? string_format("CPU%u", cpu) :
					    string_format("N%lu", node_of(folder));
		return NULL;
	}
	TRY(name_part(folder, "", "S", "physical_package_id", &socket));
	/* Where dies are not described, as on arm64, the id is absent or -1. */
	die_id = file_read_integer(0, "%s/topology/die_id", folder);
	die = string_format("%s-D%lld", socket, MAX(die_id, 0));
	if (kind == PLACE_CORE)
		return name_part(folder, die, "-C", "core_id", name);
	if (kind == PLACE_CLUSTER)
		return name_part(folder, die, "-CLS", "cluster_id", name);
	if (kind == PLACE_CACHE)
		return name_cache(folder, die, cache_level, name);
	*name = kind == PLACE_DIE ? TAKE(die) : TAKE(socket);
	return NULL;
}
