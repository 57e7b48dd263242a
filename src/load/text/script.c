/* The output of perf script: a heading for each sample, then its frames from the leaf down. */
#include <sprof/base/escape.h>
#include <sprof/base/output.h>
#include <sprof/base/parse.h>

#include "format.h"
#include "heading.h"

struct script {
	struct text_load *load;
	bool is_open; /* a sample is taking frames */
	bool has_had_heading;
	struct profile_sample sample;
	struct output rest; /* of its heading */
	struct output safe_rest;
	/* A line that is a heading if frames follow it. 0 for none. */
	u64 candidate_number;
	struct output candidate;
};

/* An address, alone or with a name or an object after it. */
static bool is_frame(const char *text)
{
	u64 address;
	size_t length = parse_hex(text, &address);

	return length && (!text[length] || text[length] == ' ' || text[length] == '\t');
}

static bool is_sign(const char *previous, const char *line)
{
	const char *text = line + text_indent(line);
	struct heading heading;

	if (heading_parse(line, &heading) && heading.has_time && heading.tid != -1)
		return true;
	if (!is_frame(text) || !strpbrk(text, BLANKS))
		return false;
	/* bpftrace prints frames like these too, but with decimal offsets. */
	return heading_parse(previous, &heading) ||
	       (line[0] == '\t' && line[1] == ' ' && previous[0] != '@');
}

static void parse_frame(char *text, struct text_frame *frame)
{
	text += parse_hex(text, &frame->address);
	text += text_indent(text);
	frame->object = text_take_object(text);
	if (frame->object && strcmp(frame->object, "inlined") == 0) {
		frame->is_inlined = true;
		frame->object = NULL;
	}
	frame->offset = text_take_offset(text, false);
	frame->name = text;
}

/* Without a callchain, the sampled address ends the heading. Otherwise that is a tracepoint's text. */
static struct error *use_rest(struct script *script)
{
	struct text_stacks *stacks = &script->load->stacks;
	const char *rest = output_text(&script->rest);

	if (!stacks->stack.len && is_frame(rest))
		return text_stacks_push(stacks, rest, script->rest.len);
	script->safe_rest.len = 0;
	escape_text(&script->safe_rest, rest);
	script->sample.trace = rest[0] ? output_text(&script->safe_rest) : NULL;
	return NULL;
}

static struct error *close_sample(struct script *script)
{
	struct text_stacks *stacks = &script->load->stacks;

	if (!script->is_open)
		return NULL;
	script->is_open = false;
	if (stacks->stack.len)
		stacks->builder->profile->events.data[script->sample.key.event].has_stacks = true;
	TRY(use_rest(script));
	return text_stacks_add_sample(stacks, &script->sample, 1);
}

static struct error *open_sample(struct script *script, const struct heading *heading)
{
	AUTO_FREE char *comm = string_copy_n(heading->comm.at ?: "", heading->comm.length);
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
	script->is_open = true;
	script->sample = (struct profile_sample){
		.key.thread = text_intern_thread(script->load, comm, heading->pid, heading->tid),
		.key.cpu = heading->cpu,
		.key.state = event.is_off_cpu ? STATE_BLOCKED : STATE_RUNNING,
		.time = heading->time,
		.weight = heading->has_period ? heading->period : 1,
	};
	script->rest.len = 0;
	output_string(&script->rest, heading->rest);
	return text_intern_event(script->load, &event, &script->sample.key.event);
}

static void drop_candidate(struct script *script)
{
	text_skip(script->load, script->candidate_number, script->candidate_number != 0);
	script->candidate_number = 0;
}

/* Frames have come with no heading that shows itself as one. */
static struct error *open_bare_sample(struct script *script)
{
	struct heading heading;

	heading_parse_bare(script->candidate_number ? output_text(&script->candidate) : "",
			   &heading);
	script->candidate_number = 0;
	return open_sample(script, &heading);
}

static struct error *add_heading(struct script *script, const char *line,
				 const struct heading *heading)
{
	TRY(close_sample(script));
	drop_candidate(script);
	/* These come with --show-mmap-events and its like. */
	if (strstr(line, " PERF_RECORD_")) {
		text_skip_line(script->load);
		return NULL;
	}
	script->has_had_heading = true;
	return open_sample(script, heading);
}

static struct error *add_line(void *parser, char *line)
{
	struct script *script = parser;
	const char *text = line + text_indent(line);
	bool may_be_frame = is_frame(text);
	struct heading heading;

	if (!line[0]) {
		drop_candidate(script);
		return close_sample(script);
	}
	/* A thread named "dd" reads as an address, and a frame may hold what reads as an event. */
	if (!(may_be_frame && line[0] == '\t') && heading_parse(line, &heading) &&
	    (heading.has_time ||
	     (!(may_be_frame && script->is_open && string_ends_with(line, ")")) &&
	      (!heading.rest[0] || is_frame(heading.rest) || strchr(heading.rest, '=')))))
		return add_heading(script, line, &heading);
	if (may_be_frame && !script->is_open && text > line && !script->has_had_heading)
		TRY(open_bare_sample(script));
	if (may_be_frame && script->is_open)
		return text_stacks_push(&script->load->stacks, text, strlen(text));
	drop_candidate(script);
	script->candidate_number = script->load->lines.number;
	script->candidate.len = 0;
	output_string(&script->candidate, line);
	return NULL;
}

static void script_deinit(struct script *script)
{
	output_deinit(&script->rest);
	output_deinit(&script->safe_rest);
	output_deinit(&script->candidate);
}

static struct error *read_script(struct text_load *load)
{
	CLEANUP(script_deinit)
	struct script script = {
		load,
		.rest = output_to_memory(),
		.safe_rest = output_to_memory(),
		.candidate = output_to_memory(),
	};

	TRY(text_read_lines(load, add_line, &script));
	return text_at_line(load, add_line(&script, (char[]){ "" }));
}

const struct text_format script_format = { "perf script output", is_sign, parse_frame,
					   read_script };
