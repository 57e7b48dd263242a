/* USDT markers, from the notes that SystemTap's <sys/sdt.h> leaves in a file. */
#include "points.h"

#define NOTE_OWNER "stapsdt"
#define NOTE_TYPE 3
#define NOTE_ALIGNMENT 4ULL

static u64 read_word(struct cursor *in, const struct elf_file *file)
{
	return elf_file_word_size(file) == sizeof(u32) ? cursor_u32(in) : cursor_u64(in);
}

static void add_marker(struct points *points, const struct elf_file *file, struct cursor note)
{
	const struct elf_section *base = elf_file_find_section(file, ".stapsdt.base");
	const elf_segment_vec *segments = elf_file_segments(file);
	u64 address = read_word(&note, file);
	u64 linked_base = read_word(&note, file);
	u64 semaphore = read_word(&note, file);
	const char *provider = cursor_string(&note);
	const char *name = cursor_string(&note);
	/* A tool such as prelink moves the sections, and leaves the notes as they were. */
	u64 shift = base && linked_base ? base->header.sh_addr - linked_base : 0;
	struct point point = { 0 };

	/* The note of a function that the linker discarded has no address. */
	if (note.failed || !address ||
	    !elf_address_to_offset(segments, address + shift, &point.offset) ||
	    (semaphore && !elf_address_to_offset(segments, semaphore + shift, &point.semaphore)))
		return;
	point.linkage_name = string_format("%s:%s", provider, name);
	point.name = string_copy(point.linkage_name);
	vec_push(&points->list, point);
}

void points_read_markers(struct points *points, struct elf_file *file)
{
	struct cursor notes =
		elf_section_try_bytes(file, elf_file_find_section(file, ".note.stapsdt"));

	while (notes.left) {
		u64 owner_size = cursor_u32(&notes);
		u64 size = cursor_u32(&notes);
		u32 type = cursor_u32(&notes);
		struct cursor owner = cursor_split(&notes, ALIGN_UP(owner_size, NOTE_ALIGNMENT));
		struct cursor note = cursor_split(&notes, ALIGN_UP(size, NOTE_ALIGNMENT));

		if (!notes.failed && type == NOTE_TYPE &&
		    strcmp(cursor_string(&owner), NOTE_OWNER) == 0)
			add_marker(points, file, note);
	}
}
