#include "elf_file.h"

#include <sprof/base/file.h>
#include <sprof/base/parse.h>

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#define LIMIT_SECTION_NAMES_SIZE (16 * MIB)
/* Note sections or segments that are searched for a build id. */
#define LIMIT_NOTE_AREAS 64

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

/* libelf allocates for every section that a file claims, and the extended count has no bound. */
static bool has_plain_counts(const struct elf_file *file)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;

	if (!elf_file_read(file, 0, &header, sizeof(header)))
		return false;
	if (header.wide.e_ident[EI_CLASS] == ELFCLASS32)
		return header.narrow.e_shnum || !header.narrow.e_shoff;
	return header.wide.e_shnum || !header.wide.e_shoff;
}

static void read_program_headers(struct elf_file *file)
{
	GElf_Phdr header;

	if (file->header.e_phnum == PN_XNUM)
		return;
	for (int i = 0; i < file->header.e_phnum && gelf_getphdr(file->elf, i, &header); i++) {
		vec_push(&file->program_headers, header);
		if (header.p_type == PT_LOAD)
			vec_push(&file->segments,
				 (struct elf_segment){ header.p_offset, header.p_vaddr,
						       header.p_filesz, header.p_flags & PF_X });
	}
}

static void name_sections(struct elf_file *file)
{
	const struct elf_section *table = elf_file_section_at(file, file->header.e_shstrndx);
	AUTO(error_destroy) struct error *error = NULL;
	struct cursor names;

	if (!table || table->header.sh_size > LIMIT_SECTION_NAMES_SIZE ||
	    (table->header.sh_flags & SHF_COMPRESSED))
		return;
	error = elf_section_bytes(file, table, &names);
	if (error)
		return;
	vec_for_each(section, &file->sections) {
		if (section->header.sh_name >= names.left)
			continue;
		section->name = (const char *)names.at + section->header.sh_name;
		section->gnu_compressed = string_starts_with(section->name, ".zdebug_");
	}
}

static void read_sections(struct elf_file *file)
{
	for (u32 i = 0; i < file->header.e_shnum; i++) {
		struct elf_section section = { .name = "", .index = i };

		if (!gelf_getshdr(elf_getscn(file->elf, i), &section.header))
			break;
		vec_push(&file->sections, section);
	}
	name_sections(file);
}

static struct build_id search_notes(const struct elf_file *file, u64 offset, u64 size, u64 align)
{
	size_t length = MIN(size, LIMIT_NOTES_SIZE);
	AUTO_FREE u8 *notes = NEW_ARRAY(u8, length + 1);
	bool complete = elf_file_read(file, offset, notes, length);

	return build_id_from_notes(cursor_make(notes, complete ? length : 0), align);
}

/* Sections come first, as a debug file's program headers describe another file. */
static void read_build_id(struct elf_file *file)
{
	u32 searched = 0;

	vec_for_each(section, &file->sections) {
		const GElf_Shdr *header = &section->header;

		if (!file->build_id.size && header->sh_type == SHT_NOTE &&
		    searched++ < LIMIT_NOTE_AREAS)
			file->build_id = search_notes(file, header->sh_offset, header->sh_size,
						      header->sh_addralign);
	}
	vec_for_each(header, &file->program_headers)
		if (!file->build_id.size && header->p_type == PT_NOTE &&
		    searched++ < LIMIT_NOTE_AREAS)
			file->build_id = search_notes(file, header->p_offset, header->p_filesz,
						      header->p_align);
}

struct error *elf_file_from_fd(int fd, const char *name, struct elf_file **opened)
{
	static pthread_once_t libelf_started = PTHREAD_ONCE_INIT;
	AUTO(elf_file_close) struct elf_file *file = NEW(struct elf_file);

