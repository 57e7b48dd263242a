/* `annotate --stdio2`: the browser's layout as text, with a column for each event of a group. */
#include <sprof/render/annotation.h>

#include "report_chains.h"

#define PERCENT_WIDTH 7
#define COUNT_WIDTH 11

struct figure {
	u64 samples, weight;
};

struct compact {
	const struct annotation *annotation;
	const struct annotation_style *style;
	size_t count; /* of events */
	VEC(struct figure) figures; /* for each event: each instruction, and then the whole */
	int width;
	struct output *out;
};

static void write_figure(const struct compact *compact, size_t event, size_t instruction)
{
	size_t length = compact->annotation->instructions.len;
	const struct figure *figures = compact->figures.data + event * (length + 1);
	struct figure part = figures[instruction], whole = figures[length];
	const struct annotation_style *style = compact->style;

	if (!part.samples)
		output_repeat(compact->out, ' ', compact->width);
	else if (style->figure != FIGURE_PERCENT)
		output_decimal(compact->out,
			       style->figure == FIGURE_SAMPLES ? part.samples : part.weight,
			       compact->width - 1);
	else
		output_format(compact->out, "%*.2f", compact->width - 1,
			      style->by_hits ? percent_of(part.samples, whole.samples) :
					       percent_of(part.weight, whole.weight));
	output_repeat(compact->out, ' ', part.samples != 0);
}

static const char *arrow(const struct annotation *annotation, size_t index)
{
	const struct annotation_instruction *at = &annotation->instructions.data[index];

	if (at->target != NO_ID)
		return at->target > index ? "↓" : "↑";
	return at->is_call ? "→" : " ";
}

static void write_instructions(const struct compact *compact)
{
	const struct annotation *annotation = compact->annotation;
	struct output *out = compact->out;
	int label_width = 0;

	for (u32 rest = vec_last(&annotation->instructions).offset; rest; rest >>= 4)
		label_width++;
	for (size_t i = 0; i < annotation->instructions.len; i++) {
		const struct annotation_instruction *at = &annotation->instructions.data[i];

		if (!compact->style->hide_source && annotation_starts_line(annotation, i)) {
			output_repeat(out, ' ',
				      (s64)compact->count * compact->width + label_width + 3);
			annotation_write_source(&annotation->sources.data[at->source], out);
		}
		for (size_t event = 0; event < compact->count; event++)
			write_figure(compact, event, i);
		if (at->is_target || annotation->missing)
			output_format(out, " %*x: ", label_width, at->offset);
		else
			output_repeat(out, ' ', label_width + 3);
		output_format(out, "%s %s\n", arrow(annotation, i), at->text);
	}
}

void annotation_write_compact(struct annotation *annotation, const struct view *views, size_t count,
			      const struct annotation_style *style, struct output *out)
{
	static const char *const titles[] = { [FIGURE_PERCENT] = "Percent",
					      [FIGURE_SAMPLES] = "Samples",
					      [FIGURE_PERIOD] = "Period" };
	struct compact compact = { annotation, style, count,
				   .width = style->figure == FIGURE_PERIOD ? COUNT_WIDTH :
									     PERCENT_WIDTH,
				   .out = out };
	struct figure sum = { 0 };

	for (const struct view *view = views; view < views + count; view++) {
		struct figure own;

		annotation_weigh(annotation, view);
		own = (struct figure){ annotation->weight.self_samples, annotation->weight.self };
		sum = (struct figure){ sum.samples + own.samples, sum.weight + own.weight };
		vec_for_each(at, &annotation->instructions)
			vec_push(&compact.figures,
				 (struct figure){ at->weight.self_samples, at->weight.self });
		vec_push(&compact.figures,
			 style->is_global ?
				 (struct figure){ view->whole_samples, view->whole_weight } :
				 own);
	}
	output_format(out, "Samples: %llu of event%s '", sum.samples, count > 1 ? "s" : "");
	for (size_t i = 0; i < count; i++)
		output_format(out, "%s%s", i ? ", " : "", views[i].name);
	output_format(out, "', Event count (approx.): %llu, [percent: %s %s]\n%s() %s\n",
		      sum.weight, style->is_global ? "global" : "local",
		      style->by_hits ? "hits" : "period", annotation->name,
		      *annotation->object_path ? annotation->object_path : annotation->object_name);
	annotation_write_notes(annotation, out);
	output_format(out, "%s\n", titles[style->figure]);
	if (annotation->instructions.len)
		write_instructions(&compact);
	vec_deinit(&compact.figures);
}
