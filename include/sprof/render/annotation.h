/* The text of `annotate --stdio` and `--stdio2`. */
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
	bool by_hits; /* percentages are of samples, and not of their weight */
	bool is_global; /* and of the whole view, and not of the function */
	bool hide_source;
	bool all_lines; /* list every source line that has samples, not only the hottest */
	bool colour;
};

/* Writes the hottest source lines, then the code. @view must be the source of the weights. */
void annotation_write(const struct annotation *annotation, const struct view *view,
		      const struct annotation_style *style, struct output *out);
/* Writes the code alone, with a column for each of @views. It leaves the weights of the last. */
void annotation_write_compact(struct annotation *annotation, const struct view *views, size_t count,
			      const struct annotation_style *style, struct output *out);

/* The parts that both layouts have: a source line, and the notes as comments. */
void annotation_write_source(const struct annotation_source *source, struct output *out);
void annotation_write_notes(const struct annotation *annotation, struct output *out);
