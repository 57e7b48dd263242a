#include "overview.h"
#include "words.h"

#include <sprof/analysis/names.h>
#include <sprof/base/escape.h>

#include <time.h>

#define PATH_WIDTH 112
/* Smaller rows are left out, unless they are the first of their table. */
#define MIN_ROW_PERCENT 1.0
/* The samples with none of the user's code get a table of their own from this share. */
#define OTHER_CODE_PERCENT 10.0
/* A library function is named beside its caller from this share of the caller's weight. */
#define CALLEE_PERCENT 25.0
#define MAX_REPEATS 4

/* How much a page shows. The first that fits in SUMMARY_MAX_LINES is used, and the last always does. */
static const struct detail {
	size_t rows; /* of functions and of lines */
	size_t side_rows; /* of waits, and of other code's functions beside the user's */
	size_t notes;
	bool has_remedies;
} details[] = {
	{ 6, 4, 9, true }, { 5, 3, 9, true },  { 4, 3, 9, true },  { 3, 2, 9, true },
	{ 3, 2, 3, true }, { 3, 2, 6, false }, { 2, 1, 2, false },
};

struct writer {
	const struct summary_page *page;
	const struct summary *summary;
	const struct detail *detail;
	struct output *out;
};

static double share(const struct writer *writer, u64 weight)
{
	return percent_of(weight, writer->summary->weight);
}

static void write_function(const struct writer *writer, name_id name)
{
	write_name(writer->out, summary_name(writer->summary, name)->text);
}

static void write_more(const struct writer *writer, enum summary_part part)
{
	if (writer->page->commands[part])
		output_format(writer->out, "  More: %s\n", writer->page->commands[part]);
}

static size_t rows_to_show(const struct writer *writer, const summary_place_vec *places,
			   size_t most)
{
	size_t count = MIN(places->len, most);

	while (count > 1 && share(writer, places->data[count - 1].self) < MIN_ROW_PERCENT)
		count--;
	return count;
}

static void write_callee(const struct writer *writer, const struct summary_place *place)
{
	if (place->callee == NO_ID ||
	    percent_of(place->callee_weight, place->self) < CALLEE_PERCENT)
		return;
	output_format(writer->out, "  (%.1f%% in ", share(writer, place->callee_weight));
	write_function(writer, place->callee);
	output_char(writer->out, ')');
}

static void write_functions(const struct writer *writer, const summary_place_vec *places,
			    size_t most)
{
	const bool has_stacks = writer->summary->view->has_stacks;

	if (has_stacks)
		output_string(writer->out, "    Self   Total\n");
	for (size_t i = 0; i < rows_to_show(writer, places, most); i++) {
		const struct summary_place *place = &places->data[i];
		const struct summary_name *name = summary_name(writer->summary, place->function);

		output_format(writer->out, "  %5.1f%%  ", share(writer, place->self));
		if (has_stacks)
			output_format(writer->out, "%5.1f%%  ", share(writer, place->total));
		write_name(writer->out, name->text);
		if ((!name->is_own || writer->summary->has_several_programs) && name->object[0] &&
		    !strstr(name->text, name->object)) {
			output_string(writer->out, "  in ");
			write_name(writer->out, name->object);
		}
		write_callee(writer, place);
		output_char(writer->out, '\n');
	}
}

static void write_own_functions(const struct writer *writer)
{
	const struct summary *summary = writer->summary;

	output_format(writer->out, "\nHottest functions of your own code, %s (%.1f%% of %s)\n",
		      summary->view->has_stacks ? "with the library code that they call" :
						  "without the libraries that they call",
		      share(writer, summary->own_weight),
		      summary->has_cpu_time && summary->view->event != EVENT_WALL ?
			      "the CPU time" :
			      summary->view->name);
	write_functions(writer, &summary->own_functions, writer->detail->rows);
	write_more(writer, PART_OWN_FUNCTIONS);
}

