#include "gate.h"

#include <sprof/analysis/histogram.h>
#include <sprof/analysis/names.h>

#include <math.h>

/* The functions of both sides, matched by name. */
struct matching {
	struct diff *diff;
	struct strpool objects[2]; /* the names that each side's samples have */
	struct strpool keys; /* id - 1 indexes diff->entries */
};

static const char *object_name(const struct profile *profile, function_id function)
{
	return profile_text(profile,
			    profile->objects.data[profile->functions.data[function].object].name);
}

static bool is_on_both_sides(const struct matching *matching, const char *object)
{
	return strpool_find_n(&matching->objects[0], object, strlen(object)) != NO_ID &&
	       strpool_find_n(&matching->objects[1], object, strlen(object)) != NO_ID;
}

/*
 * A program is often renamed between the runs, so an object counts only if both have it. The caller
 * frees the key. A bare address has none, as it means nothing in another run.
 */
static char *key_of(const struct matching *matching, const struct profile *profile, function_id id)
{
	const struct profile_function *function = &profile->functions.data[id];
	const char *object = object_name(profile, id);
	u64 address;

	if (function->flags & FUNCTION_TRUNCATED || name_is_address(profile, function, &address))
		return NULL;
	return string_format("%s\n%s", is_on_both_sides(matching, object) ? object : "",
			     profile_text(profile, function->name));
}

static void add_entries(struct matching *matching, const struct histogram *histogram)
{
	const struct profile *profile = histogram->view->profile;

	vec_for_each(row, &histogram->entries) {
		function_id id = histogram_function(histogram, row);
		const struct profile_function *function = &profile->functions.data[id];
		AUTO_FREE char *key = key_of(matching, profile, id);
		struct diff_entry entry = {
			.object = object_name(profile, id),
			.function = profile_text(profile, function->name),
			.is_inlined = function->flags & FUNCTION_INLINED,
			.is_unnamed = function->flags & FUNCTION_UNNAMED,
		};
		str_id place;

		if (!key)
			continue;
		place = strpool_intern(&matching->keys, key);
		if (place > matching->diff->entries.len)
			vec_push(&matching->diff->entries, entry);
		matching->diff->entries.data[place - 1].is_inlined &= entry.is_inlined;
	}
}

/* Returns the value for side.entry_of. */
static u32 *find_entries(const struct matching *matching, const struct profile *profile)
{
	u32 *entries = NEW_ARRAY(u32, profile->functions.len);

	for (function_id id = 0; id < profile->functions.len; id++) {
		AUTO_FREE char *key = key_of(matching, profile, id);
		str_id place = key ? strpool_find_n(&matching->keys, key, strlen(key)) : NO_ID;

		entries[id] = place == NO_ID ? NO_ID : place - 1;
	}
	return entries;
}

static void match_functions(struct diff *diff, struct side sides[2])
{
	const struct histogram_options options = { { { SORT_SYMBOL }, 1 }, .children = true };
	struct view views[] = { *diff->before, *diff->after };
	struct histogram histograms[ARRAY_SIZE(views)];
	struct matching matching = { diff };

	for (size_t side = 0; side < ARRAY_SIZE(views); side++) {
		views[side].merge_names = true;
		histogram_init(&histograms[side], &views[side], &options);
		vec_for_each(row, &histograms[side].entries)
			strpool_intern(&matching.objects[side],
				       object_name(views[side].profile,
						   histogram_function(&histograms[side], row)));
	}
	for (size_t side = 0; side < ARRAY_SIZE(views); side++)
		add_entries(&matching, &histograms[side]);
	for (size_t side = 0; side < ARRAY_SIZE(views); side++)
		sides[side].entry_of = find_entries(&matching, views[side].profile);
	for (size_t side = 0; side < ARRAY_SIZE(views); side++) {
		histogram_deinit(&histograms[side]);
		strpool_deinit(&matching.objects[side]);
	}
	strpool_deinit(&matching.keys);
}

static int compare_measures(const struct diff_measure *a, const struct diff_measure *b)
{
	return COMPARE(a->is_noise, b->is_noise) ?:
		       COMPARE(fabs(b->after - b->before), fabs(a->after - a->before));
}

static int compare_entries(const void *left, const void *right, void *context)
{
	const struct diff_entry *a = left, *b = right;
	const struct diff *diff = context;
	int children = compare_measures(&a->children, &b->children);
	int self = compare_measures(&a->self, &b->self);
	int order = diff->options.by_self ? self ?: children : children ?: self;

	return order ?: strcmp(a->function, b->function) ?: strcmp(a->object, b->object);
}

static bool are_comparable(const struct view *a, const struct view *b)
{
	size_t length = strcspn(a->name, ":");

	if (a->unit == UNIT_NANOSECONDS || b->unit == UNIT_NANOSECONDS)
		return a->unit == b->unit && view_has_waits(a) == view_has_waits(b);
	if (view_is_cycles(a->name) && view_is_cycles(b->name))
		return true;
	/* What follows a colon is a tracepoint's name, or else modifiers, which may differ. */
	if (strspn(a->name + length, ":ukhpPGHI") != strlen(a->name + length))
		return strcmp(a->name, b->name) == 0;
	return length == strcspn(b->name, ":") && strncmp(a->name, b->name, length) == 0;
}

