/* The operations that each text format's parser provides, and the helpers that they share. */
#pragma once

#include "lines.h"
#include "stacks.h"

/* The name of the event where the text gives none. */
#define TEXT_EVENT_NAME "samples"

struct text_load {
	struct text_lines lines;
	const struct text_format *format;
	struct builder builder;
	struct text_stacks stacks;
	u64 skipped_lines;
	u64 first_skipped;
};

struct text_format {
	const char *name;
	/* Whether @line, after the latest line that is not empty, is a sign of this format. */
	bool (*is_sign)(const char *previous, const char *line);
	text_frame_parser *parse_frame;
	/* Reads the whole input, with text_read_lines(). */
	struct error *(*read)(struct text_load *load);
	/* Whether @line, which looks like a comment, may be a sample of a thread named "# x". */
	bool (*may_be_sample)(const char *line);
};

extern const struct text_format script_format, folded_format, dtrace_format, bpftrace_format;

static inline bool text_is_comment(const char *line)
{
	return line[0] == '#' && (!line[1] || line[1] == ' ');
}

/* Whether @line is a name and a count, as a folded stack of one frame is. */
bool folded_has_count(const char *line);

typedef struct error *text_line_reader(void *parser, char *line);
/* Gives @add_line each line from the first on, except comments, which go to the source's header. */
MUST_CHECK struct error *text_read_lines(struct text_load *load, text_line_reader *add_line,
					 void *parser);
/* Puts @line in the header, if it turned out to be a comment after all. */
void text_add_comment(struct text_load *load, const char *line);
/* Takes ownership of @warning, and prefixes it with the input's name. */
void text_warn(struct text_load *load, struct error *warning);
/* Counts @count lines as not understood, from line @first on. */
void text_skip(struct text_load *load, u64 first, u64 count);

/* Adds the line number to @error, which may be NULL. System errors get no line number. */
static inline struct error *text_at_line(const struct text_load *load, struct error *error)
{
	return error && !error->errnum ? error_context(error, "line %llu", load->lines.number) :
					 error;
}

static inline void text_skip_line(struct text_load *load)
{
	text_skip(load, load->lines.number, 1);
}

MUST_CHECK struct error *text_intern_event(struct text_load *load,
					   const struct profile_event *event, event_id *id);
/* @comm and @cgroup may be NULL. */
thread_id text_intern_thread(struct text_load *load, const char *comm, const char *cgroup, s32 pid,
			     s32 tid);
/* Adds the frames so far as @count samples with no time. @event and @comm may be NULL. */
MUST_CHECK struct error *text_add_count(struct text_load *load, const char *event, const char *comm,
					u64 count);
