#include "fake_sysfs.h"

#include "unit.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

int fake_sysfs_create(void **state)
{
	*state = string_copy("/tmp/sprof-sysfs-XXXXXX");
	return mkdtemp(*state) ? 0 : -1;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
			UNUSED struct FTW *walk)
{
	return remove(path);
}

int fake_sysfs_remove(void **state)
{
	AUTO_FREE char *root = *state;

	return nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void fake_sysfs_write(const char *root, const char *path, const char *text)
{
	AUTO_FREE char *full = string_format("%s/%s", root, path);
	FILE *file;

	for (char *slash = full + strlen(root) + 1; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		mkdir(full, 0700);
	}
	file = fopen(full, "w");
	assert_non_null(file);
	fprintf(file, "%s\n", text);
	fclose(file);
}

static void add_tracepoint(const char *root, const char *path, int id, const char *print)
{
	AUTO_FREE char *id_path = string_format("kernel/tracing/events/%s/id", path);
	AUTO_FREE char *format_path = string_format("kernel/tracing/events/%s/format", path);
	AUTO_FREE char *number = string_format("%d", id);
	AUTO_FREE char *format = string_format(
		"name: %s\nID: %d\nformat:\n"
		"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
		"\tfield:int pid;\toffset:4;\tsize:4;\tsigned:1;\n"
		"\tfield:__data_loc char[] comm;\toffset:8;\tsize:4;\tsigned:0;\n\n"
		"print fmt: %s",
		strchr(path, '/') + 1, id, print);

	fake_sysfs_write(root, id_path, number);
	fake_sysfs_write(root, format_path, format);
}

void fake_sysfs_add_tracefs(const char *root)
{
	fake_sysfs_write(root, "kernel/tracing/events/header_page", "page");
	fake_sysfs_write(root, "kernel/tracing/events/header_event", "event");
	fake_sysfs_write(root, "kernel/tracing/events/sched/enable", "0");
	add_tracepoint(root, "sched/sched_switch", 7,
		       "\"comm=%s pid=%d\", __get_str(comm), REC->pid");
	add_tracepoint(root, "sched/sched_wakeup", 8, "\"%s\", helper_of_a_later_kernel(REC->pid)");
	add_tracepoint(root, "irq/divide", 9, "\"%d\", 100 / REC->pid");
}
