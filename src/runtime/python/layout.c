#include "layout.h"

#include <stdio.h>

#define OLDEST_MINOR 10
#define FIRST_DESCRIBED_MINOR 13
#define KNOWN_VERSIONS "3.10 to 3.15, but not their alphas and betas"
#define RELEASE_CANDIDATE 0xc

/* From the headers of these versions, which are the same on x86_64 and arm64. */
static const struct python_layout fixed_layouts[] = {
	{ .minor = 10,
	  .interpreters = 32,
	  .first_thread = 8,
	  .next_thread = 8,
	  .thread_id = 176,
	  .top_frame = 24,
	  .top_cframe = 48,
	  .cframe_previous = 8,
	  .frame_size = 100,
	  .caller = 24,
	  .code = 32,
	  .instruction = 96,
	  .code_size = 128,
	  .name = 112,
	  .file = 104,
	  .line_table = 120,
	  .first_line = 40,
	  .object_size = 16,
	  .ascii_text = 48,
	  .other_text = 72,
	  .kind_shift = 2 },
	{ .minor = 11,
	  .interpreters = 40,
	  .first_thread = 16,
	  .next_thread = 8,
	  .thread_id = 152,
	  .top_cframe = 56,
	  .cframe_frame = 8,
	  .cframe_previous = 16,
	  .frame_size = 64,
	  .caller = 48,
	  .code = 32,
	  .instruction = 56,
	  .code_size = 184,
	  .name = 128,
	  .file = 112,
	  .line_table = 136,
	  .first_line = 72,
	  .object_size = 16,
	  .ascii_text = 48,
	  .other_text = 72,
	  .kind_shift = 2 },
	{ .minor = 12,
	  .interpreters = 40,
	  .first_thread = 72,
	  .next_thread = 8,
	  .thread_id = 136,
	  .top_cframe = 56,
	  .cframe_frame = 0,
	  .cframe_previous = 8,
	  .frame_size = 64,
	  .caller = 8,
	  .code = 0,
	  .instruction = 56,
	  .code_size = 192,
	  .name = 128,
	  .file = 112,
	  .line_table = 136,
	  .first_line = 68,
	  .object_size = 16,
	  .ascii_text = 40,
	  .other_text = 56,
	  .kind_shift = 2 },
};

/* Later versions describe themselves in _Py_DebugOffsets. These are indices of its words. */
static const struct debug_parts {
	u8 thread, thread_id, frame, code, object, bytes, string;
} debug_parts[] = {
	{ 19, 24, 28, 34, 44, 64, 67 },
	{ 22, 27, 31, 39, 50, 74, 77 },
	{ 22, 30, 39, 47, 58, 86, 89 },
};

/* The parts that do not move, and the fields within each part. */
enum {
	DEBUG_FREE_THREADED = 2,
	DEBUG_INTERPRETERS = 5,
	DEBUG_NEXT_INTERPRETER = 8,
	DEBUG_FIRST_THREAD = 9,
	THREAD_NEXT = 2,
	THREAD_FRAME = 4,
	FRAME_CALLER = 1,
	FRAME_CODE = 2,
	FRAME_INSTRUCTION = 3,
	FRAME_OWNER = 5,
	FRAME_BYTECODE_COPY = 7,
	CODE_FILE = 1,
	CODE_NAME = 3,
	CODE_LINE_TABLE = 4,
	CODE_FIRST_LINE = 5,
	CODE_BYTECODE = 9,
	CODE_BYTECODE_COPIES = 10,
	OBJECT_TYPE = 1,
	BYTES_LENGTH = 1,
	BYTES_DATA = 2,
	STRING_STATE = 1,
	STRING_LENGTH = 2,
	STRING_ASCII_SIZE = 3,
};

/* What the walk takes for granted. It also shows that no part has moved within a version. */
static bool offsets_are_as_known(const u64 *offsets, const struct debug_parts *parts)
{
	const u64 block = PYTHON_BLOCK_WORDS * sizeof(u64), header = offsets[parts->object];

	return memcmp(offsets, "xdebugpy", sizeof(u64)) == 0 &&
	       header == (offsets[DEBUG_FREE_THREADED] ? 32 : 16) &&
	       offsets[parts->object + OBJECT_TYPE] == header - 8 &&
	       offsets[parts->bytes + BYTES_LENGTH] == header &&
	       offsets[parts->bytes + BYTES_DATA] == header + 16 &&
	       offsets[parts->string + STRING_LENGTH] == header &&
	       offsets[parts->string + STRING_STATE] == header + 16 &&
	       offsets[parts->frame + FRAME_OWNER] < block &&
	       offsets[parts->code + CODE_BYTECODE] <= block;
}

