#include "synthesize.h"

#include <sprof/base/procfs.h>

#include <sys/stat.h>

static const char *const names[NR_NAMESPACES] = {
	[NET_NS_INDEX] = "net",	      [UTS_NS_INDEX] = "uts",	[IPC_NS_INDEX] = "ipc",
	[PID_NS_INDEX] = "pid",	      [USER_NS_INDEX] = "user", [MNT_NS_INDEX] = "mnt",
	[CGROUP_NS_INDEX] = "cgroup",
};

static void put_namespaces(const struct synthesis *synthesis, u32 pid, u32 tid)
{
	struct record_origin origin = synthesis_origin(synthesis, (s32)pid, (s32)tid);
	struct {
		u32 pid, tid;
		u64 count;
		struct perf_ns_link_info links[NR_NAMESPACES];
	} body = { pid, tid, NR_NAMESPACES };
	bool has_any = false;

	for (size_t i = 0; i < NR_NAMESPACES; i++) {
		AUTO_FREE char *path = string_format("/proc/%u/task/%u/ns/%s", pid, tid, names[i]);
		struct stat status;

		if (stat(path, &status))
			continue;
		body.links[i] = (struct perf_ns_link_info){ status.st_dev, status.st_ino };
		has_any = true;
	}
	if (has_any)
		record_encode_other(synthesis->to, synthesis->attr, &origin, PERF_RECORD_NAMESPACES,
				    0, &body, sizeof(body));
}

void synthesize_namespaces(const struct synthesis *synthesis, u32 pid)
{
	AUTO_VEC u32_vec tids = { 0 };

	procfs_list_threads(pid, &tids);
	vec_for_each(tid, &tids)
		put_namespaces(synthesis, pid, *tid);
}
