#include <sprof/base/procfs.h>

#include <sprof/base/clock.h>
#include <sprof/base/file.h>
#include <sprof/base/limits.h>
#include <sprof/base/parse.h>

#include <errno.h>
#include <fcntl.h>

#define ONLINE_CPUS "/sys/devices/system/cpu/online"
#define STATUS_LIMIT MIB
#define STAT_LIMIT (64 * MIB)
#define PF_EXITING 0x00000004U
#define PF_FORKNOEXEC 0x00000040U
#define PF_KTHREAD 0x00200000U

/* The fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
	STAT_STATE = 3,
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_USER = 14,
	STAT_KERNEL = 15,
	STAT_THREADS = 20,
	STAT_BIRTH = 22,
};

/* The columns of a CPU's line in /proc/stat. */
enum {
	CPU_USER,
	CPU_NICE,
	CPU_SYSTEM,
	CPU_IDLE,
	CPU_IOWAIT,
	CPU_IRQ,
	CPU_SOFTIRQ,
	CPU_COLUMNS
};

static u64 ticks_to_ns(u64 ticks)
{
	return ticks * (NSEC_PER_SEC / (u64)sysconf(_SC_CLK_TCK));
}

char *procfs_read(const char *path, size_t limit)
{
	AUTO_VEC byte_vec content = { 0 };
	AUTO(error_destroy) struct error *error = file_read(path, limit, &content);

	return error ? NULL : (char *)TAKE(content.data);
}

bool procfs_is_ours(void)
{
	return file_read_integer(0, "/proc/self/stat") == getpid();
}

struct error *procfs_online_cpus(u32_vec *cpus)
{
	AUTO_FREE char *list = file_read_line(ONLINE_CPUS);

	if (!list)
		return error_remedy(error_new("cannot read " ONLINE_CPUS), "mount sysfs on /sys");
	return error_context(parse_id_list(list, LIMIT_CPUS - 1, cpus), ONLINE_CPUS);
}

static void list_numbers(const char *path, u32_vec *numbers)
{
	AUTO(closedir) DIR *folder = opendir(path);

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		char *end;
		u32 number = (u32)strtoul(entry->d_name, &end, 10);

		if (number && !*end)
			vec_push(numbers, number);
	}
}

void procfs_list_processes(u32_vec *pids)
{
	list_numbers("/proc", pids);
}

void procfs_list_threads(u32 pid, u32_vec *tids)
{
	AUTO_FREE char *path = string_format("/proc/%u/task", pid);

	list_numbers(path, tids);
}

u32 procfs_status_number(u32 tid, const char *label, u32 fallback)
{
	AUTO_FREE char *path = string_format("/proc/%u/status", tid);
	AUTO_FREE char *text = procfs_read(path, STATUS_LIMIT);
	const char *line = text ? strstr(text, label) : NULL;
	const char *tab = line ? memrchr(line, '\t', strcspn(line + 1, "\n") + 1) : NULL;

	return tab ? (u32)strtoul(tab, NULL, 10) : fallback;
}

u32 procfs_process_of(u32 tid)
{
	return procfs_status_number(tid, "\nTgid:", 0);
}

char *procfs_command_line(u32 tid, size_t limit)
{
	AUTO_FREE char *path = string_format("/proc/%u/cmdline", tid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_FREE char *text = fd < 0 ? NULL : NEW_ARRAY(char, limit);
	ssize_t length = text ? read(fd, text, limit) : 0;

	if (fd < 0)
		return NULL;
	errno = 0;
	/* A program that rewrites its arguments pads them with NULs. One at the limit separates two. */
	if (length > 1 && (size_t)length == limit && text[length - 2] && !text[length - 1])
		text[length - 1] = ' ';
	while (length > 0 && !text[length - 1])
		length--;
	for (ssize_t i = 0; i < length; i++)
		if (!text[i])
			text[i] = ' ';
	return length > 0 ? string_copy_n(text, (size_t)length) : NULL;
}

bool procfs_parse_status(const char *text, struct task_status *status)
{
	/* The name may hold anything, brackets and line breaks too. */
	const char *name = strchr(text, '(');
	char *at = name ? strrchr(name, ')') : NULL;
	u64 fields[STAT_BIRTH + 1] = { 0 };

	if (!at || strlen(at) < strlen(") S"))
		return false;
	*status = (struct task_status){ .ended = at[2] == 'Z' || at[2] == 'X',
					.running = at[2] == 'R' };
	memcpy(status->comm, name + 1, MIN((size_t)(at - name - 1), sizeof(status->comm) - 1));
	at += strlen(") S");
	for (size_t i = STAT_STATE + 1; i < ARRAY_SIZE(fields); i++)
		fields[i] = strtoull(at, &at, 10);
	status->kernel_thread = fields[STAT_FLAGS] & PF_KTHREAD;
	status->exiting = fields[STAT_FLAGS] & PF_EXITING;
	status->has_called_exec = !(fields[STAT_FLAGS] & PF_FORKNOEXEC);
	status->parent = (u32)fields[STAT_PARENT];
	status->born_at = ticks_to_ns(fields[STAT_BIRTH]);
	status->thread_count = (u32)fields[STAT_THREADS];
	status->user_ns = ticks_to_ns(fields[STAT_USER]);
	status->kernel_ns = ticks_to_ns(fields[STAT_KERNEL]);
	return true;
}

static bool read_status(const char *path, struct task_status *status)
{
	AUTO_FREE char *text = procfs_read(path, STATUS_LIMIT);

	return text && procfs_parse_status(text, status);
}

bool procfs_process_status(u32 pid, struct task_status *status)
{
	AUTO_FREE char *path = string_format("/proc/%u/stat", pid);

	return read_status(path, status);
}

bool procfs_thread_status(u32 tid, struct task_status *status)
{
	AUTO_FREE char *path = string_format("/proc/%u/task/%u/stat", tid, tid);

	return read_status(path, status);
}

void procfs_busy_time(const u32_vec *cpus, u64 *user_ns, u64 *kernel_ns)
{
	static const char label[] = "\ncpu";
	AUTO_FREE char *text = procfs_read("/proc/stat", STAT_LIMIT);

	*user_ns = *kernel_ns = 0;
	for (char *at = text; at && (at = strstr(at, label));) {
		u32 cpu = (u32)strtoul(at + strlen(label), &at, 10);
		u64 ticks[CPU_COLUMNS];

		if (!id_list_contains(cpus, cpu))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(ticks); i++)
			ticks[i] = strtoull(at, &at, 10);
		*user_ns += ticks_to_ns(ticks[CPU_USER] + ticks[CPU_NICE]);
		*kernel_ns += ticks_to_ns(ticks[CPU_SYSTEM] + ticks[CPU_IRQ] + ticks[CPU_SOFTIRQ]);
	}
}

s64 procfs_clock_offset_ns(void)
{
	static const char label[] = "monotonic";
	AUTO_FREE char *line = file_read_line("/proc/self/timens_offsets");
	char *at;
	s64 seconds;

	if (!line || !string_starts_with(line, label))
		return 0;
	seconds = strtoll(line + strlen(label), &at, 10);
	return seconds * (s64)NSEC_PER_SEC + strtoll(at, NULL, 10);
}

u64 procfs_record_time_now(void)
{
	return clock_now_ns() - (u64)procfs_clock_offset_ns();
}
