/* An ELF file: its headers, symbols, stubs, unwind ranges and DWARF. */
#include "symbol/elf/binary.h"

#include <sprof/object/frame_index.h>

#define PROBES 64

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static void probe_frames(struct elf_file *file, enum frame_format format)
{
	AUTO(frame_index_destroy) struct frame_index *index = frame_index_create(file, format);
	struct frame_range range;

	for (size_t i = 0; index && i < frame_index_count(index); i++)
		if (frame_index_get(index, i, &range) && range.start >= range.end)
			abort();
}

static void probe(struct binary *binary, u64 address)
{
	CLEANUP(resolution_deinit) struct resolution resolution = { 0 };

	binary_resolve_address(binary, address, &resolution);
	if (resolution.size && address - resolution.start >= resolution.size)
		abort();
	vec_for_each(frame, &resolution.frames)
		if (strlen(frame->name) + strlen(frame->file) > GIB)
			abort();
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const struct binary_options options = { true, { .lines = true, .size_limit = 16 * MIB } };
	AUTO(object_table_destroy)
	struct object_table *objects = object_table_create(&(struct object_table_options){ 0 });
	struct object *object = object_table_intern_file(objects, VDSO_PATH, "");
	AUTO(elf_file_close) struct elf_file *file = NULL;
	AUTO(binary_close) struct binary *binary = NULL;

	error_destroy(elf_file_from_bytes(data, size, "input", &file));
	if (!file)
		return 0;
	probe_frames(file, FRAME_EH);
	probe_frames(file, FRAME_DEBUG);
	error_destroy(binary_read(object, file, &options, NULL, &binary));
	if (!binary)
		return 0;
	vec_for_each(segment, binary_segments(binary))
		for (u64 i = 0; segment->executable && i < PROBES; i++)
			probe(binary, segment->address + segment->size / PROBES * i);
	return 0;
}
