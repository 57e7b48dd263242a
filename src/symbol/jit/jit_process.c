#include "jit_process.h"

#include <sprof/base/clock.h>
#include <sprof/base/file.h>
#include <sprof/base/procfs.h>

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#define LIMIT_JIT_FILE_SIZE (4 * GIB)
#define LIMIT_MAP_SIZE (512 * MIB)
#define MOST_HELD_DESCRIPTORS 32
#define CHUNK_SIZE MIB
/* The end of what was read, which shows whether a map has grown or was written anew. */
#define TAIL_SIZE 64
/* File times and process start times are both counted in ticks. */
#define TICK_SLACK_NS (50 * NSEC_PER_MSEC)
/* A process that was gone before we looked may have written its map this long before. */
#define UNSEEN_LIFE_NS (5 * NSEC_PER_SEC)

struct jit_process {
	struct jit_context *context;
	s32 pid;
	struct jit_table table;
	struct error *refusal;

	s32 tid; /* a thread that lives, as the main one may not */
	s32 inner_pid; /* in its own namespace */
	uid_t owner;
	u64 born_at; /* 0 if it was never seen alive */
	u64 started_at; /* since 1970 */
	u64 from; /* when its predecessor with this pid was seen to be gone */
	u64 ended_at;
	int tmp_folder; /* held, as a container's goes with its last process; or -1 */
	bool foreign_root;

	u64 polled_at;
	u64 map_offset;
	u64 map_tail_hash;
	u64 map_read_at;

	char *dump_path;
	struct process_mapping dump_mapping;
	struct jitdump_reader dump;
	int dump_fd;
};

static bool is_live(const struct jit_process *process)
{
	return process->context->setting.options.live;
}

/* Moves @fd to @slot, if the budget of descriptors allows. */
static void hold(struct jit_process *process, int *slot, int *fd)
{
	if (*slot >= 0 || *fd < 0 || process->context->held_descriptors == MOST_HELD_DESCRIPTORS)
		return;
	process->context->held_descriptors++;
	*slot = take_fd(fd);
}

static void let_go(struct jit_process *process, int *slot)
{
	if (*slot < 0)
		return;
	process->context->held_descriptors--;
	close(take_fd(slot));
}

/* By CLOCK_BOOTTIME; 0 if the process is gone. */
static u64 read_birth(s32 pid)
{
	struct task_status status;

	return procfs_process_status((u32)pid, &status) ? MAX(1, status.born_at) : 0;
}

static s32 any_other_thread(s32 pid)
{
	AUTO_VEC u32_vec tids = { 0 };

	procfs_list_threads((u32)pid, &tids);
	vec_for_each(tid, &tids)
		if (*tid != (u32)pid)
			return (s32)*tid;
	return pid;
}

static void inspect(struct jit_process *process)
{
	const u32 pid = (u32)process->pid;
	AUTO_CLOSE int folder = -1;
	AUTO_CLOSE int root = -1;

	process->inner_pid = (s32)procfs_status_number(pid, "\nNStgid:", pid);
	process->owner = procfs_status_number(pid, "\nUid:", geteuid());
	process->born_at = read_birth(process->pid);
	process->started_at = clock_read_ns(CLOCK_REALTIME) - UNSEEN_LIFE_NS;
	if (process->born_at)
		process->started_at = clock_read_ns(CLOCK_REALTIME) -
				      clock_read_ns(CLOCK_BOOTTIME) + process->born_at;
	process->tid = any_other_thread(process->pid);
	root = process_open_root(process->pid, process->tid);
	process->foreign_root = root >= 0 ? !process_root_is_ours(root) :
					    process->inner_pid != process->pid;
	if (process->foreign_root && root >= 0)
		folder = root_open_folder(root, "/tmp");
	hold(process, &process->tmp_folder, &folder);
}

struct jit_process *jit_process_create(struct jit_context *context, s32 pid)
{
	struct jit_process *process = NEW(struct jit_process);

