/*
 * The SVG. It is complete without its script, which reads the frames back from
 * it. Horizontal positions are percentages, so the graph can fit any window.
 */
#include "flame_layout.h"
#include "palette.h"

#include <sprof/base/embed.h>
#include <sprof/base/escape.h>
#include <sprof/symbol/demangle.h>

#include <math.h>

EMBED_FILE(flamegraph_style, "src/render/assets/flamegraph.css");
EMBED_FILE(flamegraph_script, "gen/flamegraph.js");

/* In pixels. The script has the measures of a label too. */
#define MARGIN 10
#define HEADER_HEIGHT 56
#define FOOTER_HEIGHT 46
#define FRAME_HEIGHT 16
#define PLACE_DECIMALS 4
#define LABEL_INSET 3
#define LABEL_BASELINE 11
#define CHARACTER_WIDTH 6.65
#define SHORTEST_LABEL 3 /* characters */
#define LEGEND_GAP 12
#define LEGEND_SHADE 0.6 /* a position in a range of the palette */
#define BACKGROUND "#fff"

/* The first byte of U+1000. Many characters from there on are wide, so all count double. */
#define FIRST_WIDE_BYTE 0xe1

struct graph {
	struct output *out;
	const struct view *view;
	const struct flamegraph_options *options;
	struct flame_layout layout;
	u32 height;
	bool has_waits;
	double largest_change;
	bool in_legend[TINT_COUNT];
};

static void write_count(struct output *out, u64 count)
{
	u64 unit = 1;

	while (count / unit >= 1000)
		unit *= 1000;
	output_decimal(out, count / unit, 0);
	for (unit /= 1000; unit; unit /= 1000)
		output_format(out, ",%03llu", count / unit % 1000);
}

static void write_bytes(struct output *out, const char *before, u64 bytes)
{
	output_string(out, before);
	write_count(out, bytes);
	output_string(out, " bytes");
}

