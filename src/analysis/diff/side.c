#include "side.h"

#include <sprof/base/hash.h>

#include <math.h>

/* Sums over the runs, where x is a weight in one run and t is what that is measured against. */
struct sums {
	double in_run;
	double x, xx, xt;
	u64 samples;
	u32 last_row; /* one more than its index, so that a recursion counts once */
};

struct counter {
	const struct side *side;
	size_t entry_count;
	struct sums *sums; /* children by entry, then self by entry, then the total */
	double t, tt;
	u32_vec entries;
};

static u32 run_of(const struct view *view, const struct view_row *row)
{
	return view->profile->threads.data[row->key.thread].run;
}

u32 side_count_runs(const struct view *view)
{
	const struct profile *profile = view->profile;
	CLEANUP(u64_map_deinit) struct u64_map runs = { 0 };

	vec_for_each(source, &profile->sources)
		if (!source->run_command ||
		    source->run_command != profile->sources.data[0].run_command)
			return 0;
	vec_for_each(row, &view->rows)
		if (run_of(view, row))
			u64_map_insert(&runs, run_of(view, row));
	return (u32)runs.count;
}

void side_list_entries(const struct side *side, const struct view_row *row, u32_vec *entries)
{
	u32 depth, count;
	const location_id *locations = view_row_locations(side->view, row, &depth);

	entries->len = 0;
	for (u32 i = 0; i < depth; i++) {
		const struct profile_frame *frames =
			profile_location_frames(side->view->profile, locations[i], &count);

		for (u32 n = 0; n < count; n++)
			if (side->entry_of[frames[n].function] != NO_ID)
				vec_push(entries, side->entry_of[frames[n].function]);
	}
}

static void add(struct sums *sums, const struct view_row *row, u32 index)
{
	if (sums->last_row == index + 1)
		return;
	sums->last_row = index + 1;
	sums->in_run += (double)row->weight;
	sums->samples += row->samples;
}

static void add_row(struct counter *counter, u32 index)
{
	const struct view *view = counter->side->view;
	const struct view_row *row = &view->rows.data[index];
	u32 frame = view_self_frame(view, row, false);
	u32 self = frame == NO_ID ?
			   NO_ID :
			   counter->side->entry_of[view->profile->frames.data[frame].function];

	side_list_entries(counter->side, row, &counter->entries);
	vec_for_each(entry, &counter->entries)
		add(&counter->sums[*entry], row, index);
	if (self != NO_ID)
		add(&counter->sums[counter->entry_count + self], row, index);
	add(&counter->sums[2 * counter->entry_count], row, index);
}

/* Where shares are compared, a run's weights are measured against its total, and otherwise 1. */
static void end_run(struct counter *counter, bool by_share)
{
	double t = by_share ? counter->sums[2 * counter->entry_count].in_run : 1;

	counter->t += t;
	counter->tt += t * t;
	for (struct sums *sums = counter->sums; sums <= counter->sums + 2 * counter->entry_count;
	     sums++) {
		sums->x += sums->in_run;
		sums->xx += sums->in_run * sums->in_run;
		sums->xt += sums->in_run * t;
		sums->in_run = 0;
	}
}

static struct tally make_tally(const struct counter *counter, const struct sums *sums)
{
	const struct side *side = counter->side;
	struct tally tally = { sums->x * side->scale, sums->samples };
	double mean, squares;

	if (side->runs < 2 || !(counter->t > 0))
		return tally;
	mean = sums->x / counter->t;
	squares = MAX(sums->xx - 2 * mean * sums->xt + mean * mean * counter->tt, 0);
	tally.spread.freedom = side->runs - 1;
	tally.spread.variance =
		squares * side->runs / tally.spread.freedom * side->scale * side->scale;
	return tally;
}

/* What precedes the first run's mark is of that run. */
static u32 group_of(const struct side *side, u32 row)
{
	return side->runs < 2 ? 1 : run_of(side->view, &side->view->rows.data[row]) ?: 1;
}

static int compare_rows(const void *left, const void *right, void *side)
{
	return COMPARE(group_of(side, *(const u32 *)left), group_of(side, *(const u32 *)right));
}

struct tallies side_tally(const struct side *side, const struct diff *diff, const bool *left_out)
{
	size_t count = diff->entries.len;
	AUTO_FREE struct sums *sums = NEW_ARRAY(struct sums, 2 * count + 1);
	struct counter counter = { side, count, sums };
	struct tallies tallies = { NEW_ARRAY(struct tally, count), NEW_ARRAY(struct tally, count) };
	AUTO_VEC u32_vec rows = { 0 };

	for (u32 row = 0; row < side->view->rows.len; row++)
		vec_push(&rows, row);
	if (side->runs > 1)
		vec_sort_with(&rows, compare_rows, (void *)side);
	for (size_t i = 0; i < rows.len; i++) {
		if (!left_out || !left_out[rows.data[i]])
			add_row(&counter, rows.data[i]);
		if (i + 1 == rows.len ||
		    group_of(side, rows.data[i]) != group_of(side, rows.data[i + 1]))
			end_run(&counter, diff->options.normalize);
	}
	for (size_t entry = 0; entry < count; entry++) {
		tallies.children[entry] = make_tally(&counter, &sums[entry]);
		tallies.self[entry] = make_tally(&counter, &sums[count + entry]);
	}
	tallies.total = make_tally(&counter, &sums[2 * count]);
	vec_deinit(&counter.entries);
	return tallies;
}

void tallies_deinit(struct tallies *tallies)
{
	free(tallies->children);
	free(tallies->self);
}

struct diff_measure tallies_compare(const struct diff *diff, const struct tally *before,
				    const struct tally *after, double deviations)
{
	struct diff_measure measure = { before->weight, after->weight, before->samples,
					after->samples };
	const struct spread spreads[] = { before->spread, after->spread };

	measure.margin = MAX(deviations * noise_of_sampling(diff, &measure, 1),
			     noise_of_runs(diff, spreads, 1));
	measure.is_noise = fabs(measure.after - measure.before) <= measure.margin;
	return measure;
}
