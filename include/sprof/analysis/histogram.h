/*
 * The rows of a report: a view's weight, grouped by sort keys. A histogram
 * borrows its view.
 *
 * Self goes to the function whose code was sampled, as in perf, so an inlined
 * function has only children; with a key of source lines or files it goes to the
 * innermost frame. Children counts an entry once for each sample.
 */
#pragma once

#include <sprof/analysis/view.h>
#include <sprof/base/output.h>

enum sort_key {
	SORT_COMM,
	SORT_PID, /* as in perf, a thread: "tid:comm" */
	SORT_TID,
	SORT_TGID, /* a process */
	SORT_CPU,
	SORT_CGROUP,
	SORT_HOST,
	SORT_STATE,
	SORT_DSO, /* this key and those below describe a frame, and those above a sample */
	SORT_SYMBOL,
	SORT_SRCLINE,
	SORT_SRCFILE,
	SORT_KEY_COUNT,
};

#define SORT_KEY_CHOICES "comm pid tid tgid cpu cgroup host state dso symbol srcline srcfile"

struct sort_keys {
	enum sort_key list[SORT_KEY_COUNT];
	u32 count;
};

#define SORT_KEYS_DEFAULT ((struct sort_keys){ { SORT_COMM, SORT_DSO, SORT_SYMBOL }, 3 })

/* Replaces @keys with a list such as "comm,sym"; one that starts with + extends the default. */
MUST_CHECK struct error *sort_keys_parse(struct sort_keys *keys, const char *text);
bool sort_keys_have(const struct sort_keys *keys, enum sort_key key);
/* The heading of a key's column: "Shared Object". */
const char *sort_key_title(enum sort_key key);

enum chain_order {
	ORDER_CALLER, /* from callers down to what they call */
	ORDER_CALLEE, /* from a function up to its callers */
};

struct histogram_options {
	struct sort_keys keys;
	bool children; /* callers get entries too, and entries sort by children */
	bool chains; /* trees will be shown, which perf lets decide between equal entries */
	enum chain_order order;
};

struct histogram_entry {
	u64 children; /* equals @self without histogram_options.children */
	u64 self;
	u64 children_samples;
	u64 self_samples;
	/* One of the rows and frames that it stands for; only what the keys name is common to all. */
	u32 row; /* index into view.rows */
	u32 frame; /* index into profile.frames */
	u32 id; /* dense, and the same however entries are sorted */
	u32 longest_chain;
};

struct histogram {
	const struct view *view;
	struct histogram_options options;
	VEC(struct histogram_entry)
	entries; /* in the report's order; the caller may reorder them */
	struct histogram_index *index; /* private */
};

void histogram_init(struct histogram *histogram, const struct view *view,
		    const struct histogram_options *options);
/* Accepts a zeroed histogram. */
void histogram_deinit(struct histogram *histogram);

/* Drops the entries whose function fails the lists of objects and symbols in @filter. */
MUST_CHECK struct error *histogram_filter(struct histogram *histogram, const struct filter *filter);

/* Writes the value of @entry for @key as perf shows it, unpadded: "[.] main", "libc.so.6". */
void histogram_write_key(const struct histogram *histogram, const struct histogram_entry *entry,
			 enum sort_key key, struct output *out);

/* The last name of the thread of @entry, or of its process if @key is SORT_TGID. */
str_id histogram_task_name(const struct histogram *histogram, const struct histogram_entry *entry,
			   enum sort_key key);

static inline function_id histogram_function(const struct histogram *histogram,
					     const struct histogram_entry *entry)
{
	return histogram->view->profile->frames.data[entry->frame].function;
}

static inline thread_id histogram_thread(const struct histogram *histogram,
					 const struct histogram_entry *entry)
{
	return histogram->view->rows.data[entry->row].key.thread;
}