static void write_other_functions(const struct writer *writer)
{
	const struct summary *summary = writer->summary;
	const double percent = share(writer, summary->weight - summary->own_weight);

	if (!summary->other_functions.len || percent < OTHER_CODE_PERCENT)
		return;
	if (summary->own_weight)
		output_format(writer->out, "\nHottest functions %s (%.1f%%)\n",
			      summary->view->has_stacks ? "with none of your code on the stack" :
							  "of other code",
			      percent);
	else
		output_string(writer->out, "\nHottest functions (no sample has code that counts as "
					   "your own; --own=REGEX names it)\n");
	if (summary->own_weight &&
	    share(writer, summary->other_functions.data[0].self) < MIN_ROW_PERCENT)
		output_string(writer->out, "  No single function has 1%.\n");
	else
		write_functions(writer, &summary->other_functions,
				percent > 50 ? writer->detail->rows : writer->detail->side_rows);
	write_more(writer, PART_OTHER_FUNCTIONS);
}

static char *line_text(const struct summary_place *place)
{
	CLEANUP(output_deinit) struct output text = output_to_memory();

	write_name(&text, basename(place->file));
	return string_format("%s:%u", output_text(&text), place->line);
}

static void write_lines(const struct writer *writer)
{
	const struct summary *summary = writer->summary;
	const size_t count = rows_to_show(writer, &summary->lines, writer->detail->rows);
	size_t width = 0;

	if (!summary->lines.len && summary->own_weight)
		output_format(writer->out, "\nHottest lines of your own code\n  None: %s\n",
			      profile_is_from(summary->view->profile, SOURCE_TEXT) ?
				      "the input has no source lines" :
				      "no debug information was found for it; build it with -g");
	if (!summary->lines.len ||
	    (!summary->own_weight && share(writer, summary->lines.data[0].self) < MIN_ROW_PERCENT))
		return;
	output_format(writer->out, "\nHottest lines%s\n",
		      summary->own_weight ? " of your own code" : "");
	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *text = line_text(&summary->lines.data[i]);

		width = MAX(width, name_width(text, strlen(text)));
	}
	for (size_t i = 0; i < count; i++) {
		const struct summary_place *place = &summary->lines.data[i];
		AUTO_FREE char *text = line_text(place);

		output_format(writer->out, "  %5.1f%%  %s  ", share(writer, place->self), text);
		output_repeat(writer->out, ' ', (s64)(width - name_width(text, strlen(text))));
		write_function(writer, place->function);
		write_callee(writer, place);
		output_char(writer->out, '\n');
	}
	write_more(writer, PART_LINES);
}

static void write_paths(const struct writer *writer)
{
	const struct summary *summary = writer->summary;

	output_string(writer->out, "\nCall paths\n");
	if (!summary->view->has_stacks)
		output_string(writer->out, "  None: the samples have no stacks; record with -g\n");
	else if (!summary->paths.len)
		output_string(writer->out, "  None has 2% of the weight.\n");
	vec_for_each(path, &summary->paths) {
		output_format(writer->out, "  %5.1f%%  ", share(writer, path->weight));
		write_path(writer->out, summary, path, PATH_WIDTH);
		output_char(writer->out, '\n');
	}
	write_more(writer, PART_PATHS);
}

static void write_time_of_day(const struct writer *writer, u64 from_start)
{
	const struct profile_source *source = writer->summary->view->profile->sources.data;
	u64 ns = source->first_time + source->clock_offset + from_start;
	time_t seconds = (time_t)(ns / NSEC_PER_SEC);
	struct tm local;

	if (source->has_clock_offset && localtime_r(&seconds, &local))
		output_format(writer->out, " at %02d:%02d:%02d.%03llu", local.tm_hour, local.tm_min,
			      local.tm_sec, ns % NSEC_PER_SEC / NSEC_PER_MSEC);
}

static void write_repeats(const struct writer *writer, const struct summary_stretch *stretch)
{
	if (stretch->spans.len < 2)
		return;
	output_format(writer->out, "      One of %zu like it, at", stretch->spans.len);
	for (size_t i = 0; i < MIN(stretch->spans.len, MAX_REPEATS); i++)
		output_format(writer->out, "%s +%.1f s", i ? "," : "",
			      (double)stretch->spans.data[i].start / NSEC_PER_SEC);
	output_string(writer->out, stretch->spans.len > MAX_REPEATS ? " and later\n" : "\n");
}

