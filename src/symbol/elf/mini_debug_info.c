#include "symtab.h"

#include <lzma.h>

#define LIMIT_MINI_DEBUG_INFO_SIZE (128 * MIB)
#define CHUNK_SIZE (64 * KIB)

static bool decompress(struct cursor packed, byte_vec *image)
{
	CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, LIMIT_MINI_DEBUG_INFO_SIZE, 0);

	stream.next_in = packed.at;
	stream.avail_in = packed.left;
	while (status == LZMA_OK && image->len < LIMIT_MINI_DEBUG_INFO_SIZE) {
		stream.next_out = vec_extend(image, CHUNK_SIZE);
		stream.avail_out = CHUNK_SIZE;
		status = lzma_code(&stream, LZMA_FINISH);
		image->len -= stream.avail_out;
	}
	return status == LZMA_STREAM_END;
}

void symtab_add_mini_debug_info(struct symtab *table, struct elf_file *file)
{
	const struct elf_section *section = elf_file_find_section(file, ".gnu_debugdata");
	AUTO(elf_file_close) struct elf_file *inner = NULL;
	AUTO(error_destroy) struct error *error = NULL;
	AUTO_VEC byte_vec image = { 0 };
	struct cursor packed;

	if (!section)
		return;
	error = elf_section_bytes(file, section, &packed);
	if (error || !decompress(packed, &image))
		return;
	error = elf_file_from_bytes(image.data, image.len, section->name, &inner);
	if (!error)
		symtab_add_section(table, inner, ".symtab");
}
