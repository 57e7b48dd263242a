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
	bool all_lines; /* list every source line that has samples, not only the hottest */
	bool colour;
};

/* Writes the hottest source lines, then the code. @view must be the source of the weights. */
void annotation_write(const struct annotation *annotation, const struct view *view,
		      const struct annotation_style *style, struct output *out);
