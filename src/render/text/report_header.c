#include <sprof/render/report.h>

#define RULE "# ========\n"
#define STATS_NAME_WIDTH 16
#define STATS_COUNT_WIDTH 10

void report_write_header(const struct profile *profile, size_t first, bool verbose,
			 struct output *out)
{
	for (size_t i = first; i < profile->sources.len; i++) {
		const struct profile_source *source = &profile->sources.data[i];

		output_string(out, RULE);
		if (profile->sources.len > 1 || !source->header.len)
			output_format(out, "# input : %s\n", profile_text(profile, source->path));
		vec_for_each(line, &source->header)
			if (verbose ? !line->brief : !line->verbose)
				output_format(out, "# %s\n", profile_text(profile, line->text));
		output_string(out, RULE "#\n");
	}
}

static void write_count(const char *name, u64 count, struct output *out)
{
	output_format(out, "%*s events: %*llu", STATS_NAME_WIDTH, name, STATS_COUNT_WIDTH, count);
}

void report_write_stats(const struct profile *profile, struct output *out)
{
	AUTO_VEC VEC(struct record_count) sums = { 0 };
	CLEANUP(u64_map_deinit) struct u64_map places = { 0 };
	u64 total = 0;

	vec_reserve(&sums, profile->sources.len);
	vec_for_each(source, &profile->sources) {
		vec_for_each(kind, &source->record_counts) {
			struct u64_map_slot *place = u64_map_insert(&places, kind->name);

			if (places.count > sums.len) {
				place->value = sums.len;
				vec_push(&sums, *kind);
			} else {
				sums.data[place->value].count += kind->count;
			}
			total += kind->count;
		}
	}
	output_string(out, "\nAggregated stats:\n");
	write_count("TOTAL", total, out);
	output_char(out, '\n');
	vec_for_each(kind, &sums) {
		write_count(profile_text(profile, kind->name), kind->count, out);
		output_format(out, "  (%4.1f%%)\n", percent_of(kind->count, total));
	}
	vec_for_each(event, &profile->events) {
		if (!event->samples && !event->lost)
			continue;
		output_format(out, "%s stats:\n", profile_text(profile, event->name));
		write_count("SAMPLE", event->samples, out);
		output_char(out, '\n');
		if (event->lost) {
			write_count("LOST_SAMPLES", event->lost, out);
			output_char(out, '\n');
		}
	}
}
