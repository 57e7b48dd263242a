/* Writes a summary as text, or as JSON. docs/summary.md describes both. */
#pragma once

#include <sprof/analysis/summary.h>
#include <sprof/analysis/waits.h>
#include <sprof/base/output.h>

#define SUMMARY_MAX_LINES 60

enum summary_part {
	PART_OVERVIEW,
	PART_OWN_FUNCTIONS,
	PART_OTHER_FUNCTIONS,
	PART_LINES,
	PART_PATHS,
	PART_STRETCHES,
	PART_WAITS,
	PART_TRUST,
	PART_COUNT,
};

/* All that is written. It borrows each of these. */
struct summary_page {
	const struct summary *summary;
	const struct waits *waits; /* NULL if none were recorded; its frames are the summary's */
	const struct notes *notes; /* of what the recording lacks */
	const char *filters; /* the options that choose samples, as safe text; may be empty */
	/* The shell command that shows more of each part, as safe text; NULL if there is no more. */
	char *commands[PART_COUNT];
	bool is_piped; /* the commands need the same input to be piped in again */
};

void summary_write_text(const struct summary_page *page, struct output *out);
void summary_write_json(const struct summary_page *page, struct output *out);
