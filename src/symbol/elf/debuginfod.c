#include "debuginfod.h"

#include <sprof/base/clock.h>
#include <sprof/base/output.h>
#include <sprof/base/parse.h>
#include <sprof/base/strpool.h>

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <sys/stat.h>

#define LIBRARY "libdebuginfod.so.1"
#define DEFAULT_PATIENCE_SECONDS 10
#define MOST_LISTED 4
#define SUGGESTION ", or set DEBUGINFOD_URLS"

struct downloader {
	const struct symbol_options *options;
	struct notes *notes;
	u64 patience_ns; /* for all downloads together */
	u64 waited_ns;
	struct error *failure; /* why it gave up; NULL until then */
	struct strpool missed; /* the names of the objects that it gave up on */

	debuginfod_client *client;
	__typeof__(debuginfod_end) *end;
	__typeof__(debuginfod_find_debuginfo) *find[2]; /* by download_kind */

	/* The download in hand. */
	const char *name;
	u64 started_at;
	bool is_out_of_time;
};

static bool has_servers(void)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);

	return urls && urls[strspn(urls, " ")];
}

struct error *debuginfod_suggest(struct error *error)
{
	AUTO_FREE char *remedy = string_copy(error->remedy);

	return has_servers() ? error : error_remedy(error, "%s" SUGGESTION, remedy);
}

struct error *debuginfod_withdraw_suggestion(struct error *error)
{
	if (error && error->remedy && has_servers() && string_ends_with(error->remedy, SUGGESTION))
		error->remedy[strlen(error->remedy) - strlen(SUGGESTION)] = '\0';
	return error;
}

struct downloader *downloader_create(const struct symbol_options *options, struct notes *notes)
{
	const char *timeout = getenv(DEBUGINFOD_TIMEOUT_ENV_VAR);
	u64 seconds = DEFAULT_PATIENCE_SECONDS;
	struct downloader *downloader;

	if (!has_servers())
		return NULL;
	if (timeout)
		notes_add(notes, error_context(parse_u64(timeout, &seconds), "DEBUGINFOD_TIMEOUT"));
	downloader = NEW(struct downloader);
	downloader->options = options;
	downloader->notes = notes;
	downloader->patience_ns = seconds ? MIN(seconds, UINT32_MAX) * NSEC_PER_SEC : ~0ULL;
	return downloader;
}

static void note_missed(struct downloader *downloader)
{
	const size_t count = strpool_count(&downloader->missed) - 1;
	CLEANUP(output_deinit) struct output list = output_to_memory();

	for (str_id id = 1; id <= MIN(count, MOST_LISTED); id++)
		output_format(&list, "%s%s", id > 1 ? ", " : "",
			      strpool_text(&downloader->missed, id));
	if (count > MOST_LISTED)
		output_format(&list, " and %zu more", count - MOST_LISTED);
	notes_add(downloader->notes,
		  error_context(TAKE(downloader->failure), "names or lines may be missing from %s",
				output_text(&list)));
}

void downloader_destroy(struct downloader *downloader)
{
	if (!downloader)
		return;
	if (strpool_count(&downloader->missed) > 1)
		note_missed(downloader);
	error_destroy(downloader->failure);
	if (downloader->client)
		downloader->end(downloader->client);
	strpool_deinit(&downloader->missed);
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

	if (total <= 0 && done < (long)KIB)
		done = 0;
	active->is_out_of_time = active->waited_ns + clock_now_ns() - active->started_at >
				 active->patience_ns;
	tell_progress(active, active->name, done, total);
	return active->is_out_of_time;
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

/* Where the library keeps a file, by the rules of debuginfod-client-config(7). */
static char *cache_path(enum download_kind kind, const struct build_id *id)
{
	const char *chosen = getenv(DEBUGINFOD_CACHE_PATH_ENV_VAR), *xdg = getenv("XDG_CACHE_HOME");
	const char *home = getenv("HOME") ?: "";
	AUTO_FREE char *folder = chosen ? string_copy(chosen) :
					  string_format("%s/.debuginfod_client_cache", home);
	char text[BUILD_ID_TEXT_SIZE];

	if (!chosen && access(folder, F_OK)) {
		free(folder);
		folder = xdg && *xdg ? string_format("%s/debuginfod_client", xdg) :
				       string_format("%s/.cache/debuginfod_client", home);
	}
	return string_format("%s/%s/%s", folder, build_id_format(id, text),
			     kind == DOWNLOAD_DEBUG_FILE ? "debuginfo" : "executable");
}

/* elfutils 0.188 remembers a cancelled download, by an empty file, as one that no server has. */
static void forget_miss(const char *path)
{
	struct stat status;

	if (!lstat(path, &status) && S_ISREG(status.st_mode) && !status.st_size)
		unlink(path);
}

/* Returns NULL unless further requests would fail too, each after a wait of its own. */
static struct error *judge_failure(const struct downloader *downloader, int errnum)
{
	if (downloader->is_out_of_time || errnum == ETIME)
		return error_remedy(error_new("gave up on debuginfod after %llu s",
					      downloader->waited_ns / NSEC_PER_SEC),
				    "set DEBUGINFOD_TIMEOUT to more seconds, or to 0 for no limit");
	if (errnum == ENOENT || errnum == EFBIG)
		return NULL;
	return error_remedy(error_errno(errnum, "gave up on debuginfod"),
			    "check that the servers in DEBUGINFOD_URLS can be reached");
}

static int download(struct downloader *downloader, enum download_kind kind,
		    const struct build_id *id, const char *name)
{
	int fd;

	downloader->name = name;
	downloader->started_at = clock_now_ns();
	downloader->is_out_of_time = false;
	fd = downloader->find[kind](downloader->client, id->bytes, id->size, NULL);
	downloader->waited_ns += clock_now_ns() - downloader->started_at;
	tell_progress(downloader, NULL, 0, 0);
	if (fd < 0)
		downloader->failure = judge_failure(downloader, -fd);
	return fd;
}

struct elf_file *downloader_fetch(struct downloader *downloader, enum download_kind kind,
				  const struct build_id *id, const char *name)
{
	AUTO(elf_file_close) struct elf_file *file = NULL;
	const struct elf_filter filter = elf_filter_by_build_id(id);
	AUTO_FREE char *cached = NULL;
	int fd = -1;

	if (!downloader || !id->size)
		return NULL;
	if (!downloader->client && !downloader->failure)
		downloader->failure = start_client(downloader);
	if (!downloader->failure)
		fd = download(downloader, kind, id, name);
	/* What earlier commands fetched needs no server. */
	if (downloader->failure) {
		cached = cache_path(kind, id);
		forget_miss(cached);
		fd = path_open_file(cached);
	}
	if (fd >= 0)
		notes_add(downloader->notes, elf_file_from_fd(fd, name, &file));
	else if (downloader->failure)
		strpool_intern(&downloader->missed, name);
	return file && filter.accept(file, filter.context) ? TAKE(file) : NULL;
}
