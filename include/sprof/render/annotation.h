/* The text of `annotate --stdio`. */
#pragma once

#include <sprof/analysis/annotation.h>
#include <sprof/base/output.h>

enum annotation_figure {
	FIGURE_PERCENT, /* of the function */
	FIGURE_SAMPLES,
	FIGURE_PERIOD,
};

struct annotation_style {
	enum annotation_figure figure;
	bool hide_source;
	bool all_lines; /* that have samples, and not only the hottest */
	bool colour;
};

/* The function's hottest source lines, and then its code. @view is the one that weighed it. */
void annotation_write(const struct annotation *annotation, const struct view *view,
		      const struct annotation_style *style, struct output *out);