static void write_stretch(const struct writer *writer, const struct summary_stretch *stretch)
{
	AUTO_FREE char *span = summary_span_text(stretch->span);

	output_format(writer->out, "  --time %s  ", span);
	name_write_duration(stretch->span.end - stretch->span.start, writer->out);
	write_time_of_day(writer, stretch->span.start);
	output_string(writer->out, ": ");
	if (stretch->kind == STRETCH_PAUSE)
		output_string(writer->out, stretch->is_in_wait ?
						   "no sample ran; the wait was in " :
						   "no sample ran; the one before was in ");
	write_function(writer, stretch->function);
	if (stretch->program != NO_ID && stretch->program != stretch->function) {
		output_string(writer->out, " of ");
		write_function(writer, stretch->program);
	}
	if (stretch->caller != NO_ID) {
		output_string(writer->out, ", under ");
		write_function(writer, stretch->caller);
		output_char(writer->out, ',');
	}
	if (stretch->kind == STRETCH_FUNCTION && stretch->differs_in_rate)
		output_format(writer->out, " keeps %.2f CPUs busy, and %.2f elsewhere",
			      stretch->cpus, stretch->other_cpus);
	else if (stretch->kind == STRETCH_FUNCTION)
		output_format(writer->out, " has %.0f%% of the samples, and %.1f%% elsewhere",
			      percent_of(stretch->function_samples, stretch->samples),
			      percent_of(stretch->other_function_samples, stretch->other_samples));
	output_char(writer->out, '\n');
	write_repeats(writer, stretch);
}

static void write_stretches(const struct writer *writer)
{
	static const char *const nothing[] = {
		[SEARCH_DONE] = "None found.",
		[SEARCH_NO_TIMES] = "Not searched: the samples have no times.",
		[SEARCH_SEVERAL_INPUTS] = "Not searched: that takes one recording at a time.",
		[SEARCH_TOO_SHORT] = "Not searched: too little ran.",
	};

	output_string(writer->out, "\nStretches of time that differ from the rest\n");
	if (!writer->summary->stretches.len)
		output_format(writer->out, "  %s\n", nothing[writer->summary->search]);
	vec_for_each(stretch, &writer->summary->stretches)
		write_stretch(writer, stretch);
	write_more(writer, PART_STRETCHES);
}

static void write_call_site(const struct writer *writer, struct call_site call, bool has_line)
{
	const struct profile *profile = writer->summary->view->profile;
	const struct profile_frame *frame = &profile->frames.data[call.frame];

	output_string(writer->out, " in ");
	write_name(writer->out,
		   profile_text(profile, profile->functions.data[frame->function].name));
	if (has_line && frame->file && frame->line) {
		output_string(writer->out, " (");
		name_write_line(profile, frame, writer->out);
		output_char(writer->out, ')');
	}
}

static void write_waker(const struct writer *writer, const struct wait_site *site)
{
	const struct profile *profile = writer->summary->view->profile;
	const struct wait_waker *waker = site->wakers.data;

	if (!site->wakers.len || waker->kind == WAKER_UNKNOWN || waker->kind == WAKER_NONE ||
	    site->kind == WAIT_SLEEP)
		return;
	output_format(writer->out, "; %.0f%% ended by ",
		      percent_of(waker->totals.weight, site->totals.weight));
	if (waker->kind != WAKER_THREAD) {
		output_string(writer->out, waker_kind_name(waker->kind));
		return;
	}
	write_name(writer->out, profile_text(profile, profile->wakers.data[waker->waker].comm));
	if (waker->call.frame != NO_ID)
		write_call_site(writer, waker->call, true);
}

static void write_wait(const struct writer *writer, const struct wait_site *site)
{
	const struct profile *profile = writer->summary->view->profile;
	CLEANUP(output_deinit) struct output total = output_to_memory();

	name_write_duration(site->totals.weight, &total);
	output_format(writer->out, "  %7s  %-7s  ", output_text(&total),
		      wait_kind_name(site->kind));
	write_name(writer->out, profile_text(profile, profile->threads.data[site->thread].comm));
	if (site->thread_count > 1)
		output_format(writer->out, " and %u more", site->thread_count - 1);
	if (site->call.frame != NO_ID)
		write_call_site(writer, site->call, site->has_line);
	if (writer->page->waits->has_counts && site->totals.count > 1) {
		output_format(writer->out, "; %llu times, longest ", site->totals.count);
		name_write_duration(site->totals.longest, writer->out);
	}
	write_waker(writer, site);
	output_char(writer->out, '\n');
}

