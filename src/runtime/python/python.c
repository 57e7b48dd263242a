/* CPython in the recorder: the names of its frames, and the walk of a thread that is stopped. */
#include "code.h"
#include "layout.h"

#include <sprof/runtime/python.h>

/* The state that each thread had at its last sample, by its id. A wrong one only costs a search. */
#define GUESSES 64

struct python_process {
	struct runtime_process base;
	struct python_walk walk;
	u64 guesses[GUESSES];
};

RUNTIME_INLINE bool python_read(struct python_walk *walk, void *to, u32 size, u64 address)
{
	struct python_process *python =
		(void *)((u8 *)walk - offsetof(struct python_process, walk));

	return target_read(&python->base.memory, address, to, size);
}

static const struct python_layout *layout_of(const struct python_process *python)
{
	return RUNTIME_DATA(const struct python_layout, &python->base.description);
}

static bool add_piece(struct python_process *python, u64 address, u64 size, u32 value, byte_vec *to)
{
	struct attachment_piece piece = { (u32)size, value };
	bool is_read;

	vec_append(to, &piece, sizeof(piece));
	is_read = target_append(&python->base.memory, address, size, to);
	bytes_pad(to, sizeof(u64));
	return is_read;
}

static bool identify(struct python_process *python, u64 address)
{
	python->walk.code.file.object = 0;
	return python_read_code(&python->walk, layout_of(python), address) &&
	       python_identify(&python->walk, layout_of(python), address);
}

/* Makes the attachment of the code that was just identified, if that is still there afterwards. */
static void attach_code(struct python_process *python, u64 address)
{
	const struct python_code code = python->walk.code;
	AUTO_VEC byte_vec pieces = { 0 };
	u64 size, line_table = python_line_table(&python->walk, layout_of(python), &size);

	if (add_piece(python, code.name.address, code.name.size, code.name.width, &pieces) &&
	    add_piece(python, code.file.address, code.file.size, code.file.width, &pieces) &&
	    add_piece(python, line_table, size, code.first_line, &pieces) &&
	    identify(python, address) && python->walk.code.identity == code.identity)
		attachments_add(python->base.attachments, code.identity,
				cursor_make(pieces.data, pieces.len));
}

/* What a walk could not send is read now, from code that proves to be the same. */
static struct cursor find_code(struct python_process *python, const struct runtime_frame *frame)
{
	struct attachments *attachments = python->base.attachments;
	u64 identity = frame->words[0], address = frame->words[1];
	struct cursor pieces = { .failed = true };

	if (frame->type == PYTHON_FRAME_IDENTIFIED)
		pieces = attachments_find(attachments, identity);
	if (!pieces.failed || frame->type == PYTHON_FRAME_UNKNOWN || !identify(python, address) ||
	    (frame->type != PYTHON_FRAME_STATIC && python->walk.code.identity != identity))
		return pieces;
	identity = python->walk.code.identity;
	attach_code(python, address);
	return attachments_find(attachments, identity);
}

static enum naming name(struct runtime_process *process, const struct runtime_frame *frame,
			struct frame_namer *namer)
{
	struct python_process *python = (struct python_process *)process;
	struct cursor pieces = find_code(python, frame), line_table;
	AUTO_VEC byte_vec function = { 0 }, file = { 0 };
	u32 width, line;
	struct cursor text = attachment_next_piece(&pieces, &width);

	if (!python_decode_text(text, width, &function))
		return NAMING_FAILED;
	text = attachment_next_piece(&pieces, &width);
	if (!python_decode_text(text, width, &file))
		return NAMING_FAILED;
	line_table = attachment_next_piece(&pieces, &line);
	if (frame->position == PYTHON_NO_POSITION)
		line = 0;
	else if (frame->position)
		line = python_find_line(layout_of(python)->minor, line_table, line,
					frame->position - 1);
	runtime_add_location(namer, (char *)function.data, (char *)file.data, line, 0);
	return NAMING_LASTS;
}

static void seek_group(struct python_process *python, const struct walk_visit *visit)
{
	u64 *guess = &python->guesses[(u32)python->base.tid % GUESSES];
	struct python_walk *walk = &python->walk;

	if (python->base.is_new_walk) {
		walk->stack_start = visit->frame->sp;
		walk->stack_end = visit->stack->start + visit->stack->size;
		walk->is_any_thread = true;
		python_begin(walk, layout_of(python), python->base.description.bias, *guess);
	}
	for (u32 steps = 0; python_seek(walk, layout_of(python)); steps++)
		if (steps == PYTHON_STEP_LIMIT)
			walk->phase = PYTHON_DONE;
	if (walk->phase == PYTHON_READY)
		*guess = walk->thread;
}

/* Returns false if the group has no end. */
static bool add_group(struct python_process *python, const struct walk_visit *visit)
{
	for (u32 steps = 0; steps < PYTHON_STEP_LIMIT; steps++) {
		struct runtime_frame frame;
		enum python_capture capture = python_capture(&python->walk, layout_of(python),
							     python->base.description.bias, &frame);

		if (capture == PYTHON_GROUP_ENDED)
			return true;
		if (capture == PYTHON_CAPTURED)
			runtime_add_frame(visit, &frame);
	}
	return false;
}

static enum visit_result visit_frame(struct runtime_process *process,
				     const struct walk_visit *visit)
{
	struct python_process *python = (struct python_process *)process;
	u64 cfa;

	seek_group(python, visit);
	if (!runtime_find_frame_end(visit, &cfa) ||
	    !python_enter_group(&python->walk, visit->frame->sp, cfa))
		return VISIT_KEEP;
	if (!add_group(python, visit))
		return VISIT_DEAD_END;
	python_leave_group(&python->walk, layout_of(python));
	return VISIT_KEEP;
}

const struct runtime_ops python_runtime = {
	.kind = RUNTIME_PYTHON,
	.title = "CPython",
	.symbol = "PyEval_EvalCode",
	.shows = "functions, files and lines",
	.needs_stopped_thread = true,
	.file_size = sizeof(struct runtime_file),
	.process_size = sizeof(struct python_process),
	.inspect = python_inspect,
	.visit = visit_frame,
	.name = name,
};
