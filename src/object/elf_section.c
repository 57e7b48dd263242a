#include "elf_file.h"

#include <libdeflate.h>
#include <zstd.h>

/* glibc names it from 2.37 on. */
#define COMPRESSION_ZSTD 2
#define COMPRESSION_NONE 0

/* How a section's bytes lie in the file. */
struct packing {
	u32 compression;
	u64 offset;
	u64 stored_size;
	u64 size;
};

const struct elf_section *elf_file_section_at(const struct elf_file *file, u32 index)
{
	return index < file->sections.len ? &file->sections.data[index] : NULL;
}

static bool is_named(const struct elf_section *section, const char *name)
{
	if (section->gnu_compressed)
		return name[0] == '.' && strcmp(section->name + strlen(".z"), name + 1) == 0;
	return strcmp(section->name, name) == 0;
}

const struct elf_section *elf_file_find_section(const struct elf_file *file, const char *name)
{
	vec_for_each(section, &file->sections)
		if (section->header.sh_type != SHT_NOBITS && section->header.sh_size &&
		    is_named(section, name))
			return section;
	return NULL;
}

static struct error *damaged(const struct elf_file *file, const struct elf_section *section)
{
	return error_new("section %s of %s is damaged or cut short", section->name, file->name);
}

static bool read_compression_header(const struct elf_file *file, const struct elf_section *section,
				    struct packing *packing)
{
	u8 bytes[sizeof(Elf64_Chdr)];
	size_t size = MIN(sizeof(bytes), packing->stored_size);
	struct cursor header;

	if (!elf_file_read(file, packing->offset, bytes, size))
		return false;
	header = cursor_make(bytes, size);
	packing->compression = cursor_u32(&header);
	if (section->gnu_compressed) {
		packing->compression = ELFCOMPRESS_ZLIB;
		packing->size = __builtin_bswap64(cursor_u64(&header));
	} else if (elf_file_word_size(file) == 4) {
		packing->size = cursor_u32(&header);
		cursor_u32(&header);
	} else {
		cursor_u32(&header);
		packing->size = cursor_u64(&header);
		cursor_u64(&header);
	}
	packing->offset += size - header.left;
	packing->stored_size -= size - header.left;
	return !header.failed && (packing->compression == ELFCOMPRESS_ZLIB ||
				  packing->compression == COMPRESSION_ZSTD);
}

static struct error *read_packing(const struct elf_file *file, const struct elf_section *section,
				  struct packing *packing)
{
	const GElf_Shdr *header = &section->header;
	u64 file_size = (u64)file->status.st_size;

	*packing = (struct packing){ COMPRESSION_NONE, header->sh_offset, header->sh_size,
				     header->sh_size };
	if (header->sh_type == SHT_NOBITS || header->sh_offset > file_size ||
	    header->sh_size > file_size - header->sh_offset)
		return damaged(file, section);
	if ((section->gnu_compressed || (header->sh_flags & SHF_COMPRESSED)) &&
	    !read_compression_header(file, section, packing))
		return damaged(file, section);
	if (MAX(packing->size, packing->stored_size) > LIMIT_SECTION_SIZE)
		return error_new("section %s of %s is larger than the limit of %llu MiB",
				 section->name, file->name, LIMIT_SECTION_SIZE / MIB);
	return NULL;
}

struct error *elf_section_size(const struct elf_file *file, const struct elf_section *section,
			       size_t *size)
{
	struct packing packing;

	TRY(read_packing(file, section, &packing));
	*size = packing.size;
	return NULL;
}

/* Distributions compress their debug files, and libdeflate is faster than zlib. */
static bool inflate_exactly(const void *from, size_t from_size, void *to, size_t size)
{
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	bool is_whole = inflater && libdeflate_zlib_decompress(inflater, from, from_size, to, size,
							       NULL) == LIBDEFLATE_SUCCESS;

	libdeflate_free_decompressor(inflater);
	return is_whole;
}

static bool unpack(const struct elf_file *file, const struct packing *packing, void *to)
{
	AUTO_FREE u8 *stored = NULL;
	const size_t size = packing->size;

	if (packing->compression == COMPRESSION_NONE)
		return elf_file_read(file, packing->offset, to, size);
	stored = malloc(packing->stored_size + 1);
	if (!stored || !elf_file_read(file, packing->offset, stored, packing->stored_size))
		return false;
	if (packing->compression == COMPRESSION_ZSTD)
		return ZSTD_decompress(to, size, stored, packing->stored_size) == size;
	return inflate_exactly(stored, packing->stored_size, to, size);
}

struct error *elf_section_read(const struct elf_file *file, const struct elf_section *section,
			       void *to, size_t size)
{
	struct packing packing;

	TRY(read_packing(file, section, &packing));
	return packing.size == size && unpack(file, &packing, to) ? NULL : damaged(file, section);
}

struct error *elf_section_bytes(struct elf_file *file, const struct elf_section *section,
				struct cursor *bytes)
{
	AUTO_FREE u8 *data = NULL;
	size_t size;

	vec_for_each(kept, &file->kept) {
		if (kept->index == section->index) {
			*bytes = cursor_make(kept->data, kept->size);
			return NULL;
		}
	}
	TRY(elf_section_size(file, section, &size));
	/* The file chooses the size, so failing to allocate it must not end a recording. */
	data = malloc(size + 1);
	if (!data)
		return error_new("no memory for section %s of %s", section->name, file->name);
	TRY(elf_section_read(file, section, data, size));
	data[size] = '\0';
	*bytes = cursor_make(data, size);
	vec_push(&file->kept, (struct kept_section){ section->index, TAKE(data), size });
	return NULL;
}

struct cursor elf_section_try_bytes(struct elf_file *file, const struct elf_section *section)
{
	struct cursor bytes = { 0 };

	if (section)
		error_destroy(elf_section_bytes(file, section, &bytes));
	return bytes;
}
