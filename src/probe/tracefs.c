#include "tracefs.h"

#include <sprof/base/file.h>
#include <sprof/object/process.h>

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <sys/syscall.h>

#define MOUNT_POINT "/sys/kernel/tracing"
#define FILE_SIZE_LIMIT (256 * MIB)
/* The calls that a kretprobe can follow at once. The default is too few for one that sleeps. */
#define CALLS_IN_PROGRESS "2048"

static const char *const definition_files[] = { "uprobe_events", "kprobe_events" };

/* A mount that is attached nowhere, which nobody else sees and which ends with its descriptor. */
static int mount_privately(void)
{
	AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
}

struct error *tracefs_open(int *root)
{
	if (faccessat(AT_FDCWD, MOUNT_POINT "/trace", W_OK, AT_EACCESS) == 0)
		*root = open(MOUNT_POINT, O_PATH | O_DIRECTORY | O_CLOEXEC);
	else
		*root = mount_privately();
	if (*root >= 0)
		return NULL;
	return error_remedy(error_errno(errno, "probes need tracefs, which cannot be mounted"),
			    "mount it for writing: sudo mount -t tracefs nodev " MOUNT_POINT);
}

char *tracefs_read(int root, const char *path)
{
	AUTO_CLOSE int fd = openat(root, path, O_RDONLY | O_CLOEXEC);
	AUTO_VEC byte_vec text = { 0 };
	AUTO(error_destroy)
	struct error *error = fd < 0 ? NULL : file_read_fd(fd, path, FILE_SIZE_LIMIT, &text);

	return error ? NULL : (char *)TAKE(text.data);
}

/* Returns 0 or an errno. O_TRUNC would remove everybody's probes. */
static int append_line(int root, const char *path, const char *line)
{
	AUTO_CLOSE int fd = openat(root, path, O_WRONLY | O_APPEND | O_CLOEXEC);

	return fd < 0 ? errno : file_write_all(fd, line, strlen(line));
}

/* A definition can hold no space, so it names the file by a descriptor. */
static int define_in_file(int root, const char *head, const struct probe_site *site)
{
	AUTO_CLOSE int file = path_open_file(site->place);
	AUTO_FREE char *line = NULL;

	if (file < 0)
		return errno;
	line = string_format("%s /proc/self/fd/%d:0x%llx(0x%llx)\n", head, file, site->offset,
			     site->semaphore);
	return append_line(root, definition_files[false], line);
}

static int define_in_kernel(int root, const char *head, const struct probe_site *site)
{
	AUTO_FREE char *line = string_format("%s %s\n", head, site->place);

	return append_line(root, definition_files[true], line);
}

struct error *tracefs_define(int root, const char *group, const char *name, struct probe *probe)
{
	bool in_kernel = probe_kind_is_kernel(probe->kind);
	const char *type = !probe_kind_is_return(probe->kind) ? "p" :
			   in_kernel			      ? "r" CALLS_IN_PROGRESS :
								"r";
	AUTO_FREE char *head = string_format("%s:%s/%s", type, group, name);
	AUTO_FREE char *id_path = string_format("events/%s/%s/id", group, name);
	AUTO_FREE char *id = NULL;

	/* Each further definition of one name adds a site to it. */
	vec_for_each(site, &probe->sites) {
		int errnum = in_kernel ? define_in_kernel(root, head, site) :
					 define_in_file(root, head, site);

		/* Two mounts of an overlay can show one file as two. */
		if (errnum && errnum != EEXIST)
			return error_context(probe_explain_refusal(probe, errnum), "%s",
					     site->place);
	}
	id = tracefs_read(root, id_path);
	probe->tracepoint = id ? strtoull(id, NULL, 10) : 0;
	return probe->tracepoint ? NULL : error_new("tracefs does not show %s", id_path);
}

bool tracefs_remove(int root, bool (*is_doomed)(const char *group, const void *context),
		    const void *context)
{
	bool is_done = true;

	for (size_t i = 0; i < ARRAY_SIZE(definition_files); i++) {
		AUTO_FREE char *text = tracefs_read(root, definition_files[i]);

		/* A line is "TYPE:GROUP/NAME PLACE". */
		for (char *rest = text; rest && *rest;) {
			char *line = strsep(&rest, "\n");
			const char *type = strsep(&line, ":"), *group = strsep(&line, "/");
			const char *name = strsep(&line, " ");
			AUTO_FREE char *removal = NULL;

			if (!type || !name || !is_doomed(group, context))
				continue;
			removal = string_format("-:%s/%s\n", group, name);
			is_done &= append_line(root, definition_files[i], removal) != EBUSY;
		}
	}
	return is_done;
}
