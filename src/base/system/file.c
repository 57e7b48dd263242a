#include <sprof/base/file.h>

#include <errno.h>
#include <fcntl.h>

#define READ_SIZE (16 * KIB)
#define SMALL_FILE_LIMIT MIB

struct error *file_read_fd(int fd, const char *name, size_t limit, byte_vec *content)
{
	content->len = 0;
	for (;;) {
		ssize_t got;

		vec_reserve(content, content->len + READ_SIZE);
		got = read(fd, content->data + content->len, content->cap - content->len - 1);
		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0)
			return error_errno(errno, "cannot read %s", name);
		content->len += (size_t)got;
		content->data[content->len] = '\0';
		if (content->len > limit)
			return error_new("%s is larger than the limit of %zu bytes", name, limit);
		if (!got)
			return NULL;
	}
}

struct error *file_read(const char *path, size_t limit, byte_vec *content)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return error_errno(errno, "cannot open %s", path);
	return file_read_fd(fd, path, limit, content);
}

static char *read_first_line(const char *path)
{
	AUTO_VEC byte_vec content = { 0 };
	AUTO(error_destroy) struct error *error = file_read(path, SMALL_FILE_LIMIT, &content);
	const char *text = (const char *)content.data;

	return error || !text ? NULL : string_copy_n(text, strcspn(text, "\n"));
}

char *file_read_line(const char *path_format, ...)
{
	AUTO_FREE char *path = FORMAT_ARGS(path_format);

	return read_first_line(path);
}

s64 file_read_integer(s64 fallback, const char *path_format, ...)
{
	AUTO_FREE char *path = FORMAT_ARGS(path_format);
	AUTO_FREE char *line = read_first_line(path);
	char *end;
	s64 value;

	if (!line)
		return fallback;
	value = strtoll(line, &end, 10);
	return end == line ? fallback : value;
}

bool file_read_at(int fd, void *data, size_t size, u64 offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(fd, (u8 *)data + done, size - done, (off_t)(offset + done));

		if (got > 0)
			done += (size_t)got;
		else if (!got || errno != EINTR)
			return false;
	}
	return true;
}

int file_write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = write(fd, (const u8 *)data + done, size - done);

		if (put >= 0)
			done += (size_t)put;
		else if (errno != EINTR)
			return errno;
	}
	return 0;
}

char *file_find_program(const char *name)
{
	AUTO_FREE char *folders = string_copy(getenv("PATH") ?: "");

	if (strchr(name, '/'))
		return string_copy(name);
	for (char *rest = folders; rest;) {
		const char *folder = strsep(&rest, ":");
		AUTO_FREE char *path = string_format("%s/%s", *folder ? folder : ".", name);

		if (access(path, X_OK) == 0)
			return TAKE(path);
	}
	return NULL;
}
