#include "cpu_watch.h"

#include <sprof/base/parse.h>

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#define CPU_FOLDER "/sys/devices/system/cpu"
#define UNKNOWN_INCARNATION 1

/* The kernel makes this folder afresh, with a new inode number, when the CPU comes online. */
static u64 incarnation_of(int folder, u32 cpu)
{
	char path[sizeof("cpu4294967295/topology")];
	struct stat status;

	snprintf(path, sizeof(path), "cpu%u/topology", cpu);
	return fstatat(folder, path, &status, 0) ? UNKNOWN_INCARNATION : status.st_ino;
}

void cpu_watch_update(struct cpu_watch *watch, const u32_vec *online, u32_vec *arrived)
{
	AUTO_CLOSE int folder = open(CPU_FOLDER, O_PATH | O_DIRECTORY | O_CLOEXEC);
	u64_vec *known = &watch->incarnations;

	vec_resize(known, MAX(known->len, online->len ? vec_last(online) + 1ULL : 0), 0);
	for (u32 cpu = 0; cpu < known->len; cpu++) {
		const u64 now = id_list_contains(online, cpu) ? incarnation_of(folder, cpu) : 0;

		if (now == UNKNOWN_INCARNATION && known->data[cpu])
			continue;
		if (now && now != known->data[cpu])
			vec_push(arrived, cpu);
		known->data[cpu] = now;
	}
}

void cpu_watch_deinit(struct cpu_watch *watch)
{
	vec_deinit(&watch->incarnations);
}