static void take_offsets(u32 minor, const u64 *offsets, const struct debug_parts *parts,
			 struct python_layout *layout)
{
	const u64 *thread = offsets + parts->thread, *frame = offsets + parts->frame;
	const u64 *code = offsets + parts->code, *string = offsets + parts->string;
	bool has_copies = offsets[DEBUG_FREE_THREADED] && minor >= 14;

	*layout = (struct python_layout){
		.minor = minor,
		.interpreters = offsets[DEBUG_INTERPRETERS],
		.next_interpreter = (u32)offsets[DEBUG_NEXT_INTERPRETER],
		.first_thread = (u32)offsets[DEBUG_FIRST_THREAD],
		.next_thread = (u32)thread[THREAD_NEXT],
		.thread_id = (u32)offsets[parts->thread_id],
		.top_frame = (u32)thread[THREAD_FRAME],
		.frame_size = (u32)frame[FRAME_OWNER] + 1,
		.caller = (u32)frame[FRAME_CALLER],
		.code = (u32)frame[FRAME_CODE],
		.instruction = (u32)frame[FRAME_INSTRUCTION],
		.owner = (u32)frame[FRAME_OWNER],
		.bytecode_copy = has_copies ? (u32)frame[FRAME_BYTECODE_COPY] : 0,
		.code_size = (u32)code[CODE_BYTECODE],
		.name = (u32)code[CODE_NAME],
		.file = (u32)code[CODE_FILE],
		.line_table = (u32)code[CODE_LINE_TABLE],
		.first_line = (u32)code[CODE_FIRST_LINE],
		.bytecode_copies = has_copies ? (u32)code[CODE_BYTECODE_COPIES] : 0,
		.object_size = (u32)offsets[parts->object],
		.ascii_text = (u32)string[STRING_ASCII_SIZE],
		.other_text = (u32)string[STRING_ASCII_SIZE] + 2 * (u32)sizeof(u64),
		/* Those builds give the first field of a string's state a whole byte. */
		.kind_shift = has_copies ? 8 : 2,
	};
}

bool python_find_layout(u32 minor, const u64 offsets[DEBUG_OFFSET_WORDS],
			struct python_layout *layout)
{
	const struct debug_parts *parts;

	if (minor - OLDEST_MINOR < ARRAY_SIZE(fixed_layouts)) {
		*layout = fixed_layouts[minor - OLDEST_MINOR];
		return true;
	}
	if (minor - FIRST_DESCRIBED_MINOR >= ARRAY_SIZE(debug_parts))
		return false;
	parts = &debug_parts[minor - FIRST_DESCRIBED_MINOR];
	take_offsets(minor, offsets, parts, layout);
	return offsets_are_as_known(offsets, parts);
}

/* Before 3.11 no symbol holds the version, but each version has added functions. */
static u32 guess_old_version(struct runtime_file *file, struct elf_file *elf)
{
	u64 address;
	bool is_3_10 = elf_file_find_export(elf, "PyIter_Send", &address);

	snprintf(file->version, sizeof(file->version), "%s",
		 is_3_10					      ? "3.10" :
		 elf_file_find_export(elf, "PyCMethod_New", &address) ? "3.9" :
									"3.8 or older");
	return is_3_10 ? OLDEST_MINOR : 0;
}

/* Sets the file's version. Returns the minor one of a Python 3 whose layout is settled, or 0. */
static u32 find_version(struct runtime_file *file, struct elf_file *elf)
{
	u8 version[4]; /* the release level and serial, micro, minor and major */
	bool is_settled;
	u64 address;

	if (!elf_file_find_export(elf, "Py_Version", &address) ||
	    !runtime_read_file(elf, address, version, sizeof(version)))
		return guess_old_version(file, elf);
	is_settled = version[0] >> 4 >= RELEASE_CANDIDATE;
	snprintf(file->version, sizeof(file->version), "%u.%u.%u%s", version[3], version[2],
		 version[1], is_settled ? "" : " (alpha or beta)");
	return version[3] == 3 && is_settled ? version[2] : 0;
}

struct error *python_inspect(struct runtime_file *file, struct elf_file *elf)
{
	struct python_layout *layout = RUNTIME_DATA(struct python_layout, &file->description);
	u64 offsets[DEBUG_OFFSET_WORDS] = { 0 }, runtime;
	u32 minor = find_version(file, elf);

	if (!elf_file_find_export(elf, "_PyRuntime", &runtime) ||
	    (minor >= FIRST_DESCRIBED_MINOR &&
	     !runtime_read_file(elf, runtime, offsets, sizeof(offsets))) ||
	    !python_find_layout(minor, offsets, layout))
		return runtime_unknown_version(file->ops, file->version, KNOWN_VERSIONS);
	layout->interpreters += runtime;
	layout->image_start = UINT64_MAX;
	vec_for_each(segment, elf_file_segments(elf)) {
		layout->image_start = MIN(layout->image_start, segment->address);
		layout->image_end = MAX(layout->image_end, segment->address + segment->size);
	}
	return NULL;
}
