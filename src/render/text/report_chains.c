#include "report_chains.h"

#include <sprof/analysis/names.h>

#include <math.h>

#define MARGIN 12
#define TRUNK "---"
#define LEVEL_OPEN "|          "
#define LEVEL_CLOSED "           "
#define LEVEL_WIDTH (sizeof(LEVEL_OPEN) - 1)
#define FLAT_VALUE_MARGIN 11
#define FLAT_FRAME_MARGIN 16

#define RED_FROM_PERCENT 5.0
#define GREEN_ABOVE_PERCENT 0.5
#define RED "\033[31m"
#define GREEN "\033[32m"
#define PLAIN "\033[m"

/* A fork of the tree whose branches are being written. */
struct fork {
	node_id next, end;
	u64 whole; /* what its branches are shares of */
	u64 rest, rest_samples; /* the part of it that no branch has shown yet */
	bool has_shown;
};

struct graph {
	struct chain_writer *writer;
	VEC(struct fork) forks;
	struct output indent; /* the margin, and a level for each fork but the last */
};

void report_write_percent(struct output *out, u64 part, u64 whole, int width, bool colour)
{
	double percent = percent_of(part, whole);
	double hundredths = percent * 100, rounded = round(hundredths);

	colour &= percent > GREEN_ABOVE_PERCENT;
	if (colour)
		output_string(out, percent >= RED_FROM_PERCENT ? RED : GREEN);
	/* printf is slow, and needed only to round a near tie as perf does. */
	if (fabs(hundredths - rounded) > 0.499) {
		output_format(out, "%*.2f", MAX(width - 1, 0), percent);
	} else {
		output_decimal(out, (u64)rounded / 100, width - (int)strlen(".00%"));
		output_char(out, '.');
		output_decimal(out, (u64)rounded / 10 % 10, 0);
		output_decimal(out, (u64)rounded % 10, 0);
	}
	output_char(out, '%');
	if (colour)
		output_string(out, PLAIN);
}

static const struct tree_node *node_at(const struct chain_writer *writer, node_id id)
{
	return &writer->tree.nodes.data[id];
}

static void write_value(const struct chain_writer *writer, u64 weight, u64 samples, u64 whole)
{
	enum chain_value value = writer->options->chains.value;

	if (value == VALUE_PERCENT)
		report_write_percent(writer->out, weight, whole, 0, writer->options->colour);
	else
		output_decimal(writer->out, value == VALUE_COUNT ? samples : weight, 0);
}

static void write_name(const struct chain_writer *writer, node_id id)
{
	const struct profile *profile = writer->profile;
	const struct profile_frame *frame = &profile->frames.data[node_at(writer, id)->frame];

	name_write_function(profile, &profile->functions.data[frame->function], writer->out);
	if (writer->options->chains.by_line && frame->file) {
		output_char(writer->out, ' ');
		name_write_line(profile, frame, writer->out);
	}
}

static bool is_fractal(const struct chain_writer *writer)
{
	return writer->options->chains.mode == CHAIN_FRACTAL;
}

static u64 absolute_threshold(const struct chain_writer *writer)
{
	return (u64)((double)writer->total * (writer->options->chains.threshold / 100));
}

/* Expands @id, and returns the number of its children that pass the threshold. */
static u32 expand(struct chain_writer *writer, node_id id)
{
	const struct tree_node *node;
	double least;
	u32 count = 0;

	tree_expand(&writer->tree, id, is_fractal(writer) ? 0 : absolute_threshold(writer));
	node = node_at(writer, id);
	if (!is_fractal(writer))
		return node->child_count;
	least = ceil((double)(node->weight - node->self_weight) *
		     writer->options->chains.threshold / 100);
	while (count < node->child_count &&
	       (double)node_at(writer, node->first_child + count)->weight >= least)
		count++;
	return count;
}

/* Whether all that passes through @id goes on to one child. */
static bool runs_on(struct chain_writer *writer, node_id id)
{
	return expand(writer, id) == 1 &&
	       node_at(writer, node_at(writer, id)->first_child)->samples ==
		       node_at(writer, id)->samples;
}

