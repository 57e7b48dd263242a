/* The interactive browser of a profile. docs/browser.md describes its views and keys. */
#pragma once

#include <sprof/analysis/annotation.h>
#include <sprof/analysis/histogram.h>

struct live;

/* The browser's initial settings. The user can change most of them. */
struct browser_options {
	struct histogram_options histogram;
	struct filter filter;
	struct filter row_filter; /* its objects and symbols pick rows of the table */
	struct annotation_options annotation;
	double percent_limit; /* hides lighter rows */
	double branch_limit; /* hides branches with less than this percentage of their row */
	bool fractal; /* a branch's percentage is of its parent */
	bool by_line; /* each source line is a node of its own */
	bool relative; /* percentages are of what the filters keep */
	bool show_samples;
	bool show_period;
	bool hide_source; /* in annotations */
	const u32_vec *annotate; /* functions to annotate in place of the table; may be NULL */
};

/* Fails where standard output is no terminal that can show the browser. */
MUST_CHECK struct error *browser_check_terminal(void);

/* Each runs the browser until the user quits. @notes are shown along with the profile's own. */
MUST_CHECK struct error *browser_run(const struct profile *profile, event_id event,
				     const struct notes *notes,
				     const struct browser_options *options);
MUST_CHECK struct error *browser_run_live(struct live *live, const struct notes *notes,
					  const struct browser_options *options);
