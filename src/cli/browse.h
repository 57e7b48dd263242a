/* What report, annotate and top share in opening the browser. */
#pragma once

#include "cli/options/report_options.h"

#include <sprof/tui/browser.h>

/*
 * Chooses between the browser and text output. @tui says that --tui was given. @text_reason names
 * an option that needs text output, or is NULL.
 */
MUST_CHECK struct error *browse_decide(bool tui, const char *text_reason, bool *browses);

/* The first of @arguments that the browser cannot honour, or NULL. */
const char *browse_text_reason(const struct report_arguments *arguments);

struct annotation_options browse_annotation_options(const struct input_options *input);
struct browser_options browse_options(const struct report_arguments *arguments);
