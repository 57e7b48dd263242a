/* The table of `sprof waits`, and its JSON. */
#pragma once

#include <sprof/analysis/waits.h>
#include <sprof/base/output.h>

struct waits_options {
	u64 top; /* how many sites to list; this and the next two are 0 for all */
	u64 wakers; /* of each site */
	u64 depth; /* the frames of each stack */
	u32 kinds; /* a bit for each enum wait_kind to list; 0 for all */
	bool idle; /* list the idle threads' waits as fully as the others */
	bool kernel; /* stacks start in the kernel, and not at the call site */
	struct own_code *only_own; /* if set, stacks have only the user's frames */
};

void waits_write_table(const struct waits *waits, const struct waits_options *options,
		       struct output *out);
/* It has every site of the chosen kinds, every waker and every frame. */
void waits_write_json(const struct waits *waits, const struct waits_options *options,
		      struct output *out);

static inline bool waits_options_take(const struct waits_options *options, enum wait_kind kind)
{
	return !options->kinds || options->kinds & 1U << kind;
}
