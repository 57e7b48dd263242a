#include <sprof/analysis/names.h>
#include <sprof/base/escape.h>
#include <sprof/render/diff.h>

#include <math.h>

#define JSON_VERSION 1
#define NUMBER_WIDTH 9
#define VERDICT_WIDTH 13
#define MEASURE_COLUMNS 4
#define MEASURE_WIDTH (MEASURE_COLUMNS * (NUMBER_WIDTH + 1) - 1)

#define RED "\033[31m"
#define GREEN "\033[32m"
#define PLAIN "\033[m"

/* One unit for the whole table, so that its columns can be compared by eye. */
struct unit {
	double size;
	const char *suffix;
};

static struct unit choose_unit(const struct diff *diff)
{
	static const struct unit times[] = {
		{ 1, "ns" }, { 1e3, "us" }, { 1e6, "ms" }, { 1e9, "s" }
	};
	static const struct unit counts[] = { { 1, "" }, { 1e3, "K" }, { 1e6, "M" }, { 1e9, "G" } };
	const struct unit *units = diff->before->unit == UNIT_NANOSECONDS ? times : counts;
	double largest = MAX(diff->total.before, diff->total.after);
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(times) && largest >= 10 * units[i + 1].size)
		i++;
	return units[i];
}

static void write_weight(double weight, const struct unit *unit, struct output *out)
{
	output_format(out, " %*.*f%s", NUMBER_WIDTH - (int)strlen(unit->suffix), unit->size > 1,
		      weight / unit->size, unit->suffix);
}

static void write_measure(const struct diff_measure *measure, const struct unit *unit,
			  struct output *out)
{
	write_weight(measure->before, unit, out);
	write_weight(measure->after, unit, out);
	if (measure->before > 0)
		output_format(out, " %+*.1f%% %*.1f%%", NUMBER_WIDTH - 1,
			      100 * (measure->after / measure->before - 1), NUMBER_WIDTH - 1,
			      100 * measure->margin / measure->before);
	else
		output_format(out, " %*s %*s", NUMBER_WIDTH, "-", NUMBER_WIDTH, "-");
}

/* For the caller to free. */
static char *verdict(const struct diff *diff, const struct diff_measure *measure)
{
	bool is_time = !diff->options.normalize && (diff->before->unit == UNIT_NANOSECONDS ||
						    view_is_cycles(diff->before->name));

	if (measure->is_noise)
		return string_copy("within noise");
	if (!(measure->before > 0) || !(measure->after > 0))
		return string_copy(measure->before > 0 ? "gone" : "new");
	if (measure->after > measure->before)
		return string_format("%.2fx %s", measure->after / measure->before,
				     is_time ? "slower" : "more");
	return string_format("%.2fx %s", measure->before / measure->after,
			     is_time ? "faster" : "less");
}

static void write_side(const char *label, const struct view *view, u32 runs, struct output *out)
{
	const struct profile *profile = view->profile;

	output_format(out, "# %-7s %llu samples of '%s' in %s", label, view->samples, view->name,
		      profile_text(profile, profile->sources.data[0].path));
	if (profile->sources.len > 1)
		output_format(out, " and %zu more", profile->sources.len - 1);
	if (runs > 1)
		output_format(out, ", from %u runs", runs);
	output_char(out, '\n');
}

static void write_heading(const struct diff *diff, const struct unit *unit, int object_width,
			  struct output *out)
{
	static const char *const titles[MEASURE_COLUMNS] = { "Before", "After", "Change", "+/-" };
	AUTO_FREE char *total = verdict(diff, &diff->total);

	write_side("Before:", diff->before, diff->before_runs, out);
	write_side("After:", diff->after, diff->after_runs, out);
	if (!diff->options.normalize && diff->before_runs != diff->after_runs)
		output_format(out, "#         weighed %.4g times, to stand for as many runs\n",
			      diff->scale);
	if (diff->options.normalize)
		output_format(out, "# Total:  made equal, by weighing After %.4g times\n",
			      diff->scale);
	else
		output_format(out, "# Total:  %.1f%s to %.1f%s, %s\n",
			      diff->total.before / unit->size, unit->suffix,
			      diff->total.after / unit->size, unit->suffix, total);
	output_format(
		out,
		"#\n# +/- is sampling noise%s, at 95%% confidence for all %zu functions at once%s.\n#\n",
		diff->has_spread ? "" : " only", diff->entries.len,
		diff->has_spread ? ",\n# or the spread between runs where that is wider" : "");
	output_format(out, "# %*s  %*s\n#", MEASURE_WIDTH, "Children", MEASURE_WIDTH, "Self");
	for (int i = 0; i < 2 * MEASURE_COLUMNS; i++)
		output_format(out, " %*s", NUMBER_WIDTH + (i == MEASURE_COLUMNS),
			      titles[i % MEASURE_COLUMNS]);
	output_format(out, "  %-*s  %-*s  Symbol\n#\n", VERDICT_WIDTH, "Verdict", object_width,
		      "Object");
}