static void write_indent(const struct graph *graph)
{
	output_bytes(graph->writer->out, graph->indent.data, graph->indent.len);
}

/* Writes @id on the current line, and below it the frames up to the next fork, which it returns. */
static node_id write_run(struct graph *graph, node_id id)
{
	struct chain_writer *writer = graph->writer;

	for (;;) {
		write_name(writer, id);
		output_char(writer->out, '\n');
		if (!runs_on(writer, id))
			return id;
		id = node_at(writer, id)->first_child;
		write_indent(graph);
	}
}

/* A fractal's shares are of what goes on from a fork, but at the top, of the whole entry. */
static void open_fork(struct graph *graph, node_id id, bool is_top)
{
	struct chain_writer *writer = graph->writer;
	u64 limit = writer->options->chains.print_limit;
	u32 count = expand(writer, id);
	const struct tree_node *node = node_at(writer, id);
	struct fork fork = {
		.next = node->first_child,
		.end = node->first_child + (limit ? (u32)MIN(count, limit) : count),
		.whole = writer->total,
	};

	if (is_fractal(writer)) {
		fork.whole = fork.rest = node->weight - (is_top ? 0 : node->self_weight);
		fork.rest_samples = node->samples - (is_top ? 0 : node->self_samples);
	}
	vec_push(&graph->forks, fork);
}

static void write_branch_start(struct graph *graph, bool is_last, u64 weight, u64 samples)
{
	struct chain_writer *writer = graph->writer;

	write_indent(graph);
	output_string(writer->out, is_last ? " --" : "|--");
	write_value(writer, weight, samples, vec_last(&graph->forks).whole);
	output_string(writer->out, "--");
}

static void write_branch(struct graph *graph)
{
	struct chain_writer *writer = graph->writer;
	struct fork *fork = &vec_last(&graph->forks);
	node_id id = fork->next++;
	const struct tree_node *node = node_at(writer, id);
	bool is_last;

	if (is_fractal(writer)) {
		fork->rest -= node->weight;
		fork->rest_samples -= node->samples;
	}
	fork->has_shown = true;
	is_last = fork->next == fork->end && !fork->rest;
	write_indent(graph);
	output_string(writer->out, LEVEL_OPEN "\n");
	write_branch_start(graph, is_last, node->weight, node->samples);
	output_string(&graph->indent, is_last ? LEVEL_CLOSED : LEVEL_OPEN);
	open_fork(graph, write_run(graph, id), false);
}

static void close_fork(struct graph *graph)
{
	const struct fork *fork = &vec_last(&graph->forks);

	if (fork->rest && fork->has_shown) {
		write_branch_start(graph, true, fork->rest, fork->rest_samples);
		output_string(graph->writer->out, "[...]\n");
	}
	if (--graph->forks.len)
		graph->indent.len -= LEVEL_WIDTH;
}

/* Whether the line above the chain already names its first frame, as `--sort symbol` does. */
static bool repeats_entry(const struct chain_writer *writer, const struct histogram_entry *entry,
			  node_id id)
{
	const struct profile *profile = writer->profile;
	const struct profile_function *function =
		&profile->functions.data[histogram_function(writer->histogram, entry)];

	return writer->histogram->options.keys.list[0] == SORT_SYMBOL &&
	       !writer->options->chains.by_line && node_at(writer, id)->name == function->name;
}

/* Writes the frames that all of the entry's chains start with. Returns the fork after them. */
static node_id write_trunk(struct graph *graph, const struct histogram_entry *entry, node_id root)
{
	struct chain_writer *writer = graph->writer;
	node_id first;

	if (!runs_on(writer, root))
		return root;
	first = node_at(writer, root)->first_child;
	if (repeats_entry(writer, entry, first)) {
		if (!runs_on(writer, first))
			return first;
		first = node_at(writer, first)->first_child;
	}
	write_indent(graph);
	output_string(writer->out, "|\n");
	write_indent(graph);
	output_string(writer->out, TRUNK);
	output_repeat(&graph->indent, ' ', (s64)strlen(TRUNK));
	return write_run(graph, first);
}

