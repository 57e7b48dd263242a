#include <sprof/render/annotation.h>

#include "report_chains.h"

#define PERCENT_WIDTH 9
#define PERIOD_WIDTH 13
#define HOTTEST_LINES 10

struct writer {
	const struct annotation *annotation;
	const struct annotation_style *style;
	struct output *out;
	int figure_width;
	struct annotation_weight whole; /* what is 100% */
	int address_width;
};

static void write_figure(const struct writer *writer, u64 samples, u64 weight, u64 whole_samples,
			 u64 whole)
{
	if (!samples)
		output_repeat(writer->out, ' ', writer->figure_width);
	else if (writer->style->figure == FIGURE_PERCENT)
		report_write_percent(writer->out, writer->style->by_hits ? samples : weight,
				     writer->style->by_hits ? whole_samples : whole,
				     writer->figure_width, writer->style->colour);
	else
		output_decimal(writer->out,
			       writer->style->figure == FIGURE_SAMPLES ? samples : weight,
			       writer->figure_width);
}

static void write_figures(const struct writer *writer, const struct annotation_weight *part)
{
	const struct annotation_weight *whole = &writer->whole;

	if (annotation_has_calls(writer->annotation))
		write_figure(writer, part->children_samples, part->children,
			     whole->children_samples, whole->children);
	write_figure(writer, part->self_samples, part->self, whole->self_samples, whole->self);
	output_string(writer->out, " :  ");
}

static void write_heading(const struct writer *writer, const char *title)
{
	int width = writer->figure_width;

	if (annotation_has_calls(writer->annotation))
		output_format(writer->out, "#\n#%*s%*s", width - 1, "Children", width, "Self");
	else
		output_format(writer->out, "#\n#%*s", width - 1, "Self");
	output_format(writer->out, " :  %s\n", title);
}

void annotation_write_source(const struct annotation_source *source, struct output *out)
{
	output_format(out, "%s:%u", source->file_name, source->line);
	if (source->text)
		output_format(out, "  %s", source->text + strspn(source->text, " "));
	if (source->inlined)
		output_format(out, "  (inlined %s)", source->inlined);
	output_char(out, '\n');
}

static void write_hottest_lines(const struct writer *writer)
{
	AUTO_VEC u32_vec order = { 0 };

	annotation_rank_sources(writer->annotation, &order);
	if (!writer->style->all_lines)
		order.len = MIN(order.len, HOTTEST_LINES);
	if (order.len)
		write_heading(writer, "Hottest source lines");
	for (size_t i = 0; i < order.len; i++) {
		write_figures(writer, &writer->annotation->sources.data[order.data[i]].weight);
		annotation_write_source(&writer->annotation->sources.data[order.data[i]],
					writer->out);
	}
}

static void write_instructions(const struct writer *writer)
{
	const struct annotation *annotation = writer->annotation;

	write_heading(writer, annotation->missing ? "Offset in the object and in the function" :
						    "Address, offset and instruction");
	for (size_t i = 0; i < annotation->instructions.len; i++) {
		const struct annotation_instruction *at = &annotation->instructions.data[i];

		if (!writer->style->hide_source && annotation_starts_line(annotation, i)) {
			write_figures(writer, &(struct annotation_weight){ 0 });
			annotation_write_source(&annotation->sources.data[at->source], writer->out);
		}
		write_figures(writer, &at->weight);
		output_format(writer->out, "  %*llx %c%4x:%s%s\n", writer->address_width,
			      at->address, at->is_target ? '>' : ' ', at->offset,
			      *at->text ? "  " : "", at->text);
	}
}

static void write_title(const struct annotation *annotation, const struct view *view,
			struct output *out)
{
	output_format(out, "# %s in %s\n# %llu samples of event '%s': ", annotation->name,
		      *annotation->object_path ? annotation->object_path : annotation->object_name,
		      annotation->weight.self_samples, view->name);
	report_write_percent(out, annotation->weight.self, view->whole_weight, 0, false);
	output_string(out, " of all");
	if (annotation_has_calls(annotation)) {
		output_string(out, ", and ");
		report_write_percent(out, annotation->weight.children, view->whole_weight, 0,
				     false);
		output_string(out, " with children");
	}
	output_char(out, '\n');
}

void annotation_write_notes(const struct annotation *annotation, struct output *out)
{
	if (annotation->missing)
		report_write_note(annotation->missing, out);
	vec_for_each(note, &annotation->notes.list)
		report_write_note(*note, out);
}

void annotation_write(const struct annotation *annotation, const struct view *view,
		      const struct annotation_style *style, struct output *out)
{
	struct writer writer = { annotation, style, out,
				 style->figure == FIGURE_PERIOD ? PERIOD_WIDTH : PERCENT_WIDTH,
				 annotation->weight };

	if (style->is_global)
		writer.whole = (struct annotation_weight){ view->whole_weight, view->whole_weight,
							   view->whole_samples,
							   view->whole_samples };
	write_title(annotation, view, out);
	annotation_write_notes(annotation, out);
	if (!annotation->instructions.len)
		return;
	for (u64 rest = vec_last(&annotation->instructions).address; rest; rest >>= 4)
		writer.address_width++;
	write_hottest_lines(&writer);
	write_instructions(&writer);
}