static const struct diff_measure *ranked(const struct diff *diff, const struct diff_entry *entry)
{
	return diff->options.by_self ? &entry->self : &entry->children;
}

static bool is_shown(const struct diff *diff, const struct diff_entry *entry, double percent_limit)
{
	const struct diff_measure *measure = ranked(diff, entry);

	return !measure->is_noise || entry->fails_gate ||
	       100 * measure->before >= percent_limit * diff->total.before ||
	       100 * measure->after >= percent_limit * diff->total.after;
}

static void write_row(const struct diff *diff, const struct diff_entry *entry,
		      const struct unit *unit, int object_width, bool colour, struct output *out)
{
	const struct diff_measure *measure = ranked(diff, entry);
	AUTO_FREE char *text = verdict(diff, measure);

	colour &= !measure->is_noise;
	output_char(out, entry->fails_gate ? '!' : ' ');
	write_measure(&entry->children, unit, out);
	output_char(out, ' ');
	write_measure(&entry->self, unit, out);
	if (colour)
		output_string(out, measure->after > measure->before ? RED : GREEN);
	output_format(out, "  %-*s%s  %-*s  %s%s\n", VERDICT_WIDTH, text, colour ? PLAIN : "",
		      object_width, entry->object, entry->function,
		      entry->is_inlined ? NAME_INLINED_SUFFIX : "");
}

void diff_write_table(const struct diff *diff, double percent_limit, bool colour,
		      struct output *out)
{
	struct unit unit = choose_unit(diff);
	size_t object_width = strlen("Object");

	vec_for_each(entry, &diff->entries)
		if (is_shown(diff, entry, percent_limit))
			object_width = MAX(object_width, strlen(entry->object));
	write_heading(diff, &unit, (int)object_width, out);
	vec_for_each(entry, &diff->entries)
		if (is_shown(diff, entry, percent_limit))
			write_row(diff, entry, &unit, (int)object_width, colour, out);
}

static const char *json_bool(bool value)
{
	return value ? "true" : "false";
}

static void write_json_measure(const char *name, const struct diff_measure *measure,
			       struct output *out)
{
	output_format(
		out,
		"\"%s\": {\"before\": %.17g, \"after\": %.17g, \"change\": %.17g, \"margin\": %.6g, "
		"\"before_samples\": %llu, \"after_samples\": %llu, \"within_noise\": %s}",
		name, measure->before, measure->after, measure->after - measure->before,
		measure->margin, measure->before_samples, measure->after_samples,
		json_bool(measure->is_noise));
}

static void write_json_side(const char *name, const struct view *view, u32 runs, struct output *out)
{
	output_format(out, "  \"%s\": {\"event\": ", name);
	escape_json(out, view->name);
	output_string(out, ", \"inputs\": [");
	vec_for_each(source, &view->profile->sources) {
		if (source != view->profile->sources.data)
			output_string(out, ", ");
		escape_json(out, profile_text(view->profile, source->path));
	}
	output_format(out, "], \"runs\": %u},\n", runs);
}

void diff_write_json(const struct diff *diff, struct output *out)
{
	output_format(out, "{\n  \"version\": %d,\n", JSON_VERSION);
	write_json_side("before", diff->before, diff->before_runs, out);
	write_json_side("after", diff->after, diff->after_runs, out);
	output_format(out, "  \"unit\": \"%s\",\n  \"scale\": %.17g,\n  \"failures\": %zu,\n  ",
		      diff->before->unit == UNIT_NANOSECONDS ? "nanoseconds" : "count", diff->scale,
		      diff->failures);
	write_json_measure("total", &diff->total, out);
	output_string(out, ",\n  \"functions\": [");
	vec_for_each(entry, &diff->entries) {
		output_string(out, entry == diff->entries.data ? "\n" : ",\n");
		output_string(out, "    {\"name\": ");
		escape_json(out, entry->function);
		output_string(out, ", \"object\": ");
		escape_json(out, entry->object);
		output_format(out, ", \"inlined\": %s, \"fails\": %s, ",
			      json_bool(entry->is_inlined), json_bool(entry->fails_gate));
		write_json_measure("children", &entry->children, out);
		output_string(out, ", ");
		write_json_measure("self", &entry->self, out);
		output_char(out, '}');
	}
	output_string(out, "\n  ]\n}\n");
}
