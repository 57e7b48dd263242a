/* -i and -f, for the commands that take exactly one recording and show no profile. */
#pragma once

#include "options.h"

struct recording_file {
	const char *path;
	bool force;
};

/* For a struct recording_file. */
extern const struct option_spec recording_file_options[];