	*process = (struct jit_process){ .context = context,
					 .pid = pid,
					 .inner_pid = pid,
					 .owner = geteuid(),
					 .tmp_folder = -1,
					 .dump_fd = -1 };
	if (is_live(process))
		inspect(process);
	return process;
}

static void forget_dump(struct jit_process *process)
{
	let_go(process, &process->dump_fd);
	u64_map_deinit(&process->dump.name_by_index);
	free(TAKE(process->dump_path));
}

void jit_process_destroy(struct jit_process *process)
{
	forget_dump(process);
	let_go(process, &process->tmp_folder);
	jit_table_deinit(&process->table);
	error_destroy(process->refusal);
	free(process);
}

void jit_process_set_dump(struct jit_process *process, const struct mmap_record *map)
{
	if (process->dump_path && strcmp(process->dump_path, map->path) == 0)
		return;
	forget_dump(process);
	process->dump_path = string_copy(map->path);
	process->dump_mapping = (struct process_mapping){ map->pid, map->tid, map->start,
							  map->start + map->length };
	process->dump = (struct jitdump_reader){ .use_times = process->context->monotonic };
}

/* The root that the process's paths are in, or what stands for it in a finished recording. */
static int open_root(const struct jit_process *process)
{
	const char *symfs = process->context->setting.options.symfs;

	if (process->foreign_root)
		return process_open_root(process->pid, process->tid);
	return open(symfs ? symfs : "/", O_PATH | O_CLOEXEC);
}

static bool created_after(int fd, u64 time)
{
	struct statx status;

	return time && !statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &status) &&
	       (status.stx_mask & STATX_BTIME) &&
	       (u64)status.stx_btime.tv_sec > time / NSEC_PER_SEC;
}

/* Anyone can write to /tmp, and files stay there long after their pids have been reused. */
static struct error *check_file(const struct jit_process *process, int fd, const char *path,
				struct stat *status)
{
	const struct object_setting *setting = &process->context->setting;

	if (fstat(fd, status))
		return error_errno(errno, "cannot read %s", path);
	if ((u64)status->st_size > LIMIT_JIT_FILE_SIZE)
		return error_new("%s is larger than the limit of %llu GiB", path,
				 LIMIT_JIT_FILE_SIZE / GIB);
	if (setting->options.symfs)
		return NULL;
	if (status->st_uid != process->owner && (status->st_uid || status->st_nlink > 1))
		return error_new("%s is not trusted: it belongs to user %u, not to user %u", path,
				 status->st_uid, process->owner);
	if (setting->origin.other_host ||
	    timespec_ns(status->st_mtim) + TICK_SLACK_NS < process->started_at ||
	    created_after(fd, setting->origin.written_at))
		return error_new("%s is that of another process with the same pid", path);
	return NULL;
}

static bool accept_file(struct jit_process *process, int fd, const char *path, struct stat *status)
{
	if (fd < 0 && errno != ELOOP && errno != ENOEXEC)
		return false;
	error_destroy(process->refusal);
	process->refusal = fd < 0 ? error_new("%s is not trusted: it is no regular file", path) :
				    check_file(process, fd, path, status);
	return !process->refusal;
}

/* What is known of when the new part of a file was written. */
static struct jit_entry new_entry_times(const struct jit_process *process,
					const struct stat *status)
{
	struct jit_entry when = { .earliest = process->polled_at,
				  .latest = TIME_UNBOUNDED,
				  .from = process->from,
				  .until = TIME_UNBOUNDED };
	u64 age = clock_read_ns(CLOCK_REALTIME) - timespec_ns(status->st_mtim) - TICK_SLACK_NS;

	if (is_live(process))
		when.latest = clock_now_ns();
	if (is_live(process) && age < when.latest - when.earliest)
		when.latest -= age;
	return when;
}

