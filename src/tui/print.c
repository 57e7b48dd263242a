/* Writing a page to a file. No file is ever replaced. */
#include "page.h"

#include <errno.h>
#include <fcntl.h>

#define MOST_FILES 10000

/* Sets @path to the last name that it tried. */
static int create_file(const char *stem, bool is_numbered, char **path)
{
	for (int number = 0;; number++) {
		int fd;

		free(*path);
		*path = number || is_numbered ? string_format("%s.%d", stem, number) :
						string_copy(stem);
		fd = open(*path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
		if (fd >= 0 || errno != EEXIST || number == MOST_FILES)
			return fd;
	}
}

void print_page(struct page *page, const char *stem, bool is_numbered,
		void (*write)(struct page *page, struct output *out))
{
	AUTO_FREE char *path = NULL;
	AUTO_CLOSE int fd = create_file(stem, is_numbered, &path);
	CLEANUP(output_deinit) struct output out = output_to_fd(fd, path);
	AUTO(error_destroy) struct error *error = NULL;

	if (fd < 0) {
		browser_say(page->browser, "Cannot create %s: %s", path, strerror(errno));
		return;
	}
	write(page, &out);
	error = output_flush(&out);
	if (error) {
		unlink(path);
		browser_say(page->browser, "%s", error->message);
	} else {
		browser_say(page->browser, "Wrote %s", path);
	}
}
