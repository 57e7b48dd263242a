#include "source_text.h"

#include <sprof/base/escape.h>
#include <sprof/base/file.h>

#include <fcntl.h>
#include <sys/stat.h>

#define MAX_FILE_SIZE (64 * MIB)
#define MAX_LINE_LENGTH 512
#define TAB_WIDTH 8

/* The path comes from a binary's debug data, so it may lead to a FIFO or a device. */
static void read_file(struct source_file *file, const char *path)
{
	AUTO(error_destroy) struct error *error = NULL;
	AUTO_CLOSE int fd = -1;
	struct stat status;

	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || !status.st_size)
		return;
	fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return;
	error = file_read_fd(fd, path, MAX_FILE_SIZE, &file->content);
	if (error) {
		vec_deinit(&file->content);
		return;
	}
	file->modified_at = status.st_mtime;
	vec_push(&file->line_starts, 0);
	for (u32 i = 0; i < file->content.len; i++) {
		if (file->content.data[i] == '\n') {
			file->content.data[i] = '\0';
			vec_push(&file->line_starts, i + 1);
		}
	}
}

const struct source_file *source_files_get(struct source_files *files, const char *path)
{
	str_id id = strpool_intern(&files->paths, path);

	if (id >= files->files.len) {
		vec_resize(&files->files, (size_t)id + 1, 0);
		read_file(&files->files.data[id], path);
	}
	return &files->files.data[id];
}

void source_files_deinit(struct source_files *files)
{
	vec_for_each(file, &files->files) {
		vec_deinit(&file->content);
		vec_deinit(&file->line_starts);
	}
	vec_deinit(&files->files);
	strpool_deinit(&files->paths);
}

bool source_file_write_line(const struct source_file *file, u32 line, struct output *out)
{
	CLEANUP(output_deinit) struct output plain = output_to_memory();

	if (line == 0 || line > file->line_starts.len)
		return false;
	for (const u8 *at = file->content.data + file->line_starts.data[line - 1];
	     *at && plain.len < MAX_LINE_LENGTH; at++) {
		if (*at == '\t')
			output_repeat(&plain, ' ', (s64)(TAB_WIDTH - plain.len % TAB_WIDTH));
		else if (*at != '\r')
			output_char(&plain, (char)*at);
	}
	escape_text(out, output_text(&plain));
	return true;
}
