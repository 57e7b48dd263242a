#include "elf_file.h"

#include <sprof/base/file.h>
#include <sprof/base/parse.h>

#include <elf.h>
#include <stdio.h>

static size_t significant_size(const struct build_id *id)
{
	size_t size = id->size;

	while (size && !id->bytes[size - 1])
		size--;
	return size;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	size_t size = significant_size(a);

	return size == significant_size(b) && memcmp(a->bytes, b->bytes, size) == 0;
}

char *build_id_format(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE])
{
	*text = '\0';
	for (size_t i = 0; i < id->size; i++)
		snprintf(text + 2 * i, 3, "%02x", id->bytes[i]);
	return text;
}

struct build_id build_id_parse(const char *text)
{
	struct build_id id = { 0 };

	for (u64 byte; *text; text += 2) {
		if (id.size == sizeof(id.bytes) ||
		    parse_hex((char[]){ text[0], text[1], '\0' }, &byte) != 2)
			return (struct build_id){ 0 };
		id.bytes[id.size++] = (u8)byte;
	}
	return id;
}

struct build_id build_id_from_notes(struct cursor notes, u64 alignment)
{
	const u64 unit = alignment == 8 ? 8 : 4;
	const size_t total = notes.left;
	struct build_id id = { 0 };

	while (notes.left) {
		u32 name_size = cursor_u32(&notes), size = cursor_u32(&notes);
		u32 type = cursor_u32(&notes);
		const void *name = cursor_bytes(&notes, name_size), *content;

		cursor_bytes(&notes, (notes.left - total) % unit);
		content = cursor_bytes(&notes, size);
		if (!notes.failed && type == NT_GNU_BUILD_ID && name_size == sizeof(ELF_NOTE_GNU) &&
		    memcmp(name, ELF_NOTE_GNU, name_size) == 0) {
			id.size = (u8)MIN(size, sizeof(id.bytes));
			memcpy(id.bytes, content, id.size);
			break;
		}
		cursor_bytes(&notes, (notes.left - total) % unit);
	}
	return id;
}

struct build_id build_id_of_kernel(const char *module)
{
	const char *name = module ? module + strspn(module, "[") : NULL;
	AUTO_FREE char *path = name ? string_format("/sys/module/%.*s/notes/.note.gnu.build-id",
						    (int)strcspn(name, "]"), name) :
				      string_copy("/sys/kernel/notes");
	AUTO_VEC byte_vec notes = { 0 };
	AUTO(error_destroy) struct error *error = file_read(path, LIMIT_NOTES_SIZE, &notes);

	return build_id_from_notes(cursor_make(notes.data, error ? 0 : notes.len), 4);
}
