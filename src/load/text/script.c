/* The output of perf script: a heading for each sample, then its frames from the leaf down. */
#include <sprof/base/escape.h>
#include <sprof/base/output.h>

#include "fields.h"
#include "format.h"
#include "heading.h"

struct script {
	struct text_load *load;
	bool is_open; /* a sample is taking frames */
	bool has_had_heading;
	bool has_had_tab; /* before a frame, so the text is indented as perf printed it */
	/* A frame had perf's padding, so a heading's widths count even if its fields fill them. */
	bool is_padded;
	/* The open sample's first line, or one that is a heading if frames follow it. */
	struct output heading_line;
	struct heading heading; /* points into that line */
	u64 candidate_number; /* of the line, while it is in doubt; otherwise 0 */
	struct output source_line; /* of a sample with no callchain */
	struct output safe_trace;
	u32 unused_fields;
};

/* An address, alone or with a name or an object after it. */
static bool is_frame(const char *text)
{
	u64 address;
	size_t length = parse_hex(text, &address);

	return length && (!text[length] || text[length] == ' ' || text[length] == '\t');
}

static bool is_timed_heading(const char *line)
{
	struct heading heading;

	return heading_parse(line, &heading) && heading.has_time && heading.tid != -1;
}

static bool is_sign(const char *previous, const char *line)
{
	struct word first = word_at(line);
	struct heading heading;

	if (line[0] != '\t' || !is_frame(first.at)) {
		if (heading_parse(line, &heading) && heading.has_time &&
		    (heading.tid != -1 || heading.event.length))
			return true;
		/* A name after it tells a sampled address from one of DTrace's counts. */
		if (fields_have_address(heading.rest) && text_last_word(heading.rest) &&
		    !strchr(line, '`') && !string_starts_with(first.at, "0x"))
			return true;
	}
	if (!is_frame(first.at))
		return false;
	/* bpftrace prints frames like these too, but with no padding, and decimal offsets. */
	if (line[0] == '\t' && previous[0] != '@' &&
	    (line[1] == ' ' || strstr(line, "+0x") || strstr(line, "([kernel.")))
		return true;
	return text_last_word(line) && heading_parse(previous, &heading);
}

/* "address name+0x1f (object+0x11f)", and after a line feed the source line, if there is one. */
static void parse_frame(char *text, struct text_frame *frame)
{
	char *source = strchr(text, '\n'), *object;

	if (source) {
		*source++ = '\0';
		frame->is_inlined = string_ends_with(source, INLINED_MARK);
		while (text_take_object(source))
			continue;
		text_take_source_line(source + text_indent(source), frame);
	}
	text += parse_hex(text, &frame->address);
	text += text_indent(text);
	object = text_take_object(text);
	if (object && strcmp(object, "inlined") == 0) {
		frame->is_inlined = true;
	} else if (object) {
		text_take_offset(object, false);
		frame->object = object;
	}
	frame->offset = text_take_offset(text, false);
	frame->name = text;
}

static struct error *intern_event(struct script *script, struct profile_sample *sample)
{
	const struct heading *heading = &script->heading;
	AUTO_FREE char *name = heading->event.length ?
				       string_copy_n(heading->event.at, heading->event.length) :
				       string_copy(TEXT_EVENT_NAME);
	struct profile_event event = {
		.name = profile_intern(script->load->builder.profile, name),
		.is_off_cpu = heading->has_period && strcmp(name, OFF_CPU_EVENT_NAME) == 0,
	};

	if (event.is_off_cpu || (heading->has_period && (string_starts_with(name, "cpu-clock") ||
							 string_starts_with(name, "task-clock"))))
		event.unit = UNIT_NANOSECONDS;
	sample->key.state = event.is_off_cpu ? STATE_BLOCKED : STATE_RUNNING;
	return text_intern_event(script->load, &event, &sample->key.event);
}

static char *span_copy(struct text_span span)
{
	return span.length ? string_copy_n(span.at, span.length) : NULL;
}

static void use_fields(struct script *script, const struct fields *fields,
		       struct profile_sample *sample)
{
	const struct heading *heading = &script->heading;
	AUTO_FREE char *comm = span_copy(heading->comm), *cgroup = span_copy(fields->cgroup);
	AUTO_FREE char *trace = span_copy(fields->trace);

	script->unused_fields |= fields->unused | (heading->has_guest ? UNUSED_GUEST : 0);
	sample->key.thread =
		text_intern_thread(script->load, comm, cgroup, heading->pid, heading->tid);
	sample->data_address = fields->data_address;
	if (trace) {
		script->safe_trace.len = 0;
		escape_text(&script->safe_trace, trace);
		sample->trace = output_text(&script->safe_trace);
	}
}

/* What the rest of the heading means depends on whether a callchain came after it. */
static struct error *close_sample(struct script *script)
{
	struct text_stacks *stacks = &script->load->stacks;
	const struct heading *heading = &script->heading;
	struct profile_sample sample = {
		.key.cpu = heading->cpu,
		.time = heading->time,
		.weight = heading->has_period ? heading->period : 1,
	};
	struct fields fields;

	if (!script->is_open)
		return NULL;
	script->is_open = false;
	TRY(intern_event(script, &sample));
	stacks->builder->profile->events.data[sample.key.event].has_stacks |= stacks->stack.len > 0;
	TRY(fields_parse(heading->rest, stacks->stack.len, &fields));
	use_fields(script, &fields, &sample);
	if (fields.frame.length)
		TRY(text_stacks_push(stacks, fields.frame.at, fields.frame.length));
	if (fields.frame.length && script->source_line.len)
		TRY(text_stacks_extend(stacks, output_text(&script->source_line),
				       script->source_line.len));
	script->source_line.len = 0;
	return text_stacks_add_sample(stacks, &sample, 1);
}