static void read_dump(struct jit_process *process)
{
	AUTO_CLOSE int root = -1;
	AUTO_CLOSE int opened = -1;
	struct jit_entry when;
	struct stat status = { 0 };
	int fd;

	if (process->dump_fd < 0 && is_live(process))
		opened = process_open_mapped(&process->dump_mapping);
	if (process->dump_fd < 0 && opened < 0) {
		root = open_root(process);
		opened = root_open_file(root, process->dump_path, LINKS_REFUSED);
	}
	hold(process, &process->dump_fd, &opened);
	fd = opened >= 0 ? opened : process->dump_fd;
	if (!accept_file(process, fd, process->dump_path, &status))
		return;
	when = new_entry_times(process, &status);
	jit_table_parse_dump(&process->table, &process->dump, fd, (u64)status.st_size, &when);
}

static int open_map(const struct jit_process *process, const char *name)
{
	AUTO_CLOSE int folder = -1;
	AUTO_CLOSE int root = -1;

	if (process->tmp_folder >= 0)
		return root_open_file(process->tmp_folder, name, LINKS_REFUSED);
	root = open_root(process);
	folder = root_open_folder(root, "/tmp");
	return root_open_file(folder, name, LINKS_REFUSED);
}

static u64 tail_hash(int fd, u64 end)
{
	u8 tail[TAIL_SIZE];
	size_t size = MIN(end, sizeof(tail));

	return size && file_read_at(fd, tail, size, end - size) ? hash_bytes(tail, size) : 0;
}

static void read_map_lines(struct jit_process *process, int fd, u64 size,
			   const struct jit_entry *when)
{
	AUTO_FREE char *chunk = memory_resize(NULL, CHUNK_SIZE, 1);

	while (process->map_offset < size) {
		size_t length = MIN(CHUNK_SIZE, size - process->map_offset), used;

		if (!file_read_at(fd, chunk, length, process->map_offset))
			break;
		used = jit_table_parse_map(&process->table, chunk, length, when);
		if (!used)
			break;
		process->map_offset += used;
	}
	process->map_tail_hash = tail_hash(fd, process->map_offset);
	process->map_read_at = when->latest;
}

static void read_map(struct jit_process *process)
{
	AUTO_FREE char *path = string_format("/tmp/perf-%d.map", process->inner_pid);
	AUTO_CLOSE int fd = open_map(process, basename(path));
	struct jit_entry when;
	struct stat status = { 0 };
	u64 size;

	if (!accept_file(process, fd, path, &status))
		return;
	size = MIN((u64)status.st_size, LIMIT_MAP_SIZE);
	when = new_entry_times(process, &status);
	/* A JVM rewrites its whole map, so the code may date from any time since the last one. */
	if (tail_hash(fd, process->map_offset) != process->map_tail_hash) {
		process->map_offset = 0;
		when.earliest = process->map_read_at;
	}
	if (size > process->map_offset)
		read_map_lines(process, fd, size, &when);
}

bool jit_process_poll(struct jit_process *process)
{
	const u64 now = clock_now_ns();
	u64 born_at;

	if (process->ended_at)
		return false;
	born_at = is_live(process) ? read_birth(process->pid) : 0;
	/* The files may be a successor's already. */
	if (!born_at || born_at == process->born_at) {
		if (process->dump_path)
			read_dump(process);
		if (!process->dump_path || !process->dump.offset)
			read_map(process);
	}
	if (born_at && born_at == process->born_at) {
		process->polled_at = now;
		return true;
	}
	process->ended_at = born_at ? process->polled_at + 1 : now;
	forget_dump(process);
	let_go(process, &process->tmp_folder);
	return false;
}

bool jit_process_follow_successor(struct jit_process *process)
{
	u64 born_at = process->ended_at && is_live(process) ? read_birth(process->pid) : 0;

	if (!born_at || born_at == process->born_at)
		return false;
	vec_for_each(entry, &process->table.entries)
		entry->until = MIN(entry->until, process->ended_at);
	process->from = process->polled_at = process->ended_at + 1;
	process->ended_at = process->map_offset = process->map_tail_hash = 0;
	inspect(process);
	return true;
}

struct jit_table *jit_process_table(struct jit_process *process)
{
	return &process->table;
}

const struct error *jit_process_refusal(const struct jit_process *process)
{
	return process->refusal;
}
