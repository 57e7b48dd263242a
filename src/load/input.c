#include <sprof/base/file.h>
#include <sprof/fleet/database.h>
#include <sprof/perfdata/pipe_reader.h>

#include "input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

#define BUFFER_SIZE (64 * KIB)
#define GZIP_MAGIC "\x1f\x8b"
/* Added to the bits of the window, it makes zlib expect gzip's framing. */
#define GZIP_FRAMING 16

struct gzip_stream {
	z_stream zlib;
	bool is_between_members;
	u64 total;
	u8 buffer[BUFFER_SIZE];
};

static struct error *read_stored(struct load_input *input, void *to, size_t size, size_t *got)
{
	ssize_t result;

	if (input->stream.read) {
		TRY(input->stream.read(input->stream.context, to, size, got));
		input->position += *got;
		return NULL;
	}
	do
		result = read(input->fd, to, size);
	while (result < 0 && errno == EINTR);
	*got = result < 0 ? 0 : (size_t)result;
	input->position += *got;
	return result < 0 ? error_errno(errno, "reading failed") : NULL;
}

static struct error *read_gzip(struct load_input *input, void *to, size_t size, size_t *got)
{
	struct gzip_stream *gzip = input->gzip;
	z_stream *zlib = &gzip->zlib;

	zlib->next_out = to;
	zlib->avail_out = (uInt)size;
	for (*got = 0; !*got; *got = size - zlib->avail_out) {
		size_t stored = zlib->avail_in;
		int result;

		if (!stored) {
			TRY(read_stored(input, gzip->buffer, sizeof(gzip->buffer), &stored));
			zlib->next_in = gzip->buffer;
			zlib->avail_in = (uInt)stored;
		}
		if (!stored && gzip->is_between_members)
			return NULL;
		result = inflate(zlib, Z_NO_FLUSH);
		gzip->is_between_members = result == Z_STREAM_END;
		if (result == Z_STREAM_END)
			inflateReset(zlib);
		else if (result != Z_OK)
			return error_new("its gzip data is %s", stored ? "damaged" : "cut short");
	}
	gzip->total += *got;
	if (gzip->total > LIMIT_GZIP_SIZE)
		return error_new("it expands to more than the limit of %llu bytes",
				 LIMIT_GZIP_SIZE);
	return NULL;
}

struct error *load_input_read(struct load_input *input, void *to, size_t size, size_t *got)
{
	if (input->head_taken == input->head_size)
		return (input->gzip ? read_gzip : read_stored)(input, to, size, got);
	*got = MIN(size, input->head_size - input->head_taken);
	memcpy(to, input->head + input->head_taken, *got);
	input->head_taken += *got;
	return NULL;
}

struct error *load_input_read_head(struct load_input *input)
{
	size_t size = 0;

	input->head_size = input->head_taken = 0;
	for (size_t got = 1; got && size < sizeof(input->head); size += got)
		TRY(load_input_read(input, input->head + size, sizeof(input->head) - size, &got));
	input->head_size = size;
	return NULL;
}

static struct error *begin_gzip(struct load_input *input)
{
	struct gzip_stream *gzip = NEW(struct gzip_stream);

	input->gzip = gzip;
	input->is_seekable = false;
	memcpy(gzip->buffer, input->head, input->head_size);
	gzip->zlib.next_in = gzip->buffer;
	gzip->zlib.avail_in = (uInt)input->head_size;
	if (inflateInit2(&gzip->zlib, MAX_WBITS + GZIP_FRAMING) != Z_OK)
		return error_errno(ENOMEM, "cannot decompress it");
	return load_input_read_head(input);
}

static struct error *inspect(struct load_input *input, bool trusts_owner)
{
	struct stat status;

	if (fstat(input->fd, &status))
		return error_errno(errno, "cannot inspect it");
	if (!trusts_owner && status.st_uid && status.st_uid != geteuid())
		return error_remedy(error_new("it belongs to user %u, who is neither you nor root",
					      status.st_uid),
				    "add -f to read it anyway");
	if (S_ISFIFO(status.st_mode))
		pipe_reader_announce(input->fd);
	if (S_ISREG(status.st_mode)) {
		input->is_seekable = lseek(input->fd, 0, SEEK_CUR) == 0;
		input->size = (u64)status.st_size;
		input->modified_at =
			(u64)status.st_mtim.tv_sec * NSEC_PER_SEC + (u64)status.st_mtim.tv_nsec;
	}
	TRY(load_input_read_head(input));
	if (input->head_size >= 2 && memcmp(input->head, GZIP_MAGIC, 2) == 0)
		return begin_gzip(input);
	return NULL;
}

struct error *load_input_open(struct load_input *input, const char *path, bool force)
{
	bool is_stdin = strcmp(path, "-") == 0;

	*input = (struct load_input){ .name = is_stdin ? "standard input" : path, .fd = -1 };
	if (database_is_url(path))
		return error_usage(error_new("this command reads files, and not a database"));
	if (is_stdin && isatty(STDIN_FILENO))
		return error_remedy(error_new("standard input is a terminal"),
				    "pipe a profile in, or name a file with -i");
	input->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
			       open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (input->fd < 0)
		return error_errno(errno, "cannot open %s", input->name);
	return error_context(inspect(input, force || is_stdin), "cannot read %s", input->name);
}

void load_input_close(struct load_input *input)
{
	if (input->gzip)
		inflateEnd(&input->gzip->zlib);
	free(TAKE(input->gzip));
	if (input->fd >= 0)
		close(take_fd(&input->fd));
}

static struct error *copy_error(int errnum, const char *folder)
{
	return error_remedy(error_errno(errnum, "cannot keep a temporary copy of it in %s", folder),
			    "set TMPDIR to a folder with room, or give an uncompressed file to -i");
}

struct error *load_input_make_seekable(struct load_input *input)
{
	const char *folder = getenv("TMPDIR") ?: "/tmp";
	AUTO_FREE char *path = string_format("%s/sprof-XXXXXX", folder);
	AUTO_FREE u8 *buffer = NEW_ARRAY(u8, BUFFER_SIZE);
	AUTO_CLOSE int copy = mkostemp(path, O_CLOEXEC);
	u64 size = 0;

	if (copy < 0)
		return copy_error(errno, folder);
	unlink(path);
	for (size_t got = 1; got; size += got) {
		int errnum;

		TRY(load_input_read(input, buffer, BUFFER_SIZE, &got));
		errnum = file_write_all(copy, buffer, got);
		if (errnum)
			return copy_error(errnum, folder);
	}
	load_input_close(input);
	input->fd = take_fd(&copy);
	input->size = size;
	input->is_seekable = true;
	return NULL;
}

struct error *load_input_rewind(struct load_input *input)
{
	if (lseek(input->fd, (off_t)input->head_size, SEEK_SET) < 0)
		return error_errno(errno, "cannot go back to its start");
	input->position = input->head_size;
	input->head_taken = 0;
	return NULL;
}
