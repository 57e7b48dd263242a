#include "debuginfod.h"

#include <sprof/base/clock.h>
#include <sprof/base/parse.h>

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>

#define LIBRARY "libdebuginfod.so.1"
#define DEFAULT_PATIENCE_SECONDS 10

struct downloader {
	const struct symbol_options *options;
	struct notes *notes;
	u64 patience_ns;
	bool given_up;

	debuginfod_client *client;
	__typeof__(debuginfod_end) *end;
	__typeof__(debuginfod_find_debuginfo) *find[2]; /* by download_kind */

	/* The download in hand. */
	const char *name;
	long received;
	u64 progressed_at;
	bool stalled;
};

struct downloader *downloader_create(const struct symbol_options *options, struct notes *notes)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
	const char *timeout = getenv(DEBUGINFOD_TIMEOUT_ENV_VAR);
	u64 seconds = DEFAULT_PATIENCE_SECONDS;
	struct downloader *downloader;

	if (!urls || !urls[strspn(urls, " ")])
		return NULL;
	if (timeout)
		notes_add(notes, error_context(parse_u64(timeout, &seconds), "DEBUGINFOD_TIMEOUT"));
	downloader = NEW(struct downloader);
	downloader->options = options;
	downloader->notes = notes;
	downloader->patience_ns = seconds ? MIN(seconds, UINT32_MAX) * NSEC_PER_SEC : ~0ULL;
	return downloader;
}

void downloader_destroy(struct downloader *downloader)
{
	if (downloader && downloader->client)
		downloader->end(downloader->client);
	free(downloader);
}

static void tell_progress(const struct downloader *downloader, const char *name, long done,
			  long total)
{
	const struct symbol_options *options = downloader->options;

	if (options->on_download)
		options->on_download(options->context, name, (u64)MAX(done, 0), (u64)MAX(total, 0));
}

/* Until a server answers, the library counts its own rounds in @done and gives no @total. */
static int on_progress(debuginfod_client *client, long done, long total)
{
	__typeof__(debuginfod_get_user_data) *get_context =
		dlsym(RTLD_DEFAULT, "debuginfod_get_user_data");
	struct downloader *active = get_context(client);
	u64 now = clock_now_ns();

	if (total <= 0 && done < (long)KIB)
		done = 0;
	if (done != active->received)
		active->progressed_at = now;
	active->received = done;
	active->stalled = now - active->progressed_at > active->patience_ns;
	tell_progress(active, active->name, done, total);
	return active->stalled;
}

/* It brings libcurl and a TLS library with it, which would slow the start of every command. */
static struct error *start_client(struct downloader *downloader)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_GLOBAL);
	__typeof__(debuginfod_set_progressfn) *set_progress;
	__typeof__(debuginfod_set_user_data) *set_context;
	__typeof__(debuginfod_begin) *begin;

	if (!library)
		return error_remedy(error_new("DEBUGINFOD_URLS is set, but " LIBRARY " is missing"),
				    "install libdebuginfod1");
	begin = dlsym(library, "debuginfod_begin");
	set_progress = dlsym(library, "debuginfod_set_progressfn");
	set_context = dlsym(library, "debuginfod_set_user_data");
	downloader->end = dlsym(library, "debuginfod_end");
	downloader->find[DOWNLOAD_DEBUG_FILE] = dlsym(library, "debuginfod_find_debuginfo");
	downloader->find[DOWNLOAD_EXECUTABLE] = dlsym(library, "debuginfod_find_executable");
	if (begin && set_progress && set_context && downloader->end &&
	    downloader->find[DOWNLOAD_DEBUG_FILE] && downloader->find[DOWNLOAD_EXECUTABLE])
		downloader->client = begin();
	if (!downloader->client)
		return error_new("cannot start the client in " LIBRARY);
	set_context(downloader->client, downloader);
	set_progress(downloader->client, on_progress);
	return NULL;
}

static void give_up(struct downloader *downloader, struct error *cause)
{
	downloader->given_up |= cause != NULL;
	notes_add(downloader->notes, cause);
}

/* A server that is down would otherwise be waited for once for each object. */
static void judge_failure(struct downloader *downloader, int errnum)
{
	if (downloader->stalled)
		errnum = ETIMEDOUT;
	if (errnum != ENOENT && errnum != EFBIG)
		give_up(downloader,
			error_remedy(
				error_errno(errnum == ETIME ? ETIMEDOUT : errnum,
					    "gave up on debuginfod"),
				"check DEBUGINFOD_URLS, or set DEBUGINFOD_TIMEOUT to more seconds"));
}

struct elf_file *downloader_fetch(struct downloader *downloader, enum download_kind kind,
				  const struct build_id *id, const char *name)
{
	AUTO(elf_file_close) struct elf_file *file = NULL;
	const struct elf_filter filter = elf_filter_by_build_id(id);
	int fd;

	if (!downloader || !id->size)
		return NULL;
	if (!downloader->client && !downloader->given_up)
		give_up(downloader, start_client(downloader));
	if (downloader->given_up)
		return NULL;
	downloader->name = name;
	downloader->received = 0;
	downloader->progressed_at = clock_now_ns();
	fd = downloader->find[kind](downloader->client, id->bytes, id->size, NULL);
	tell_progress(downloader, NULL, 0, 0);
	if (fd < 0)
		judge_failure(downloader, -fd);
	else
		notes_add(downloader->notes, elf_file_from_fd(fd, name, &file));
	return file && filter.accept(file, filter.context) ? TAKE(file) : NULL;
}
