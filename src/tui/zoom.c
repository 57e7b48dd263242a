/* Narrowing the browser to one thread, one object or one socket. */
#include "page.h"

static void forget_thread(struct zoom *zoom)
{
	free(zoom->thread);
	free(zoom->comm);
	free(zoom->pid);
	zoom->thread = zoom->comm = zoom->pid = NULL;
	zoom->has_tid = false;
}

void zoom_deinit(struct zoom *zoom)
{
	forget_thread(zoom);
	free(TAKE(zoom->object));
}

/* A row stands for as much as its sort keys say: one thread, a process, or all of one name. */
static bool choose_thread(struct browser *browser, const struct profile_thread *thread)
{
	const struct sort_keys *keys = &browser->options.histogram.keys;
	const char *comm = profile_text(browser->profile, thread->comm);
	struct zoom *zoom = &browser->zoom;

	if (sort_keys_have(keys, SORT_PID) || sort_keys_have(keys, SORT_TID)) {
		zoom->has_tid = true;
		zoom->tid = thread->tid;
		zoom->thread = string_format("%s(%d)", comm, thread->tid);
	} else if (sort_keys_have(keys, SORT_TGID) && thread->pid >= 0) {
		zoom->pid = string_format("%d", thread->pid);
		zoom->thread = string_format("process %d", thread->pid);
	} else if (sort_keys_have(keys, SORT_COMM) && *comm) {
		zoom->comm = string_copy(comm);
		zoom->thread = string_copy(comm);
	}
	return zoom->thread != NULL;
}

void zoom_to_thread(struct browser *browser, thread_id thread)
{
	if (browser->zoom.thread) {
		forget_thread(&browser->zoom);
	} else if (!choose_thread(browser, &browser->profile->threads.data[thread])) {
		browser_say(browser, "This row is of no one thread: --sort comm or tid parts them");
		return;
	}
	browser_update(browser);
}

void zoom_to_object(struct browser *browser, const char *name)
{
	AUTO_FREE char *earlier = browser->zoom.object;

	browser->zoom.object = earlier && strcmp(earlier, name) == 0 ? NULL : string_copy(name);
	browser_update(browser);
}

void zoom_to_socket(struct browser *browser, u64 socket)
{
	browser->zoom.has_socket = !browser->zoom.has_socket;
	browser->zoom.socket = socket;
	browser_update(browser);
}

bool zoom_out(struct browser *browser)
{
	if (browser->zoom.object)
		free(TAKE(browser->zoom.object));
	else if (browser->zoom.thread)
		forget_thread(&browser->zoom);
	else if (browser->zoom.has_socket)
		browser->zoom.has_socket = false;
	else
		return false;
	browser_update(browser);
	return true;
}

/* The id of @text, or one that matches nothing. NULL gives 0, which matches all. */
static str_id find_string(const struct profile *profile, const char *text)
{
	return text ? strpool_find_n(&profile->strings, text, strlen(text)) ?: NO_ID : 0;
}

struct filter zoom_filter(const struct browser *browser, bool with_object)
{
	const struct zoom *zoom = &browser->zoom;
	struct filter filter = browser->options.filter;

	if (with_object) {
		filter.dsos = filter.dsos ?: browser->options.row_filter.dsos;
		filter.symbols = filter.symbols ?: browser->options.row_filter.symbols;
	}
	if (zoom->pid)
		filter.pids = zoom->pid;
	if (zoom->has_socket) {
		filter.has_socket = true;
		filter.socket = zoom->socket;
	}
	filter.zoom = (struct filter_zoom){
		.comm = find_string(browser->profile, zoom->comm),
		.object_name = find_string(browser->profile, with_object ? zoom->object : NULL),
		.has_tid = zoom->has_tid,
		.tid = zoom->tid,
	};
	return filter;
}
