/*
 * The rows of a report: a view's weight, grouped by sort keys. A histogram borrows its view.
 *
 * As in perf, self weight goes to the function whose machine code was sampled, so an inlined
 * function has only children weight. When sorting by source line or file, and in the user's code
 * with --own, self weight goes to the innermost frame.
 * A sample adds to an entry's children weight once, even in a recursion.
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
	SORT_CMDLINE,
	SORT_CGROUP,
	SORT_HOST,
	SORT_STATE,
	SORT_TIME, /* needs a view with a time quantum */
	SORT_PARENT, /* this and the keys up to SORT_DSO need sort_keys_traits() in the profile */
	SORT_SOCKET,
	SORT_TRACE,
	SORT_ADDRESS,
	SORT_LOCAL_WEIGHT,
	SORT_WEIGHT,
	SORT_LOCAL_LATENCY,
	SORT_LATENCY,
	SORT_LOCAL_STAGE,
	SORT_STAGE,
	SORT_TRANSACTION,
	SORT_CODE_PAGE_SIZE,
	SORT_DATA_PAGE_SIZE,
	SORT_DATA_ADDRESS,
	SORT_CACHE_LINE,
	SORT_PHYSICAL_ADDRESS,
	SORT_OPERATION,
	SORT_MEMORY,
	SORT_SNOOP,
	SORT_TLB,
	SORT_LOCKED,
	SORT_BLOCKED,
	SORT_DSO_FROM,
	SORT_DSO_TO,
	SORT_SYMBOL_FROM,
	SORT_SYMBOL_TO,
	SORT_SRCLINE_FROM,
	SORT_SRCLINE_TO,
	SORT_ADDRESS_FROM,
	SORT_ADDRESS_TO,
	SORT_MISPREDICT,
	SORT_ABORT,
	SORT_IN_TRANSACTION,
	SORT_CYCLES,
	SORT_DSO, /* keys from here on describe a frame; earlier keys, a sample */
	SORT_SYMBOL_SIZE,
	SORT_SYMBOL,
	SORT_SRCLINE,
	SORT_SRCFILE,
	SORT_KEY_COUNT,
};

#define SORT_KEY_CHOICES                                                                        \
	"comm cmdline pid tid tgid cpu cgroup host state time dso symbol srcline srcfile "      \
	"symbol_size parent socket trace addr local_weight weight local_ins_lat ins_lat "       \
	"local_p_stage_cyc p_stage_cyc transaction code_page_size data_page_size symbol_daddr " \
	"dcacheline phys_daddr op mem snoop tlb locked blocked dso_from dso_to symbol_from "    \
	"symbol_to srcline_from srcline_to addr_from addr_to mispredict abort in_tx cycles"

struct sort_keys {
	enum sort_key list[SORT_KEY_COUNT];
	u32 count;
	u32 before_weight; /* so many keys order the entries before their weight does */
};

#define SORT_KEYS_DEFAULT ((struct sort_keys){ { SORT_COMM, SORT_DSO, SORT_SYMBOL }, 3 })

/* Finds the key that @word names or abbreviates. */
MUST_CHECK struct error *sort_key_parse(const char *word, enum sort_key *key);
/* Adds @key, unless it is there. */
void sort_keys_add(struct sort_keys *keys, enum sort_key key);
bool sort_keys_have(const struct sort_keys *keys, enum sort_key key);
/* The heading of a key's column: "Shared Object". */
const char *sort_key_title(enum sort_key key);
/* Its whole name, as --sort takes it. */
const char *sort_key_name(enum sort_key key);

static inline bool sort_key_is_of_traits(enum sort_key key)
{
	return key >= SORT_PARENT && key < SORT_DSO;
}

/* A bit for each trait that the loader must keep for @keys. */
u32 sort_keys_traits(const struct sort_keys *keys);
/* Fails if no event of @profile was recorded with one of @traits. */
MUST_CHECK struct error *traits_check_recorded(const struct profile *profile, u32 traits);

enum chain_order {
	ORDER_CALLER, /* from callers down to what they call */
	ORDER_CALLEE, /* from a function up to its callers */
};

struct histogram_options {
	struct sort_keys keys;
	bool children; /* callers get entries too, and entries sort by children */
	/* Call trees will be shown; as in perf, they then break ties between entries. */
	bool chains;
	enum chain_order order;
};

struct histogram_entry {
	u64 children; /* equals @self without histogram_options.children */
	u64 self;
	u64 children_samples;
	u64 self_samples;
	/* A representative row and frame. Only the sort keys are common to the whole entry. */
	u32 row; /* index into view.rows */
	u32 frame; /* index into profile.frames */
	u32 id; /* dense, and the same however entries are sorted */
	u32 longest_chain;
};

typedef VEC(struct histogram_entry) histogram_entry_vec;

struct histogram {
	const struct view *view;
	struct histogram_options options;
	histogram_entry_vec entries; /* in the report's order; the caller may reorder them */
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

/* Orders two entries by their values for @key. */
int histogram_compare_key(const struct histogram *histogram, enum sort_key key,
			  const struct histogram_entry *left, const struct histogram_entry *right);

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