static void drop_candidate(struct script *script)
{
	text_skip(script->load, script->candidate_number, script->candidate_number != 0);
	script->candidate_number = 0;
}

/* Ends the sample so far, and keeps @line, which was read as @heading, for the next. */
static struct error *keep_heading(struct script *script, const char *line,
				  const struct heading *heading)
{
	const char *copy;

	TRY(close_sample(script));
	drop_candidate(script);
	script->heading_line.len = 0;
	output_string(&script->heading_line, line);
	copy = output_text(&script->heading_line);
	script->heading = *heading;
	script->heading.rest = copy + (heading->rest - line);
	if (heading->comm.length)
		script->heading.comm.at = copy + (heading->comm.at - line);
	if (heading->event.length)
		script->heading.event.at = copy + (heading->event.at - line);
	return NULL;
}

static struct error *add_heading(struct script *script, const char *line,
				 const struct heading *heading)
{
	TRY(keep_heading(script, line, heading));
	/* These come with --show-mmap-events and its like. */
	script->is_open = !strstr(line, " PERF_RECORD_");
	if (!script->is_open)
		text_skip_line(script->load);
	return NULL;
}

static struct error *add_frame(struct script *script, const char *line)
{
	const char *text = line + text_indent(line);
	static const char nothing[] = "";
	struct heading heading;

	if (!script->is_open && !script->candidate_number) {
		/* Where other samples have headings, this is the stray end of one. */
		if (script->has_had_heading) {
			text_skip_line(script->load);
			return NULL;
		}
		heading_parse(nothing, &heading);
		TRY(keep_heading(script, nothing, &heading));
	}
	if (!script->is_padded && word_at(line).columns > WIDE_COLUMNS) {
		script->is_padded = true;
		heading_parse_padded(output_text(&script->heading_line), &script->heading);
	}
	script->candidate_number = 0;
	script->is_open = true;
	return text_stacks_push(&script->load->stacks, text, strlen(text));
}

static struct error *add_source_line(struct script *script, const char *line, size_t length)
{
	if (script->load->stacks.stack.len)
		return text_stacks_extend(&script->load->stacks, line, length);
	script->source_line.len = 0;
	output_bytes(&script->source_line, line, length);
	return NULL;
}

/* Other tools indent frames with spaces, or not at all. A thread named "dd" reads as one too. */
static bool is_frame_without_tab(const struct script *script, const char *line, bool is_heading)
{
	struct word first = word_at(line);

	if (script->has_had_tab || !is_frame(first.at))
		return false;
	/* A sample that is its address alone is padded less than a frame whose tab became spaces. */
	if (!script->is_open)
		return first.columns > WIDE_COLUMNS + 1;
	return !fields_have_address(script->heading.rest) &&
	       (!is_heading || string_ends_with(line, ")"));
}

/* A line that is neither empty nor a frame after a tab. */
static struct error *add_other_line(struct script *script, const char *line)
{
	struct heading heading;
	bool is_heading = script->is_padded ? heading_parse_padded(line, &heading) :
					      heading_parse(line, &heading);
	u32 unused = heading.has_time && !strstr(line, "\tmetric:") ? 0 : fields_of_line(line);
	size_t length;

	if (unused) {
		script->unused_fields |= unused;
		return close_sample(script);
	}
	length = script->is_open && !heading.has_time ?
			 fields_source_line(line, &script->unused_fields) :
			 0;
	if (length)
		return add_source_line(script, line, length);
	if (!heading.has_time && is_frame_without_tab(script, line, is_heading))
		return add_frame(script, line);
	if (heading.has_time || fields_have_address(heading.rest) ||
	    (is_heading && (!heading.rest[0] || word_is_hex(word_at(heading.rest)) ||
			    strchr(heading.rest, '=')))) {
		script->has_had_heading |= is_heading;
		return add_heading(script, line, &heading);
	}
	if (script->is_open && script->has_had_heading) {
		text_skip_line(script->load);
		return NULL;
	}
	TRY(keep_heading(script, line, &heading));
	script->candidate_number = script->load->lines.number;
	return NULL;
}

static struct error *add_line(void *parser, char *line)
{
	struct script *script = parser;
	const char *text = line + text_indent(line);

	if (!line[0]) {
		drop_candidate(script);
		return close_sample(script);
	}
	/* brstackinsn has a tab after its addresses, and disasm two before an "add". */
	if (line[0] != '\t' || !is_frame(text) || (strchr(line + 1, '\t') && fields_of_line(line)))
		return add_other_line(script, line);
	script->has_had_tab = true;
	return add_frame(script, line);
}

static void script_deinit(struct script *script)
{
	output_deinit(&script->heading_line);
	output_deinit(&script->source_line);
	output_deinit(&script->safe_trace);
}

static struct error *read_script(struct text_load *load)
{
	CLEANUP(script_deinit)
	struct script script = {
		load,
		.heading_line = output_to_memory(),
		.source_line = output_to_memory(),
		.safe_trace = output_to_memory(),
	};
	AUTO_FREE char *unused = NULL;

	text_lines_rewind(&load->lines, false);
	TRY(text_read_lines(load, add_line, &script));
	TRY(text_at_line(load, add_line(&script, (char[]){ "" })));
	unused = fields_name(script.unused_fields);
	if (unused[0])
		text_warn(load, error_new("sprof does not use these of its fields: %s", unused));
	return NULL;
}

const struct text_format script_format = { "perf script output", is_sign, parse_frame, read_script,
					   is_timed_heading };