static void write_waits(const struct writer *writer)
{
	const struct waits *waits = writer->page->waits;
	bool has_cpu = false;
	size_t shown = 0;

	if (!waits)
		return;
	output_string(writer->out, "\nLargest waits\n");
	if (!waits->busy.sites.len)
		output_string(writer->out, waits->idle.sites.len ?
						   "  None but those of idle threads.\n" :
						   "  None.\n");
	vec_for_each(site, &waits->busy.sites) {
		if (shown == writer->detail->side_rows ||
		    percent_of(site->totals.weight, waits->busy.sites.data[0].totals.weight) <
			    MIN_ROW_PERCENT)
			break;
		/* A thread is preempted wherever it runs, so more such rows would tell nothing. */
		if (site->kind == WAIT_CPU && has_cpu)
			continue;
		has_cpu |= site->kind == WAIT_CPU;
		write_wait(writer, site);
		shown++;
	}
	write_more(writer, PART_WAITS);
}

static void write_note(const struct writer *writer, const struct error *note)
{
	AUTO_FREE char *remedy =
		note->remedy && writer->detail->has_remedies ? string_copy(note->remedy) : NULL;

	output_string(writer->out, "  Warning: ");
	escape_text(writer->out, note->message);
	for (char *rest = remedy; rest;) {
		output_string(writer->out, "\n           ");
		escape_text(writer->out, strsep(&rest, "\n"));
	}
	output_char(writer->out, '\n');
}

static void write_trust(const struct writer *writer)
{
	const struct summary *summary = writer->summary;
	const struct notes *notes = writer->page->notes;
	const size_t shown = MIN(notes->list.len, writer->detail->notes);

	output_string(writer->out, "\nHow far to trust this\n  ");
	if (summary->counts_samples) {
		write_count(writer->out, summary->samples, "sample", "samples");
		output_format(writer->out, " of %s", summary->view->name);
	} else {
		output_string(writer->out,
			      "The input does not say how many samples its counts stand for.");
	}
	if (summary_margin(summary) > 0)
		output_format(writer->out, "; by chance alone, a share may be off by %.1f points",
			      summary_margin(summary));
	output_char(writer->out, '\n');
	if (summary->own_weight && !summary->names_objects)
		output_string(
			writer->out,
			"  The input names no binaries, so only names tell your own code from the rest.\n");
	if (summary->follows_frame_pointers)
		output_string(
			writer->out,
			"  The stacks were not unwound, so code without frame pointers lacks callers; sprof record -g unwinds.\n");
	for (size_t i = 0; i < shown; i++)
		write_note(writer, notes->list.data[i]);
	if (notes->list.len > shown)
		output_format(writer->out, "  %zu more warnings are in the output of --json.\n",
			      notes->list.len - shown);
	if (!notes->list.len && !summary->follows_frame_pointers && !overview_is_converted(summary))
		output_string(writer->out,
			      "  No warning of lost samples, truncated stacks or unnamed code.\n");
	if (writer->page->is_piped)
		output_string(
			writer->out,
			"  The input was a pipe, so each command here needs it piped in again.\n");
	write_more(writer, PART_TRUST);
}

static void write_parts(const struct writer *writer)
{
	overview_write(writer->page, writer->out);
	write_more(writer, PART_OVERVIEW);
	if (writer->summary->own_weight)
		write_own_functions(writer);
	if (writer->summary->weight) {
		write_other_functions(writer);
		write_lines(writer);
		write_paths(writer);
		write_stretches(writer);
	}
	write_waits(writer);
	write_trust(writer);
}

static size_t count_lines(const struct output *text)
{
	size_t count = 0;

	for (size_t i = 0; i < text->len; i++)
		count += text->data[i] == '\n';
	return count;
}

void summary_write_text(const struct summary_page *page, struct output *out)
{
	CLEANUP(output_deinit) struct output text = output_to_memory();

	for (size_t i = 0;
	     i < ARRAY_SIZE(details) && (!i || count_lines(&text) > SUMMARY_MAX_LINES); i++) {
		text.len = 0;
		write_parts(&(struct writer){ page, page->summary, &details[i], &text });
	}
	output_bytes(out, text.data, text.len);
}