/* Whether --event with @name would choose samples of both profiles that can be compared. */
static bool is_common_event(const struct profile *before, const struct profile *after,
			    const char *name)
{
	CLEANUP(view_deinit) struct view first = { 0 };
	CLEANUP(view_deinit) struct view second = { 0 };
	event_id in_before, in_after;
	AUTO(error_destroy)
	struct error *error = view_find_event(before, name, &in_before)		 ?:
				      view_find_event(after, name, &in_after)	 ?:
				      view_init(&first, before, in_before, NULL) ?:
				      view_init(&second, after, in_after, NULL);

	return !error && first.weight && second.weight && are_comparable(&first, &second);
}

static struct error *incomparable(const struct view *before, const struct view *after)
{
	struct error *error =
		error_new("cannot compare the weights of '%s' and '%s'", before->name, after->name);

	vec_for_each(event, &before->profile->events) {
		const char *name = profile_text(before->profile, event->name);
		AUTO_FREE char *bare = string_copy_n(name, strcspn(name, ":"));

		if (!is_common_event(before->profile, after->profile, name))
			name = is_common_event(before->profile, after->profile, bare) ? bare : NULL;
		if (name)
			return error_remedy(
				error,
				"choose an event of both with --event %s, or compare shares with --normalize",
				name);
	}
	return error_remedy(error, "they have no event in common: compare shares with --normalize");
}

/* Beside marked runs, each input of a side that has none is taken for a run. */
static void count_runs(struct diff *diff, struct side sides[2])
{
	sides[0].runs = side_count_runs(diff->before);
	sides[1].runs = side_count_runs(diff->after);
	diff->has_spread = sides[0].runs > 1 || sides[1].runs > 1;
	diff->before_runs = diff->after_runs = 1;
	if (!diff->has_spread)
		return;
	diff->before_runs = sides[0].runs ?: (u32)diff->before->profile->sources.len;
	diff->after_runs = sides[1].runs ?: (u32)diff->after->profile->sources.len;
}

static void measure_functions(struct diff *diff, const struct side sides[2])
{
	CLEANUP(tallies_deinit) struct tallies before = side_tally(&sides[0], diff, NULL);
	CLEANUP(tallies_deinit) struct tallies after = side_tally(&sides[1], diff, NULL);
	double deviations = noise_deviations(diff->entries.len);

	/* The noise of sampling depends on the totals, even that of the total itself. */
	diff->total = (struct diff_measure){ before.total.weight, after.total.weight,
					     before.total.samples, after.total.samples };
	diff->total = tallies_compare(diff, &before.total, &after.total, noise_deviations(1));
	for (size_t i = 0; i < diff->entries.len; i++) {
		struct diff_entry *entry = &diff->entries.data[i];

		entry->children =
			tallies_compare(diff, &before.children[i], &after.children[i], deviations);
		entry->self = tallies_compare(diff, &before.self[i], &after.self[i], deviations);
	}
}

struct error *diff_init(struct diff *diff, const struct view *before, const struct view *after,
			const struct diff_options *options)
{
	struct side sides[] = { { before, .scale = 1 }, { after } };

	*diff = (struct diff){ before, after, *options, .scale = 1 };
	if (!before->weight || !after->weight)
		return error_new("%s has no samples to compare",
				 before->weight ? "AFTER" : "BEFORE");
	if (!options->normalize && !are_comparable(before, after))
		return incomparable(before, after);
	if (before->has_stacks != after->has_stacks && before->max_stack > 1)
		return error_remedy(
			error_new("only %s has stacks, so every caller would differ",
				  before->has_stacks ? "BEFORE" : "AFTER"),
			"record both with -g, or compare without callers: --max-stack 1");
	count_runs(diff, sides);
	diff->scale = sides[1].scale = options->normalize ?
					       (double)before->weight / (double)after->weight :
					       (double)diff->before_runs / diff->after_runs;
	match_functions(diff, sides);
	measure_functions(diff, sides);
	if (options->has_gate)
		gate_judge(diff, sides);
	free(sides[0].entry_of);
	free(sides[1].entry_of);
	vec_sort_with(&diff->entries, compare_entries, diff);
	return NULL;
}

void diff_deinit(struct diff *diff)
{
	vec_deinit(&diff->entries);
}

void diff_judge(const struct diff *diff, struct diff_measure *measures, size_t count)
{
	double deviations = noise_deviations(count);

	for (struct diff_measure *measure = measures; measure < measures + count; measure++) {
		measure->margin = deviations * noise_of_sampling(diff, measure, 1);
		measure->is_noise = fabs(measure->after - measure->before) <= measure->margin;
	}
}
