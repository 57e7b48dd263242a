/* Finding a program or library by its name, and reading its functions. */
#include "points.h"

#include <sprof/base/file.h>
#include <sprof/symbol/functions.h>

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/wait.h>

/* The loader finds this through its cache, and does not list it. */
#define LOCAL_LIBRARIES "/usr/local/lib"
#define LOADER_LIST_LIMIT MIB

static bool is_elf_file(const char *path)
{
	AUTO_CLOSE int fd = path_open_file(path);
	char magic[SELFMAG];

	return fd >= 0 && file_read_at(fd, magic, SELFMAG, 0) && !memcmp(magic, ELFMAG, SELFMAG);
}

static void find_in_folder(const char *folder, const char *name_glob, path_vec *paths)
{
	AUTO_FREE char *pattern = string_format("%s/%s", folder, name_glob);
	glob_t found;

	if (glob(pattern, 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (is_elf_file(found.gl_pathv[i]))
			vec_push(paths, string_copy(found.gl_pathv[i]));
	globfree(&found);
}

void libraries_find(const char *glob, path_vec *paths)
{
	void *self = dlopen(NULL, RTLD_LAZY);
	Dl_serinfo size;

	if (self && dlinfo(self, RTLD_DI_SERINFOSIZE, &size) == 0) {
		AUTO_FREE Dl_serinfo *search = memory_alloc(1, MAX(size.dls_size, sizeof(size)));
		const Dl_serpath *folders = search->dls_serpath;

		*search = size;
		if (dlinfo(self, RTLD_DI_SERINFO, search) == 0)
			for (u32 i = 0; i < search->dls_cnt; i++)
				find_in_folder(folders[i].dls_name, glob, paths);
	}
	find_in_folder(LOCAL_LIBRARIES, glob, paths);
}

/* Runs sprof's own dynamic loader with --list, which maps @program and runs none of it. */
static void list_libraries(const char *program, byte_vec *text)
{
	posix_spawn_file_actions_t actions;
	Dl_info loader;
	int ends[2];
	bool runs;
	pid_t pid;

	if (!dladdr((const void *)getauxval(AT_BASE), &loader) || pipe2(ends, O_CLOEXEC))
		return;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
	runs = !posix_spawn(
		&pid, loader.dli_fname, &actions, NULL,
		(char *const *)(const char *const[]){ "ld.so", "--list", program, NULL }, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	error_destroy(file_read_fd(ends[0], "the loader's list", LOADER_LIST_LIMIT, text));
	close(ends[0]);
	if (runs)
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
}

void libraries_of_program(const char *program, bool (*is_wanted)(const char *path), path_vec *paths)
{
	AUTO_VEC byte_vec text = { 0 };

	list_libraries(program, &text);
	/* A line is "\tNAME => PATH (ADDRESS)", or "\tPATH (ADDRESS)". */
	for (char *rest = text.len ? (char *)text.data : NULL; rest;) {
		char *line = strsep(&rest, "\n");
		const char *arrow = strstr(line, " => "), *end = strstr(line, " (0x");
		const char *start = arrow ? arrow + strlen(" => ") : line + 1;
		AUTO_FREE char *path =
			end && end > start ? string_copy_n(start, (size_t)(end - start)) : NULL;

		if (path && is_wanted(path))
			vec_push(paths, TAKE(path));
	}
}

void path_vec_deinit(path_vec *paths)
{
	vec_for_each(path, paths)
		free(*path);
	vec_deinit(paths);
}

char *program_find(const char *name)
{
	CLEANUP(path_vec_deinit) path_vec paths = { 0 };
	AUTO_FREE char *versioned = string_format("%s.so*", name);
	char *program;

	if (strchr(name, '/') || is_elf_file(name))
		return string_copy(name);
	program = file_find_program(name);
	if (program)
		return program;
	libraries_find(strstr(name, ".so") ? name : versioned, &paths);
	return paths.len ? TAKE(paths.data[0]) : NULL;
}

struct function_reader {
	struct points *points;
	const struct elf_file *file;
};

static void add_function(void *context, const struct named_function *function)
{
	const struct function_reader *reader = context;
	struct point point = { 0 };

	if (!elf_address_to_offset(elf_file_segments(reader->file), function->address,
				   &point.offset))
		return;
	point.linkage_name = string_copy_n(function->name, strcspn(function->name, "@"));
	if (function->type == STT_GNU_IFUNC)
		point.flags |= POINT_IS_RESOLVER;
	/* A function jumps to its cold part, and does not call it. */
	if (function->type == STT_NOTYPE || strstr(function->name, ".cold"))
		point.flags |= POINT_IS_LABEL | POINT_HAS_NO_CALLER;
	if (function->address == elf_file_entry(reader->file))
		point.flags |= POINT_HAS_NO_CALLER;
	vec_push(&reader->points->list, point);
}

struct error *points_read_file(struct points *points, const char *path, enum probe_kind kind)
{
	AUTO(object_table_destroy)
	struct object_table *objects = object_table_create(&(struct object_table_options){ 0 });
	AUTO(elf_file_close) struct elf_file *file = NULL;
	int fd = path_open_file(path);

	if (fd < 0)
		return error_errno(errno, "cannot open %s", path);
	TRY(elf_file_from_fd(fd, path, &file));
	if (!elf_file_segments(file)->len)
		return error_new("%s is neither a program nor a shared library", path);
	/* A link in /proc may lead into another mount namespace, where its text does not. */
	points->path = strncmp(path, "/proc/", strlen("/proc/")) ? realpath(path, NULL) : NULL;
	points->path = points->path ?: string_copy(path);
	points->is_32_bit = elf_file_word_size(file) == sizeof(u32);
	points->is_go = elf_file_find_section(file, ".go.buildinfo");
	if (kind == PROBE_MARKER)
		points_read_markers(points, file);
	else
		functions_for_each(object_table_intern_file(objects, points->path, ""), file,
				   add_function, &(struct function_reader){ points, file });
	return NULL;
}
