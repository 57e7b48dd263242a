#include "gate.h"

#include "analysis/waits/causes.h"

#include <sprof/base/hash.h>

/* Making one part quicker moves stalls and samples to others, by up to this share of the gain. */
#define SIDE_EFFECT_SHARE 0.05

struct gate {
	const struct diff *diff;
	const struct side *sides;
	struct tallies tallies[2];
	double ratio;
	double deviations;
	struct diff_measure total;
};

static bool is_cpu_time(const struct view *view)
{
	return (view->unit == UNIT_NANOSECONDS && !view_has_waits(view)) ||
	       view_is_cycles(view->name);
}

/* What interrupts and context switches cost a command depends on what else the machine does. */
static bool *find_interruptions(const struct view *view)
{
	AUTO(causes_destroy) struct causes *causes = causes_create(view->profile);
	bool *rows = NEW_ARRAY(bool, view->rows.len);

	for (size_t i = 0; i < view->rows.len; i++)
		rows[i] = causes_is_interruption(causes, view->rows.data[i].key.stack);
	return rows;
}

static struct diff_measure measure_of(const struct gate *gate, u32 entry)
{
	return tallies_compare(gate->diff, &gate->tallies[0].children[entry],
			       &gate->tallies[1].children[entry], gate->deviations);
}

/*
 * The spread between runs includes the noise of sampling. Where there is one, that noise only has
 * to be too small to explain the whole change.
 */
static bool grew_beyond_gate(const struct gate *gate, u32 entry)
{
	const struct diff_measure measure = measure_of(gate, entry);
	const struct spread spreads[] = { gate->tallies[0].children[entry].spread,
					  gate->tallies[1].children[entry].spread };
	double excess = measure.after - gate->ratio * measure.before;

	if (gate->diff->has_spread)
		return !measure.is_noise &&
		       excess > noise_of_runs(gate->diff, spreads, gate->ratio);
	return excess > gate->deviations * noise_of_sampling(gate->diff, &measure, gate->ratio);
}

static bool is_side_effect(const struct gate *gate, u32 entry)
{
	const struct diff_measure measure = measure_of(gate, entry);
	double gain = gate->total.before - gate->total.after - gate->total.margin;

	return measure.after - measure.before < SIDE_EFFECT_SHARE * gain;
}

static bool is_new(const struct gate *gate, u32 entry)
{
	return !gate->tallies[0].children[entry].samples;
}

struct caller {
	u32 entry;
	u64 weight;
};

/* For each new entry, finds the nearest caller that is not new, on most of its weight. */
static struct caller *find_old_callers(const struct gate *gate)
{
	const struct side *after = &gate->sides[1];
	struct caller *callers = NEW_ARRAY(struct caller, gate->diff->entries.len);
	CLEANUP(u64_map_deinit) struct u64_map weights = { 0 };
	AUTO_VEC u32_vec entries = { 0 };

	vec_for_each(row, &after->view->rows) {
		u32 old = NO_ID;

		side_list_entries(after, row, &entries);
		for (size_t i = entries.len; i-- > 0;) {
			u32 entry = entries.data[i];
			u64 *weight;

			if (!is_new(gate, entry))
				old = entry;
			if (old == entry || old == NO_ID)
				continue;
			weight = &u64_map_insert(&weights, (u64)entry << 32 | old)->value;
			*weight += row->weight;
			if (*weight > callers[entry].weight)
				callers[entry] = (struct caller){ old, *weight };
		}
	}
	return callers;
}

/*
 * A new function may be an old one under another name. What its caller did not grow by is work that
 * it took over, so it fails if it exceeds that by more than the gate allows.
 */
static bool adds_work(const struct gate *gate, double weight, struct diff_measure caller)
{
	return caller.after - caller.before - caller.margin > weight * (1 - 1 / gate->ratio);
}

static bool fails(const struct gate *gate, u32 entry, const struct caller *caller)
{
	double weight = gate->tallies[1].children[entry].weight;

	if (!grew_beyond_gate(gate, entry) || is_side_effect(gate, entry))
		return false;
	if (!is_new(gate, entry))
		return true;
	/* A rebuild moves stripped code, and so renames it. */
	if (gate->diff->entries.data[entry].is_unnamed)
		return false;
	return adds_work(gate, weight, gate->total) ||
	       (caller->weight && adds_work(gate, weight, measure_of(gate, caller->entry)));
}

void gate_judge(struct diff *diff, const struct side sides[2])
{
	struct gate gate = { diff, sides, .ratio = 1 + diff->options.gate,
			     .deviations = noise_deviations(diff->entries.len) };
	bool is_of_command =
		(diff->before->profile->run_count || diff->after->profile->run_count) &&
		is_cpu_time(diff->before);
	AUTO_FREE struct caller *callers = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(gate.tallies); i++) {
		AUTO_FREE bool *left_out = is_of_command ? find_interruptions(sides[i].view) : NULL;

		gate.tallies[i] = side_tally(&sides[i], diff, left_out);
	}
	gate.total = tallies_compare(diff, &gate.tallies[0].total, &gate.tallies[1].total,
				     gate.deviations);
	callers = find_old_callers(&gate);
	for (u32 entry = 0; entry < diff->entries.len; entry++) {
		diff->entries.data[entry].fails_gate = fails(&gate, entry, &callers[entry]);
		diff->failures += diff->entries.data[entry].fails_gate;
	}
	tallies_deinit(&gate.tallies[0]);
	tallies_deinit(&gate.tallies[1]);
}
