#include <sprof/analysis/diff.h>
#include <sprof/analysis/histogram.h>
#include <sprof/analysis/names.h>

#include <math.h>

/* The chance that sampling noise alone makes any function at all look changed. */
#define FALSE_ALARM_RATE 0.05

/* The functions of both sides, matched by name. */
struct matching {
	struct diff *diff;
	struct strpool objects[2]; /* the names that each side's samples have */
	struct strpool keys; /* id - 1 indexes diff->entries */
};

/* How many standard deviations a normal variable exceeds with the chance @tail. */
static double normal_quantile(double tail)
{
	double low = 0, high = 40;

	while (high - low > 1e-9) {
		double middle = (low + high) / 2;

		if (erfc(middle / M_SQRT2) / 2 > tail)
			low = middle;
		else
			high = middle;
	}
	return high;
}

static double sample_weight(double weight, u64 samples, double otherwise)
{
	return samples && weight > 0 ? weight / (double)samples : otherwise;
}

/*
 * The standard deviation of after - @ratio * before, were that truly zero. Both
 * counts estimate the one rate, so a side with no samples still has its noise.
 */
static double deviation(const struct diff *diff, const struct diff_measure *measure, double ratio)
{
	const struct diff_measure *total = &diff->total;
	double before = sample_weight(measure->before, measure->before_samples,
				      sample_weight(total->before, total->before_samples, 1));
	double after = sample_weight(measure->after, measure->after_samples,
				     sample_weight(total->after, total->after_samples, 1));
	double weight = (double)(measure->before_samples + measure->after_samples) /
			(1 / before + ratio / after);

	return sqrt(ratio * weight * (after + ratio * before));
}

static void judge(const struct diff *diff, struct diff_measure *measure, double deviations)
{
	measure->margin = deviations * deviation(diff, measure, 1);
	measure->is_noise = fabs(measure->after - measure->before) <= measure->margin;
}

static bool fails_gate(const struct diff *diff, const struct diff_entry *entry, double deviations)
{
	const struct diff_measure *children = &entry->children;
	double ratio = 1 + diff->options.gate;

	/* A rebuild moves stripped code, and so renames it. */
	if (entry->is_unnamed && !children->before_samples)
		return false;
	return children->after - ratio * children->before >
	       deviations * deviation(diff, children, ratio);
}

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

/* A program is often renamed between the runs, so an object counts only if both have it. */
static struct diff_entry *match(struct matching *matching, const struct profile *profile,
				function_id id)
{
	const struct profile_function *function = &profile->functions.data[id];
	struct diff_entry entry = {
		.object = object_name(profile, id),
		.function = profile_text(profile, function->name),
		.is_inlined = function->flags & FUNCTION_INLINED,
		.is_unnamed = function->flags & FUNCTION_UNNAMED,
	};
	AUTO_FREE char *key = string_format(
		"%s\n%s", is_on_both_sides(matching, entry.object) ? entry.object : "",
		entry.function);
	str_id place = strpool_intern(&matching->keys, key);
	struct diff_entry *known;

	if (place > matching->diff->entries.len)
		vec_push(&matching->diff->entries, entry);
	known = &matching->diff->entries.data[place - 1];
	known->is_inlined &= entry.is_inlined;
	return known;
}

static void add_side(struct matching *matching, const struct histogram *histogram, bool is_after)
{
	const struct profile *profile = histogram->view->profile;

	vec_for_each(row, &histogram->entries) {
		function_id id = histogram_function(histogram, row);
		const struct profile_function *function = &profile->functions.data[id];
		struct diff_entry *entry;
		u64 address;

		/* A bare address means nothing in another run. */
		if (function->flags & FUNCTION_TRUNCATED ||
		    name_is_address(profile, function, &address))
			continue;
		entry = match(matching, profile, id);
		if (is_after) {
			entry->children.after += (double)row->children * matching->diff->scale;
			entry->children.after_samples += row->children_samples;
			entry->self.after += (double)row->self * matching->diff->scale;
			entry->self.after_samples += row->self_samples;
		} else {
			entry->children.before += (double)row->children;
			entry->children.before_samples += row->children_samples;
			entry->self.before += (double)row->self;
			entry->self.before_samples += row->self_samples;
		}
	}
}

static void match_functions(struct diff *diff)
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
		add_side(&matching, &histograms[side], side);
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

struct error *diff_init(struct diff *diff, const struct view *before, const struct view *after,
			const struct diff_options *options)
{
	double tests, deviations;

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
	if (options->normalize)
		diff->scale = (double)before->weight / (double)after->weight;
	diff->total = (struct diff_measure){ (double)before->weight,
					     (double)after->weight * diff->scale, before->samples,
					     after->samples };
	match_functions(diff);

	/* Bonferroni's bound holds however the functions depend on each other. */
	tests = (double)MAX(diff->entries.len, 1);
	deviations = normal_quantile(FALSE_ALARM_RATE / 2 / tests);
	judge(diff, &diff->total, normal_quantile(FALSE_ALARM_RATE / 2));
	vec_for_each(entry, &diff->entries) {
		judge(diff, &entry->children, deviations);
		judge(diff, &entry->self, deviations);
		entry->fails_gate = options->has_gate && fails_gate(diff, entry, deviations);
		diff->failures += entry->fails_gate;
	}
	vec_sort_with(&diff->entries, compare_entries, diff);
	return NULL;
}

void diff_deinit(struct diff *diff)
{
	vec_deinit(&diff->entries);
}

void diff_judge(const struct diff *diff, struct diff_measure *measures, size_t count)
{
	double deviations = normal_quantile(FALSE_ALARM_RATE / 2 / (double)MAX(count, 1));

	for (size_t i = 0; i < count; i++)
		judge(diff, &measures[i], deviations);
}
