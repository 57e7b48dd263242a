#include "record_status.h"

#include "cli/options/input.h"
#include "message.h"
#include "shell_command.h"

#include <sprof/analysis/quality.h>
#include <sprof/base/escape.h>
#include <sprof/perfdata/describe.h>

#include <sys/ioctl.h>
#include <sys/stat.h>

#define REDRAW_NS (200 * NSEC_PER_MSEC)
#define DEFAULT_COLUMNS 80
/* Saves the cursor, goes to a column, erases the rest of the line, writes, and goes back. */
#define DRAW_AT_COLUMN "\0337\033[%dG\033[K%s\0338"

static struct output standard_error(void)
{
	return output_to_fd(STDERR_FILENO, "standard error");
}

/* There is nowhere to report a failure to write to standard error. */
static void flush_quietly(struct output *out)
{
	error_destroy(output_flush(out));
	output_deinit(out);
}

static void draw(int column, const char *text)
{
	CLEANUP(flush_quietly) struct output out = standard_error();

	output_format(&out, DRAW_AT_COLUMN, column, text);
}

static bool may_draw(void)
{
	const char *terminal = getenv("TERM");

	return tcgetpgrp(STDERR_FILENO) == getpgrp() &&
	       !(terminal && strcmp(terminal, "dumb") == 0);
}

void record_status_progress(void *context, const struct record_progress *progress, u64 size)
{
	const struct recorder_counts *counts = &progress->total;
	struct record_status *status = context;
	CLEANUP(output_deinit) struct output text = output_to_memory();
	struct winsize window = { 0 };
	int room;

	if (status->is_quiet || progress->elapsed_ns - status->drawn_at < REDRAW_NS)
		return;
	status->drawn_at = progress->elapsed_ns;
	if (!may_draw())
		return;
	output_format(&text, "[ sprof record: %.1f s, %llu samples, %.2f MB",
		      (double)progress->elapsed_ns / NSEC_PER_SEC, counts->samples,
		      (double)size / MIB);
	if (counts->quality.lost_samples)
		output_format(&text, ", %llu lost", counts->quality.lost_samples);
	output_string(&text, " ]");
	ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
	room = (window.ws_col ?: DEFAULT_COLUMNS) - (int)text.len;
	if (room < 1)
		return;
	status->column = status->shares_terminal ? MIN(room, status->column ?: room) : 1;
	draw(status->column, output_text(&text));
}

static void erase_progress(struct record_status *status)
{
	if (status->column && may_draw())
		draw(status->column, "");
	status->column = 0;
}

static void describe_stacks(struct output *out, const struct recorder_counts *counts)
{
	const struct stack_counts *stacks = &counts->stacks;

	if (stacks->mode == STACKS_NONE)
		return;
	output_string(out, "[ sprof record: Stacks by ");
	if (stacks->mode == STACKS_FP)
		output_format(out, "fp: frame pointers only, %llu do not reach an entry",
			      stacks->without_entry);
	else if (stacks->mode == STACKS_LBR)
		output_string(out, "lbr: only the innermost calls, as many as the CPU holds");
	else if (stacks->mode == STACKS_DWARF)
		output_format(out, "dwarf: %llu from stack copies", stacks->from_copies);
	else
		output_format(out, "bpf: %llu in the kernel, %llu from stack copies",
			      stacks->in_kernel, stacks->from_copies);
	if (stacks->truncated)
		output_format(out, ", %llu truncated", stacks->truncated);
	output_string(out, " ]\n");
}

static struct unnamed_code describe_unnamed(const struct unnamed_object *unnamed)
{
	struct unnamed_code code = { "[unknown]", CODE_USER, unnamed->samples };

	if (!unnamed->object)
		return code;
	if (unnamed->why) {
		code.cause = unnamed->why->message;
		code.remedy = unnamed->why->remedy;
	}
	code.object = object_name(unnamed->object);
	if (object_is_jit(unnamed->object))
		code.kind = CODE_JIT;
	else if (object_is_in_kernel(unnamed->object))
		code.kind = CODE_KERNEL;
	return code;
}

void record_status_file(void *context, const struct finished_file *file)
{
	const struct recorder_counts *counts = file->counts;
	struct record_status *status = context;
	CLEANUP(flush_quietly) struct output out = standard_error();
	struct quality_facts facts = { .samples = counts->samples,
				       .truncated_samples = counts->stacks.truncated,
				       .sampled_ns = counts->sampled_ns,
				       .recorded = counts->quality };

	if (status->is_quiet)
		return;
	free(status->last_path);
	status->last_path = string_copy(file->path);
	erase_progress(status);
	output_format(&out, "[ sprof record: Captured and wrote %.3f MB ",
		      (double)file->size / MIB);
	escape_text(&out, file->path);
	output_format(&out, " (%llu samples", counts->samples);
	if (counts->quality.lost_samples)
		output_format(&out, ", %llu lost", counts->quality.lost_samples);
	if (counts->quality.throttle_count)
		output_format(&out, "; throttles: %llu", counts->quality.throttle_count);
	output_string(&out, ") ]\n");
	describe_stacks(&out, counts);
	if (file->is_read_by_sprof)
		return;
	/* The recorder has not counted the truncated stacks of waits. */
	facts.unwalked_samples = counts->waits;
	vec_for_each(object, &file->unnamed)
		vec_push(&facts.unnamed, describe_unnamed(object));
	quality_describe(&facts, file->notes);
	vec_deinit(&facts.unnamed);
}

void record_status_ended(const struct record_status *status)
{
	CLEANUP(flush_quietly) struct output out = standard_error();
	const char *path = status->last_path;
	struct stat file;

	if (!path || strcmp(path, "-") == 0 || stat(path, &file) < 0 || !S_ISREG(file.st_mode))
		return;
	output_string(&out, "[ sprof record: To read it: ");
	shell_write_program(&out);
	output_string(&out, " summary");
	if (strcmp(path, INPUT_DEFAULT_PATH) != 0) {
		output_string(&out, " -i ");
		shell_write_word(&out, path);
	}
	output_string(&out, " ]\n");
}

void record_status_deinit(struct record_status *status)
{
	free(TAKE(status->last_path));
}

void record_status_notes(void *context, struct notes *notes)
{
	struct record_status *status = context;

	erase_progress(status);
	if (!status->is_quiet)
		message_notes(notes);
}

static void list_events(struct output *out, const struct record_stream *stream, bool has_attributes)
{
	for (u32 i = 0; i < stream->event_count; i++) {
		CLEANUP(output_deinit) struct output text = output_to_memory();

		if (has_attributes)
			describe_event_briefly(&text, &stream->events[i]);
		escape_text(out, has_attributes ? output_text(&text) : stream->events[i].name);
		output_char(out, '\n');
	}
}

void record_status_started(struct record_status *status, const struct session *session)
{
	CLEANUP(flush_quietly) struct output out = standard_error();

	if (status->is_quiet)
		return;
	if (status->is_verbose)
		list_events(&out, recorder_stream(session->recorder), true);
	if (session->plan->delay_ns == NEVER)
		output_string(&out, "Events disabled\n");
}

void record_status_command(void *context, const struct control_command *command,
			   const struct record_stream *stream)
{
	CLEANUP(flush_quietly) struct output out = standard_error();
	struct record_status *status = context;

	erase_progress(status);
	if (command->verb == CONTROL_EVLIST)
		list_events(&out, stream, command->argument);
	else if (!status->is_quiet)
		control_describe(&out, command);
}
