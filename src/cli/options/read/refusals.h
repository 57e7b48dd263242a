/* perf's options for reading a recording that sprof lacks. */
#pragma once

#include "cli/options/options.h"

extern const struct option_refusal itrace_refusals[]; /* report, script and annotate */
extern const struct option_refusal stitch_refusals[]; /* report, script and top */
extern const struct option_refusal dump_refusals[]; /* annotate and diff */
extern const struct option_refusal script_refusals[];
extern const struct option_refusal report_refusals[];
extern const struct option_refusal annotate_refusals[];
extern const struct option_refusal diff_refusals[];
extern const struct option_refusal top_display_refusals[];