static void write_time(struct output *out, u64 nanoseconds)
{
	static const char *const units[] = { "ns", "µs", "ms", "s" };
	double value = (double)nanoseconds;
	size_t unit = 0;

	for (; value >= 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
		value /= 1000;
	output_format(out, "%.*f %s", unit ? 2 : 0, value, units[unit]);
}

static enum tint tint_of_node(const struct graph *graph, const struct tree_node *node)
{
	const struct profile *profile = graph->view->profile;
	const struct profile_function *function;

	if (graph->has_waits && node->kind != NODE_ROOT)
		return tint_of_state(node->state, node->kind == NODE_KERNEL);
	if (node->frame == NO_ID)
		return TINT_THREAD;
	function = &profile->functions.data[profile->frames.data[node->frame].function];
	if (function->flags & FUNCTION_TRUNCATED)
		return TINT_TRUNCATED;
	if (profile->objects.data[function->object].runtime)
		return tint_of_runtime(profile->objects.data[function->object].runtime);
	if (node->kind != NODE_USER)
		return node->kind == NODE_KERNEL ? TINT_KERNEL : TINT_JIT;
	return node->is_inlined ? TINT_INLINED : TINT_USER;
}

/* A name has the same shade in every graph, and a larger change has a deeper colour. */
static u32 choose_colour(struct graph *graph, const struct tree_node *node, const char *name,
			 const struct diff_measure *change)
{
	double position = (double)(u8)hash_bytes(name, strlen(name)) / UINT8_MAX;
	enum tint tint = change ? TINT_UNCHANGED : tint_of_node(graph, node);

	if (change && !change->is_noise) {
		tint = change->after > change->before ? TINT_GREW : TINT_SHRANK;
		position = sqrt(fabs(change->after - change->before) / graph->largest_change);
	}
	graph->in_legend[tint] = tint != TINT_THREAD;
	return palette_colour(tint, position);
}

static void write_change(struct output *out, const struct diff_measure *change)
{
	if (change->before > 0) {
		output_format(out, "\n%+.1f%% from ", 100 * (change->after / change->before - 1));
		write_count(out, change->before_samples);
		output_string(out, " samples");
	} else {
		output_string(out, "\nnot sampled before");
	}
	if (change->is_noise)
		output_string(out, ", within noise");
}

static void write_tooltip(const struct graph *graph, const struct tree_node *node, const char *name,
			  const struct diff_measure *change)
{
	struct output *out = graph->out;

	output_string(out, "<title>");
	escape_xml(out, name);
	output_string(out, " (");
	write_count(out, node->samples);
	output_string(out, " samples, ");
	if (node->kind == NODE_ROOT)
		output_string(out, "100");
	else
		output_fixed(out, percent_of(node->weight, graph->view->weight), 2);
	output_string(out, "%)");
	if (view_counts_bytes(graph->view))
		write_bytes(out, "\n", node->weight);
	if (graph->has_waits && node->kind != NODE_ROOT) {
		output_char(out, '\n');
		write_time(out, node->weight);
		output_format(out, " %s", palette[tint_of_state(node->state, false)].label);
	}
	if (change)
		write_change(out, change);
	output_string(out, "</title>");
}

/* The bytes of @name to keep before a "..", or SIZE_MAX if all fit in @room characters. */
static size_t find_cut(const char *name, size_t room)
{
	size_t used = 0, cut = 0;

	for (size_t at = 0; name[at] && used <= room; at++) {
		u8 byte = (u8)name[at];

		if ((byte & 0xc0) == 0x80)
			continue;
		if (used <= room - strlen(".."))
			cut = at;
		used += byte < FIRST_WIDE_BYTE ? 1 : 2;
	}
	return used > room ? cut : SIZE_MAX;
}

/* Writes as much of @name as fits in @room characters. Its template arguments go first. */
static void write_label(struct output *out, const char *name, size_t room)
{
	CLEANUP(output_deinit) struct output label = output_to_memory();
	size_t cut;

	if (find_cut(name, room) == SIZE_MAX) {
		escape_xml(out, name);
		return;
	}
	symbol_write_short_name(&label, name);
	cut = find_cut(output_text(&label), room);
	if (cut != SIZE_MAX) {
		label.len = cut;
		output_string(&label, "..");
	}
	escape_xml(out, output_text(&label));
}

static void write_frame(struct graph *graph, size_t index)
{
	const struct flame_layout *layout = &graph->layout;
	const struct flame_frame *frame = &layout->frames.data[index];
	const struct tree_node *node = &layout->tree.nodes.data[frame->node];
	const struct diff_measure *change = layout->changes ? &layout->changes[index] : NULL;
	const char *name = index ? profile_text(graph->view->profile, node->name) : "all";
	u32 level = graph->options->inverted ? node->depth : layout->max_depth - node->depth;
	u32 y = HEADER_HEIGHT + level * FRAME_HEIGHT;
	double x = percent_of(frame->start, graph->view->weight);
	double width = percent_of(node->weight, graph->view->weight);
	double pixels = MIN(width, 100) / 100 * (graph->options->width - 2 * MARGIN);
	double room = (pixels - 2 * LABEL_INSET) / CHARACTER_WIDTH;
	struct output *out = graph->out;

	output_format(out, "<g data-f=\"%llu %llu %u\">", frame->start, node->weight, node->depth);
	write_tooltip(graph, node, name, change);
	output_string(out, "<rect x=\"");
	output_fixed(out, x, PLACE_DECIMALS);
	output_format(out, "%%\" y=\"%u\" width=\"", y);
	output_fixed(out, width, PLACE_DECIMALS);
	output_format(out, "%%\" height=\"%d\" rx=\"2\" fill=\"#%06x\"/>", FRAME_HEIGHT - 1,
		      choose_colour(graph, node, name, change));
	if (room >= SHORTEST_LABEL) {
		output_string(out, "<text x=\"");
		output_fixed(out, x, PLACE_DECIMALS);
		output_format(out, "%%\" y=\"%u\" dx=\"%d\">", y + LABEL_BASELINE, LABEL_INSET);
		write_label(out, name, (size_t)room);
		output_string(out, "</text>");
	}
	output_string(out, "</g>\n");
}

static void write_subtitle(const struct graph *graph)
{
	const struct view *view = graph->view;
	const struct diff *diff = graph->options->diff;
	struct output *out = graph->out;

	escape_xml(out, view->name);
	output_string(out, ", ");
	write_count(out, view->samples);
	output_string(out, view->samples == 1 ? " sample" : " samples");
	if (view->unit == UNIT_NANOSECONDS) {
		output_string(out, ", ");
		write_time(out, view->weight);
	}
	if (view_counts_bytes(view))
		write_bytes(out, ", ", view->weight);
	if (graph->options->reverse)
		output_string(out, ", leaves first");
	if (diff)
		output_format(out, "; %+.1f%% from before%s",
			      percent_of(view->weight, diff->before->weight) - 100,
			      diff->options.normalize ? ", and colours compare shares" : "");
}

static void write_header(const struct graph *graph)
{
	const struct flamegraph_options *options = graph->options;
	struct output *out = graph->out;

	output_format(out,
		      "<g id=\"header\">\n<rect width=\"100%%\" height=\"%d\" fill=\"" BACKGROUND
		      "\"/>\n"
		      "<text id=\"title\" x=\"50%%\" y=\"26\" text-anchor=\"middle\">",
		      HEADER_HEIGHT - 4);
	escape_xml(out, options->title ?: "Flame Graph");
	output_string(out, "</text>\n<text id=\"subtitle\" class=\"quiet\" x=\"50%\" y=\"44\" "
			   "text-anchor=\"middle\">");
	if (options->subtitle)
		escape_xml(out, options->subtitle);
	else
		write_subtitle(graph);
	output_format(
		out,
		"</text>\n"
		"<text id=\"unzoom\" class=\"control off\" x=\"%d\" y=\"24\">Reset Zoom</text>\n"
		"<text id=\"search\" class=\"control\" x=\"100%%\" y=\"24\" dx=\"-80\">Search</text>\n"
		"<text id=\"ignorecase\" class=\"control off\" x=\"100%%\" y=\"24\" dx=\"-24\">ic</text>\n"
		"</g>\n",
		MARGIN);
}

/* Colours that follow each other under one label share it. */
static void write_legend(const struct graph *graph)
{
	const char *label = NULL;

	for (enum tint tint = 0; tint < TINT_COUNT; tint++) {
		bool starts_group = label && strcmp(label, palette[tint].label) != 0;

		if (!graph->in_legend[tint])
			continue;
		if (starts_group)
			output_format(graph->out, " %s", label);
		output_format(graph->out, "<tspan dx=\"%d\" fill=\"#%06x\">■</tspan>",
			      starts_group ? LEGEND_GAP : 0, palette_colour(tint, LEGEND_SHADE));
		label = palette[tint].label;
	}
	if (label)
		output_format(graph->out, " %s", label);
}

static void write_caveats(const struct graph *graph)
{
	const struct flame_layout *layout = &graph->layout;

	if (layout->vanished)
		output_format(graph->out, "Paths with %.2f%% of the weight before are gone. ",
			      percent_of(layout->vanished, graph->options->diff->before->weight));
	if (layout->undrawn.len)
		output_format(graph->out, "Frames under %.2g%% are left out.",
			      percent_of(layout->min_weight, graph->view->weight));
}

static void write_footer(const struct graph *graph)
{
	struct output *out = graph->out;
	u32 top = graph->height - FOOTER_HEIGHT;

	output_format(out,
		      "<g id=\"footer\">\n"
		      "<rect y=\"%u\" width=\"100%%\" height=\"%d\" fill=\"" BACKGROUND "\"/>\n"
		      "<text id=\"details\" x=\"%d\" y=\"%u\"/>\n"
		      "<text id=\"legend\" class=\"quiet\" x=\"%d\" y=\"%u\">",
		      top, FOOTER_HEIGHT, MARGIN, top + 18, MARGIN, top + 36);
	write_legend(graph);
	output_format(
		out,
		"</text>\n"
		"<text id=\"matched\" x=\"100%%\" y=\"%u\" dx=\"-%d\" text-anchor=\"end\"/>\n"
		"<text id=\"caveats\" class=\"quiet\" x=\"100%%\" y=\"%u\" dx=\"-%d\" text-anchor=\"end\">",
		top + 18, MARGIN, top + 36, MARGIN);
	write_caveats(graph);
	output_string(out, "</text>\n</g>\n");
}

/* Writes the weights of the frames that are not drawn, so that a search can count them. */
static void write_undrawn(const struct graph *graph)
{
	const u64_vec *weights = &graph->layout.undrawn;

	output_string(graph->out, "<metadata id=\"undrawn\">");
	for (str_id name = 0; name < weights->len; name++) {
		if (!weights->data[name])
			continue;
		output_format(graph->out, "%llu ", weights->data[name]);
		escape_xml(graph->out, profile_text(graph->view->profile, name));
		output_char(graph->out, '\n');
	}
	output_string(graph->out, "</metadata>\n");
}

void flamegraph_write(struct output *out, const struct view *view,
		      const struct flamegraph_options *options)
{
	struct graph graph = { out, view, options, .has_waits = view_has_waits(view) };
	const struct flame_layout *layout = &graph.layout;

	flame_layout_init(&graph.layout, view, options);
	graph.height = HEADER_HEIGHT + (layout->max_depth + 1) * FRAME_HEIGHT + FOOTER_HEIGHT;
	for (size_t i = 0; layout->changes && i < layout->frames.len; i++)
		graph.largest_change = fmax(graph.largest_change, fabs(layout->changes[i].after -
								       layout->changes[i].before));

	output_format(
		out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%u\" height=\"%u\" viewBox=\"0 0 %u %u\">\n"
		"<style><![CDATA[\n%s]]></style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"" BACKGROUND "\"/>\n"
		"<svg id=\"frames\" x=\"%d\" width=\"%u\">\n",
		options->width, graph.height, options->width, graph.height, flamegraph_style,
		MARGIN, options->width - 2 * MARGIN);
	for (size_t i = 0; i < layout->frames.len; i++)
		write_frame(&graph, i);
	output_string(out, "</svg>\n");
	write_header(&graph);
	write_footer(&graph);
	write_undrawn(&graph);
	output_format(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", flamegraph_script);
	flame_layout_deinit(&graph.layout);
}
