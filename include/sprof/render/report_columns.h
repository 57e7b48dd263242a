/* The columns of a report, as --fields and --sort name them. */
#pragma once

#include <sprof/analysis/histogram.h>

enum column_kind {
	COLUMN_CHILDREN,
	COLUMN_SELF,
	COLUMN_KERNEL, /* these four are the parts of COLUMN_SELF at each privilege level */
	COLUMN_USER,
	COLUMN_GUEST_KERNEL,
	COLUMN_GUEST_USER,
	COLUMN_SAMPLES,
	COLUMN_PERIOD,
	COLUMN_KEY,
};

#define FIGURE_CHOICES \
	"overhead overhead_children overhead_sys overhead_us overhead_guest_sys overhead_guest_us sample period"

#define MOST_COLUMNS ((u32)COLUMN_KEY + SORT_KEY_COUNT)

/* Each column is there at most once. */
struct column_list {
	struct column_name {
		enum column_kind kind;
		enum sort_key key; /* of COLUMN_KEY, and otherwise 0 */
	} list[MOST_COLUMNS];
	u32 count;
	bool extends_default; /* it began with + */
};

MUST_CHECK struct error *column_list_parse(struct column_list *columns, const char *text);
/* Adds @name, unless it is there. */
void column_list_add(struct column_list *columns, struct column_name name);
/* Adds those of the keys in @columns that @keys lacks. */
void column_list_add_keys(const struct column_list *columns, struct sort_keys *keys);
/* Whether a column needs TRAIT_MODE. */
bool column_list_has_modes(const struct column_list *columns);

/* Whether @fields are all the columns, and give the order of rows too. */
static inline bool column_list_replaces(const struct column_list *fields)
{
	return fields->count && !fields->extends_default;
}

static inline bool column_is_of_mode(enum column_kind kind)
{
	return kind >= COLUMN_KERNEL && kind <= COLUMN_GUEST_USER;
}
