/*
 * The memory of a CPython process, as the walk and the naming of its frames read it. The input is a
 * version, a position, and then the image, which begins with _PyRuntime and is also the stack.
 */
#include "runtime/attachments.h"
#include "runtime/detect.h"
#include "runtime/naming.h"
#include "runtime/python/code.h"
#include "runtime/python/layout.h"

/* So that a pointer is one small byte and zeros. */
#define IMAGE_START 0
#define FRAME_SIZE 64
#define NATIVE_FRAMES 16

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static void walk_image(struct runtime_process *process, struct cursor image, u64_vec *chain)
{
	struct unwind_rule rule = { RULE_FROM_SP, .cfa_offset = FRAME_SIZE };
	struct step_memory stack = { image.at, image.left, IMAGE_START, sizeof(u64) };
	struct step_frame frame = { .sp = FRAME_SIZE };

	process->memory = (struct target_memory){ .budget = 4096,
						  .image = image.at,
						  .image_start = IMAGE_START,
						  .image_size = image.left };
	for (u32 i = 0; i < NATIVE_FRAMES; i++, frame.sp += FRAME_SIZE) {
		process->is_new_walk = !i;
		python_runtime.visit(process, &(struct walk_visit){ .stack = &stack,
								    .rule = &rule,
								    .frame = &frame,
								    .chain = chain });
	}
}

static void name_frames(struct runtime_process *process, const u64_vec *captured)
{
	struct cursor in = cursor_make(captured->data, MIN(captured->len, 64) * sizeof(u64));
	CLEANUP(namer_deinit) struct frame_namer namer = { 0 };
	AUTO_VEC byte_vec records = { 0 };
	AUTO_VEC u64_vec chain = { 0 };
	struct runtime_frame frame;

	while (namer_take_frame(&in, cursor_u64(&in), &frame))
		namer_name_frame(&namer, process, 1, &frame, &chain);
	vec_for_each(address, &chain) {
		struct runtime_location location;
		struct cursor encoded;
		struct record record;
		u64 defined;

		records.len = 0;
		namer_define(&namer, *address, &records);
		if (!records.len)
			continue;
		record = record_view(records.data, records.len);
		if (!location_record_decode(&record, &defined, &encoded) || defined != *address ||
		    !location_decode(encoded, &location))
			abort();
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct cursor in = cursor_make(data, size), described;
	const u32 minor = 10 + cursor_u8(&in) % 6, position = cursor_u16(&in);
	struct runtime_file file = { &python_runtime, .description.kind = RUNTIME_PYTHON };
	CLEANUP(attachments_deinit) struct attachments attachments = { 0 };
	AUTO(runtime_process_destroy) struct runtime_process *process = NULL;
	u64 offsets[DEBUG_OFFSET_WORDS];
	struct runtime_location location;
	AUTO_VEC byte_vec text = { 0 };
	AUTO_VEC u64_vec chain = { 0 };

	if (in.failed)
		return 0;
	python_find_line(minor, in, 1, position);
	if (python_decode_text(in, position % 8, &text) &&
	    strlen((char *)text.data) != text.len - 1)
		abort();
	if (location_decode(in, &location) && strlen(location.name) >= in.left)
		abort();
	described = in;
	cursor_copy(&described, offsets, sizeof(offsets));
	if (!python_find_layout(minor, offsets,
				RUNTIME_DATA(struct python_layout, &file.description)))
		return 0;
	attachments_add_all(&attachments, in);
	process = runtime_process_create(&file, 0, IMAGE_START, 0);
	process->attachments = &attachments;
	walk_image(process, in, &chain);
	name_frames(process, &chain);
	return 0;
}
