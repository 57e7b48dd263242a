/* `report --total-cycles`: the runs of code between two taken branches, by the cycles they took. */
#include "report_chains.h"

#include <sprof/analysis/names.h>

#define RANGE_WIDTH 70
#define OBJECT_WIDTH 20

static u64 average_cycles(const struct histogram_entry *block)
{
	return block->self / MAX(block->self_samples, 1);
}

static void write_cycles(u64 cycles, int width, struct output *out)
{
	if (cycles >= 1000000)
		output_format(out, "%*.1fM", width - 1, (double)cycles / 1000000);
	else if (cycles >= 1000)
		output_format(out, "%*.1fK", width - 1, (double)cycles / 1000);
	else
		output_decimal(out, cycles, width);
}

/* Source lines where both ends have them, and otherwise offsets in the object. */
static void write_range(const struct profile *profile, const struct bucket_key *key,
			struct output *out)
{
	const struct profile_location *from =
		&profile->locations.data[profile_trait(profile, key, TRAIT_FROM)];
	const struct profile_location *to =
		&profile->locations.data[profile_trait(profile, key, TRAIT_TO)];
	const struct profile_frame *first = &profile->frames.data[from->first_frame],
				   *last = &profile->frames.data[to->first_frame];
	CLEANUP(output_deinit) struct output text = output_to_memory();

	if (first->file && last->file) {
		output_char(&text, '[');
		name_write_line(profile, first, &text);
		output_string(&text, " -> ");
		name_write_line(profile, last, &text);
		output_char(&text, ']');
	} else {
		output_format(&text, "[%7llx -> %7llx]", from->offset, to->offset);
	}
	output_format(out, "  %*s  %*s\n", RANGE_WIDTH, output_text(&text), OBJECT_WIDTH,
		      profile_text(profile, profile->objects.data[from->object].name));
}

void report_write_blocks(const struct histogram *blocks, const struct report_options *options,
			 struct output *out)
{
	static const struct {
		const char *title;
		int width;
	} columns[] = {
		{ "Sampled Cycles%", 15 },
		{ "Sampled Cycles", 14 },
		{ "Avg Cycles%", 11 },
		{ "Avg Cycles", 10 },
		{ "[Program Block Range]", RANGE_WIDTH },
		{ "Shared Object", OBJECT_WIDTH },
	};
	const struct view *view = blocks->view;
	u64 total = options->relative ? view->weight : view->whole_weight, averages = 0;

	if (!options->quiet) {
		output_format(out, "# Blocks: %llu of event '%s'\n# Sampled cycles: %llu\n#\n#",
			      view->samples, view->name, total);
		for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
			output_format(out, "%*s", columns[i].width + (i ? 2 : 1), columns[i].title);
		output_string(out, "\n#");
		for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
			output_string(out, i ? "  " : " ");
			output_repeat(out, '.', columns[i].width);
		}
		output_string(out, "\n#\n");
	}
	vec_for_each(block, &blocks->entries)
		averages += average_cycles(block);
	vec_for_each(block, &blocks->entries) {
		if (percent_of(block->self, total) < options->percent_limit)
			break;
		report_write_percent(out, block->self, total, columns[0].width + 2,
				     options->colour);
		write_cycles(block->self, columns[1].width + 2, out);
		report_write_percent(out, average_cycles(block), averages, columns[2].width + 2,
				     options->colour);
		write_cycles(average_cycles(block), columns[3].width + 2, out);
		write_range(view->profile, &view->rows.data[block->row].key, out);
	}
	output_string(out, "\n\n");
}
