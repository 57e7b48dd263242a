/* This machine's tracepoints. */
#include "event/sysfs.h"
#include "tracing_data.h"

#include <sprof/base/cursor.h>
#include <sprof/base/file.h>
#include <sprof/event/tracepoint.h>

#include <errno.h>
#include <fcntl.h>

/* Sets *@folder to where tracefs is mounted, for the caller to free. */
static struct error *find_tracefs(const char *sysfs, char **folder)
{
	static const char *const places[] = { "kernel/tracing", "kernel/debug/tracing" };
	const char *root = sysfs_root(sysfs);

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		AUTO_FREE char *events = string_format("%s/%s/events", root, places[i]);
		AUTO_CLOSE int fd = open(events, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		if (fd >= 0) {
			*folder = string_format("%s/%s", root, places[i]);
			return NULL;
		}
		/* debugfs is closed to users whether or not it holds tracefs. */
		if (errno == EACCES && i == 0)
			return error_remedy(
				error_errno(EACCES, "cannot read %s", events),
				"run as root, or open tracefs to all: sudo mount -o remount,mode=755 %s/%s",
				root, places[i]);
	}
	return error_remedy(error_new("tracepoints need tracefs, which is not mounted"),
			    "mount it: sudo mount -t tracefs nodev %s/%s", root, places[0]);
}

static struct error *find_in_system(const char *events, const char *system, const char *name_glob,
				    struct tracepoint_list *list)
{
	AUTO_FREE char *folder = string_format("%s/%s", events, system);
	CLEANUP(name_vec_deinit) name_vec names = { 0 };
	int errnum = sysfs_list(folder, name_glob, &names);

	vec_for_each(name, &names) {
		s64 id = file_read_integer(-1, "%s/%s/id", folder, *name);
		AUTO_FREE char *path = NULL;

		if (id >= 0) {
			vec_push(&list->found,
				 (struct tracepoint){ string_format("%s:%s", system, *name),
						      (u64)id });
			continue;
		}
		path = string_format("%s/%s/id", folder, *name);
		if (faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) != 0 && errno == EACCES)
			errnum = EACCES;
	}
	if (errnum != EACCES)
		return NULL;
	return error_remedy(
		error_errno(errnum, "cannot read the tracepoints in %s", folder),
		"run as root, or give a group of yours tracefs with the mount option gid");
}

struct error *tracepoints_find(const char *sysfs, const char *system_glob, const char *name_glob,
			       struct tracepoint_list *list)
{
	CLEANUP(name_vec_deinit) name_vec systems = { 0 };
	AUTO_FREE char *tracefs = NULL;
	AUTO_FREE char *events = NULL;

	TRY(find_tracefs(sysfs, &tracefs));
	events = string_format("%s/events", tracefs);
	sysfs_list(events, system_glob, &systems);
	vec_for_each(system, &systems)
		TRY(find_in_system(events, *system, name_glob, list));
	return NULL;
}

void tracepoint_list_deinit(struct tracepoint_list *list)
{
	vec_for_each(tracepoint, &list->found)
		free(tracepoint->name);
	vec_deinit(&list->found);
}

static struct error *put_event_file(byte_vec *data, const char *tracefs, const char *name)
{
	AUTO_FREE char *path = string_format("%s/events/%s", tracefs, name);
	AUTO_VEC byte_vec text = { 0 };

	TRY(file_read(path, TRACING_FILE_LIMIT, &text));
	bytes_put_u64(data, text.len);
	vec_append(data, text.data, text.len);
	return NULL;
}

/* Writes the tracepoint as a separate system: readers accept a repeated system name. */
static struct error *put_system(byte_vec *data, const char *tracefs,
				const struct tracepoint *tracepoint)
{
	size_t length = strcspn(tracepoint->name, ":");
	AUTO_FREE char *system = string_copy_n(tracepoint->name, length);
	AUTO_FREE char *format =
		string_format("%s/%s/format", system, tracepoint->name + length + 1);

	bytes_put_string(data, system);
	bytes_put_u32(data, 1);
	return put_event_file(data, tracefs, format);
}

/* Adds printk_formats, which name the constant strings that fields point to. They are optional. */
static void put_printk_formats(byte_vec *data, const char *tracefs)
{
	AUTO_FREE char *path = string_format("%s/printk_formats", tracefs);
	AUTO_VEC byte_vec text = { 0 };
	AUTO(error_destroy) struct error *error = file_read(path, TRACING_FILE_LIMIT, &text);

	if (error)
		text.len = 0;
	bytes_put_u32(data, (u32)text.len);
	vec_append(data, text.data, text.len);
}

static bool is_among(u64 id, const u64 *ids, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (ids[i] == id)
			return true;
	return false;
}

struct error *tracing_data_build(const char *sysfs, const u64 *ids, size_t count, byte_vec *data)
{
	static const char *const headers[] = { "header_page", "header_event" };
	CLEANUP(tracepoint_list_deinit) struct tracepoint_list all = { 0 };
	AUTO_VEC VEC(const struct tracepoint *) wanted = { 0 };
	AUTO_FREE char *tracefs = NULL;

	TRY(find_tracefs(sysfs, &tracefs));
	TRY(tracepoints_find(sysfs, "*", "*", &all));
	vec_for_each(tracepoint, &all.found)
		if (is_among(tracepoint->id, ids, count))
			vec_push(&wanted, tracepoint);

	vec_append(data, TRACING_MAGIC, TRACING_MAGIC_SIZE);
	bytes_put_string(data, TRACING_VERSION);
	bytes_put_u8(data, false);
	bytes_put_u8(data, sizeof(long));
	bytes_put_u32(data, (u32)sysconf(_SC_PAGESIZE));
	for (size_t i = 0; i < ARRAY_SIZE(headers); i++) {
		bytes_put_string(data, headers[i]);
		TRY(put_event_file(data, tracefs, headers[i]));
	}
	bytes_put_u32(data, 0);
	bytes_put_u32(data, (u32)wanted.len);
	vec_for_each(tracepoint, &wanted)
		TRY(put_system(data, tracefs, *tracepoint));
	bytes_put_u32(data, 0);
	put_printk_formats(data, tracefs);
	bytes_put_u64(data, 0);
	return NULL;
}