	file->fd = fd;
	file->name = string_copy(name);
	if (fstat(fd, &file->status))
		return error_errno(errno, "cannot read %s", name);
	pthread_once(&libelf_started, start_libelf);
	if (has_plain_counts(file))
		file->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!file->elf || elf_kind(file->elf) != ELF_K_ELF ||
	    !gelf_getehdr(file->elf, &file->header))
		return error_new("%s is not an ELF file", name);
	if (file->header.e_ident[EI_DATA] != ELFDATA2LSB)
		return error_new("%s is a big-endian ELF file", name);
	read_program_headers(file);
	read_sections(file);
	read_build_id(file);
	*opened = TAKE(file);
	return NULL;
}

struct elf_file *elf_file_try(int fd, const char *name)
{
	struct elf_file *file = NULL;

	if (fd >= 0)
		error_destroy(elf_file_from_fd(fd, name, &file));
	return file;
}

int memory_file_create(const void *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("sprof-elf", MFD_CLOEXEC);

	return fd < 0 || file_write_all(fd, data, size) ? -1 : take_fd(&fd);
}

struct error *elf_file_from_bytes(const void *data, size_t size, const char *name,
				  struct elf_file **opened)
{
	int fd = memory_file_create(data, size);

	if (fd < 0)
		return error_errno(errno, "cannot copy %s", name);
	return elf_file_from_fd(fd, name, opened);
}

bool elf_file_release(struct elf_file *file)
{
	AUTO_CLOSE int fd = take_fd(&file->fd);
	struct stat now;

	if (fd < 0)
		return true;
	elf_cntl(file->elf, ELF_C_FDDONE);
	return !fstat(fd, &now) && now.st_size == file->status.st_size &&
	       now.st_mtim.tv_sec == file->status.st_mtim.tv_sec &&
	       now.st_mtim.tv_nsec == file->status.st_mtim.tv_nsec;
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	auto_close(&file->fd);
	vec_for_each(section, &file->kept)
		free(section->data);
	vec_deinit(&file->kept);
	vec_deinit(&file->sections);
	vec_deinit(&file->segments);
	vec_deinit(&file->program_headers);
	free(file->name);
	free(file);
}

const char *elf_file_name(const struct elf_file *file)
{
	return file->name;
}

int elf_file_descriptor(const struct elf_file *file)
{
	return file->fd;
}

u16 elf_file_machine(const struct elf_file *file)
{
	return file->header.e_machine;
}

u8 elf_file_word_size(const struct elf_file *file)
{
	return file->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
}

u64 elf_file_entry(const struct elf_file *file)
{
	return file->header.e_entry;
}

struct build_id elf_file_build_id(const struct elf_file *file)
{
	return file->build_id;
}

Elf *elf_file_handle(struct elf_file *file)
{
	return file->elf;
}

const elf_segment_vec *elf_file_segments(const struct elf_file *file)
{
	return &file->segments;
}

bool elf_offset_to_address(const elf_segment_vec *segments, u64 offset, u64 *address)
{
	bool found = false;

	vec_for_each(segment, segments) {
		if (offset - segment->offset >= segment->size)
			continue;
		*address = segment->address + (offset - segment->offset);
		found = true;
		/* Segments may share bytes of the file, and it is code that is asked about. */
		if (segment->executable)
			break;
	}
	return found;
}

bool elf_address_to_offset(const elf_segment_vec *segments, u64 address, u64 *offset)
{
	vec_for_each(segment, segments) {
		if (address - segment->address < segment->size) {
			*offset = segment->offset + (address - segment->address);
			return true;
		}
	}
	return false;
}

bool elf_file_program_header(const struct elf_file *file, u32 type, GElf_Phdr *header)
{
	vec_for_each(candidate, &file->program_headers) {
		if (candidate->p_type == type) {
			*header = *candidate;
			return true;
		}
	}
	return false;
}

bool elf_file_read(const struct elf_file *file, u64 offset, void *to, size_t size)
{
	u64 file_size = (u64)file->status.st_size;

	return offset <= file_size && size <= file_size - offset &&
	       file_read_at(file->fd, to, size, offset);
}
