/* What `push` and `record --push` share: who pushes, and where windows wait. */
#pragma once

#include "options.h"

#include <sprof/fleet/pusher.h>

/* Zeroed, it holds the defaults. */
struct push_options {
	const char *url; /* each command has its own option for it */
	const char *host;
	string_vec labels;
	const char *folder;
};

/* Its offsets are into struct push_options. */
extern const struct option_spec push_option_specs[];

/* Checks @options and opens their database. The password then leaves the environment. */
MUST_CHECK struct error *push_options_open(const struct push_options *options,
					   struct origin *origin, struct database **database);
/* Options for a pusher whose notes are printed as warnings. */
struct pusher_options push_options_pusher(const struct push_options *options);
