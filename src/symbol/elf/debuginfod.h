/* Files from the servers in DEBUGINFOD_URLS. The client library is loaded at the first request. */
#pragma once

#include <sprof/object/elf.h>
#include <sprof/symbol/symbol.h>

enum download_kind {
	DOWNLOAD_DEBUG_FILE,
	DOWNLOAD_EXECUTABLE,
};

struct downloader;

/* Returns NULL if no server is set. @options and @notes must outlive it. */
struct downloader *downloader_create(const struct symbol_options *options, struct notes *notes);
/* Notes the files that it had no time for. Accepts NULL. */
void downloader_destroy(struct downloader *downloader);

/* Returns a file that has the build id @id, or NULL, as it does if @downloader is NULL. */
struct elf_file *downloader_fetch(struct downloader *downloader, enum download_kind kind,
				  const struct build_id *id, const char *name);

/* Adds setting DEBUGINFOD_URLS to the remedy of @error, unless it is set. Returns @error. */
struct error *debuginfod_suggest(struct error *error);
/* Takes that out again if it is set now, as a recording stores its remedies. Accepts NULL. */
struct error *debuginfod_withdraw_suggestion(struct error *error);