static void write_graph(struct chain_writer *writer, const struct histogram_entry *entry,
			node_id root)
{
	struct graph graph = { writer, .indent = output_to_memory() };
	bool has_lines;

	output_repeat(&graph.indent, ' ', MARGIN);
	open_fork(&graph, write_trunk(&graph, entry, root), true);
	has_lines = graph.indent.len > MARGIN || graph.forks.data->next != graph.forks.data->end;
	while (graph.forks.len) {
		if (vec_last(&graph.forks).next < vec_last(&graph.forks).end)
			write_branch(&graph);
		else
			close_fork(&graph);
	}
	if (has_lines)
		output_char(writer->out, '\n');
	vec_deinit(&graph.forks);
	output_deinit(&graph.indent);
}

/* A node at which chains end. */
struct ending {
	u64 weight;
	node_id node;
	u32 order;
};

/* Equal weights keep the order of a walk that takes children before their parent. */
static int compare_endings(const void *left, const void *right)
{
	const struct ending *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(b->order, a->order);
}

static void write_chain(struct chain_writer *writer, node_id end, u32_vec *path)
{
	const struct tree_node *node = node_at(writer, end);
	bool is_flat = writer->options->chains.mode == CHAIN_FLAT;

	path->len = 0;
	for (node_id id = end; node_at(writer, id)->depth; id = node_at(writer, id)->parent)
		vec_push(path, id);
	if (is_flat) {
		output_repeat(writer->out, ' ', FLAT_VALUE_MARGIN);
		write_value(writer, node->weight, node->samples, writer->total);
	} else {
		write_value(writer, node->self_weight, node->self_samples, writer->total);
	}
	for (size_t i = path->len; i--;) {
		if (is_flat) {
			output_char(writer->out, '\n');
			output_repeat(writer->out, ' ', FLAT_FRAME_MARGIN);
		} else {
			output_char(writer->out, i == path->len - 1 ? ' ' : ';');
		}
		write_name(writer, path->data[i]);
	}
	output_string(writer->out, is_flat ? "\n\n" : "\n");
}

static void write_chains(struct chain_writer *writer, node_id root)
{
	u64 least = MAX(absolute_threshold(writer), 1), limit = writer->options->chains.print_limit;
	AUTO_VEC VEC(struct ending) endings = { 0 };
	AUTO_VEC u32_vec pending = { 0 };

	vec_push(&pending, root);
	while (pending.len) {
		node_id id = pending.data[--pending.len];
		u32 count = expand(writer, id);
		const struct tree_node *node = node_at(writer, id);

		if (node->self_weight >= least && id != root)
			vec_push(&endings,
				 (struct ending){ node->self_weight, id, (u32)endings.len });
		for (u32 i = 0; i < count; i++)
			vec_push(&pending, node->first_child + i);
	}
	vec_sort(&endings, compare_endings);
	for (size_t i = 0; i < endings.len && (!limit || i < limit); i++)
		write_chain(writer, endings.data[i].node, &pending);
}

static bool draws_trees(const struct report_options *options)
{
	return options->chains.mode == CHAIN_GRAPH || options->chains.mode == CHAIN_FRACTAL;
}

void chain_writer_write(struct chain_writer *writer, const struct histogram_entry *entry,
			struct output *out)
{
	node_id root;

	if (!is_fractal(writer) && entry->children < absolute_threshold(writer))
		return;
	writer->out = out;
	tree_clear(&writer->tree);
	root = tree_add_entry(&writer->tree, entry);
	if (draws_trees(writer->options))
		write_graph(writer, entry, root);
	else
		write_chains(writer, root);
}

void chain_writer_init(struct chain_writer *writer, struct histogram *histogram,
		       const struct report_options *options, u64 total)
{
	*writer = (struct chain_writer){ histogram->view->profile, options, total,
					 .histogram = histogram };
	tree_init_entries(&writer->tree, histogram, options->chains.by_line,
			  is_fractal(writer) ? 0 : absolute_threshold(writer));
	if (!draws_trees(options))
		tree_sort_by_address(&writer->tree);
}

void chain_writer_deinit(struct chain_writer *writer)
{
	tree_deinit(&writer->tree);
}
