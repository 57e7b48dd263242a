/* perf's less common options for reading samples. Offsets are into struct input_options. */
#pragma once

#include "cli/options/input.h"

/* Which samples count, and in which order: for report and script. */
extern const struct option_spec input_sample_options[];
/* How code is named, mostly in ways that sprof has by itself. Every reader of perf's has these. */
extern const struct option_spec input_perf_name_options[];
/* -m and -v, which mean other things in top. */
extern const struct option_spec input_perf_letter_options[];

/* clang-format off */
#define INPUT_PERF_GROUPS(type, member)                                     \
	{ "Other options of perf", input_perf_name_options, offsetof(type, member) }, \
	{ NULL, input_perf_letter_options, offsetof(type, member) }
/* clang-format on */

/* Tells on standard error what was read, and where the names came from. */
void input_tell_sources(const struct profile *profile);
