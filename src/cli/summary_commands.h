/* The commands with which the parts of a summary end. Each reads the same samples as the summary. */
#pragma once

#include "cli/command.h"
#include "cli/options/input.h"

#include <sprof/render/summary.h>

/* Sets the commands of @page, whose summary and waits are set, for the caller to free. */
void summary_commands_init(struct summary_page *page, const struct invocation *call,
			   const struct input_options *input);
void summary_commands_deinit(struct summary_page *page);

/* The filters of @call, as they would be typed. The caller frees the text. */
NEVER_NULL char *summary_filters_text(const struct invocation *call);
