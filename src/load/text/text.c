/* Detects which text format an input has, and holds the code that the parsers share. */
#include <sprof/base/parse.h>

#include "foreign.h"
#include "format.h"
#include "load/loaders.h"

#include <time.h>

/* The first format with this many signs wins, or else the one with the most in this much text. */
#define ENOUGH_SIGNS 32U
#define DETECTION_SIZE (4 * MIB)
#define MOST_HEADER_LINES 10000U
#define LINES_PER_PROGRESS 16384U

static const struct text_format *const formats[] = { &script_format, &bpftrace_format,
						     &dtrace_format, &folded_format };

static bool is_comment(const struct text_format *format, const char *line)
{
	return text_is_comment(line) && !(format->may_be_sample && format->may_be_sample(line));
}

static struct error *not_a_profile(struct error *error)
{
	error->errnum = NOT_A_PROFILE;
	return error;
}

static struct error *unrecognised(const struct load_input *input)
{
	struct error *foreign = foreign_by_head(input->head, input->head_size);

	if (foreign)
		return not_a_profile(foreign);
	if (!input->head_size)
		return not_a_profile(error_new("it is empty"));
	return not_a_profile(error_remedy(
		error_new("it is not a profile in any format that sprof knows"),
		"sprof reads perf.data, pprof, perf script output, folded stacks, and the stack "
		"counts of DTrace and bpftrace"));
}

/* The format of which @line, which looks like a comment, is a sample; or NULL. */
static const struct text_format *format_of_comment(const char *line)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (!is_comment(formats[i], line) && formats[i]->is_sign("", line))
			return formats[i];
	return NULL;
}

/* Leaves *@format NULL if the text is in none, and then sets *@foreign if it can name the text. */
static struct error *detect(struct text_lines *lines, const struct text_format **format,
			    struct error **foreign)
{
	u32 signs[ARRAY_SIZE(formats)] = { 0 }, most = 0;
	AUTO_FREE char *previous = string_copy("");
	u64 counted = 0, others = 0;
	char *line;

	while (most < ENOUGH_SIGNS && lines->next < DETECTION_SIZE) {
		TRY(text_lines_next(lines, &line));
		if (!line)
			break;
		if (!most && text_is_comment(line))
			*format = *format ?: format_of_comment(line);
		if (!line[0] || text_is_comment(line))
			continue;
		*foreign = most ? NULL : foreign_by_line(line);
		if (*foreign)
			return NULL;
		for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
			signs[i] += formats[i]->is_sign(previous, line);
			if (signs[i] > most) {
				most = signs[i];
				*format = formats[i];
			}
		}
		*(folded_has_count(line) ? &counted : &others) += 1;
		free(previous);
		previous = string_copy(line);
	}
	/* Folded stacks of one frame each have nothing else to show. */
	if (!most && counted > others * 4)
		*format = &folded_format;
	return NULL;
}

static void take_fact(struct text_load *load, const char *text, const char *key, str_id *fact)
{
	if (string_starts_with(text, key))
		*fact = profile_intern(load->builder.profile, text + strlen(key));
}

static void take_date(struct profile_source *source, const char *text)
{
	struct tm date = { .tm_isdst = -1 };
	time_t seconds = strptime(text, "captured on : %a %b %d %T %Y", &date) ? mktime(&date) : 0;

	if (seconds > 0)
		source->captured_at = (u64)seconds;
}

void text_add_comment(struct text_load *load, const char *line)
{
	struct profile_source *source = builder_source(&load->builder);
	const char *text = line[1] ? line + 2 : "";

	if (!text[strspn(text, "=")] || source->header.len == MOST_HEADER_LINES)
		return;
	builder_add_header_line(&load->builder, text, false, false);
	take_date(source, text);
	take_fact(load, text, "hostname : ", &source->host);
	take_fact(load, text, "arch : ", &source->arch);
	take_fact(load, text, "cmdline : ", &source->command_line);
}

struct error *text_read_lines(struct text_load *load, text_line_reader *add_line, void *parser)
{
	const struct load_input *input = load->lines.input;

	text_lines_rewind(&load->lines, false);
	for (char *line;;) {
		TRY(text_lines_next(&load->lines, &line));
		if (load->lines.number % LINES_PER_PROGRESS == 0)
			load_tell_progress(load->builder.options, "reading text", input->position,
					   input->size);
		if (!line)
			return NULL;
		if (is_comment(load->format, line))
			text_add_comment(load, line);
		else
			TRY(text_at_line(load, add_line(parser, line)));
	}
}

void text_warn(struct text_load *load, struct error *warning)
{
	notes_add(load->builder.options->notes,
		  error_context(warning, "%s", load->lines.input->name));
}

void text_skip(struct text_load *load, u64 first, u64 count)
{
	if (count && (!load->skipped_lines || first < load->first_skipped))
		load->first_skipped = first;
	load->skipped_lines += count;
}

thread_id text_intern_thread(struct text_load *load, const char *comm, const char *cgroup, s32 pid,
			     s32 tid)
{
	struct profile *profile = load->builder.profile;
	struct profile_thread thread = { pid, tid, profile_intern(profile, comm),
					 profile_intern(profile, cgroup), load->builder.source };

	return profile_intern_thread(profile, &thread);
}

struct error *text_add_count(struct text_load *load, const char *event, const char *comm, u64 count)
{
	struct profile_event counted = {
		.name = profile_intern(load->builder.profile, event ?: TEXT_EVENT_NAME),
		.has_stacks = true,
	};
	struct profile_sample sample = { .key.cpu = NO_ID, .weight = count };

	if (!count) {
		load->stacks.stack.len = 0;
		return NULL;
	}
	TRY(text_intern_event(load, &counted, &sample.key.event));
	sample.key.thread = text_intern_thread(load, comm, NULL, -1, -1);
	return text_stacks_add_sample(&load->stacks, &sample, count);
}

struct error *text_intern_event(struct text_load *load, const struct profile_event *event,
				event_id *id)
{
	*id = builder_intern_event(&load->builder, event);
	if (*id >= LIMIT_EVENTS)
		return error_new("there are more events than the limit of %u", LIMIT_EVENTS);
	return NULL;
}

static void text_load_deinit(struct text_load *load)
{
	text_lines_deinit(&load->lines);
	text_stacks_deinit(&load->stacks);
}

static void finish(struct text_load *load)
{
	struct builder *builder = &load->builder;
	struct record_count count = { profile_intern(builder->profile, "SAMPLE"),
				      builder->samples };

	builder_sync(builder);
	vec_push(&builder_source(builder)->record_counts, count);
	if (load->skipped_lines)
		text_warn(load,
			  error_new("skipped %llu %s not %s; the first is line %llu",
				    load->skipped_lines,
				    load->skipped_lines == 1 ? "line that is" : "lines that are",
				    load->format->name, load->first_skipped));
}

struct error *load_text(struct profile *profile, struct load_input *input,
			const struct load_options *options)
{
	CLEANUP(text_load_deinit) struct text_load load = { text_lines_make(input) };
	struct error *foreign = NULL;
	struct error *error = detect(&load.lines, &load.format, &foreign);

	if (foreign)
		return not_a_profile(foreign);
	if (error && error->errnum != NOT_A_PROFILE)
		return error;
	if (error || !load.format) {
		error_destroy(error);
		return unrecognised(input);
	}
	load.builder = builder_begin(profile, options, input->name);
	builder_source(&load.builder)->kind = SOURCE_TEXT;
	load.stacks = (struct text_stacks){ &load.builder, load.format->parse_frame };
	TRY(load.format->read(&load));
	finish(&load);
	return NULL;
}
