#include <sprof/analysis/code_reader.h>

#include "disassemble.h"
#include "function_code.h"

struct known_code {
	bool was_tried;
	byte_vec bytes; /* empty if they cannot be read */
	struct disassembler *disassembler; /* one of the reader's */
};

struct code_reader {
	const struct profile *profile;
	struct notes *notes;
	struct annotator *annotator;
	VEC(struct known_code) functions;
	VEC(bool) was_noted; /* by object */
	struct disassembler *disassemblers[ARCH_ARM + 1];
};

struct error *code_reader_create(const struct annotation_options *options,
				 const struct profile *profile, struct notes *notes,
				 struct code_reader **created)
{
	AUTO(code_reader_destroy) struct code_reader *reader = NEW(struct code_reader);

	*reader = (struct code_reader){ profile, notes };
	TRY(annotator_create(options, &reader->annotator));
	*created = TAKE(reader);
	return NULL;
}

void code_reader_destroy(struct code_reader *reader)
{
	vec_for_each(known, &reader->functions)
		vec_deinit(&known->bytes);
	vec_deinit(&reader->functions);
	vec_deinit(&reader->was_noted);
	for (size_t i = 0; i < ARRAY_SIZE(reader->disassemblers); i++)
		auto_disassembler_destroy(&reader->disassemblers[i]);
	auto_annotator_destroy(&reader->annotator);
	free(reader);
}

static struct error *read_function(struct code_reader *reader, function_id function,
				   struct known_code *known)
{
	CLEANUP(function_code_deinit) struct function_code code = { 0 };
	const struct arch *arch;

	TRY(function_code_read(&code, reader->annotator, reader->profile, function));
	arch = arch_by_elf_machine(elf_file_machine(code.file));
	if (!arch)
		return error_new("sprof does not know its architecture");
	if (!reader->disassemblers[arch->id])
		TRY(disassembler_create(arch, reader->annotator->options.intel_syntax,
					&reader->disassemblers[arch->id]));
	known->disassembler = reader->disassemblers[arch->id];
	vec_append(&known->bytes, code.bytes.data, code.bytes.len);
	return NULL;
}

static const struct known_code *find_code(struct code_reader *reader, function_id function)
{
	const struct profile *profile = reader->profile;
	object_id object = profile->functions.data[function].object;
	AUTO(error_destroy) struct error *error = NULL;
	struct known_code *known;

	vec_resize(&reader->functions, profile->functions.len, 0);
	vec_resize(&reader->was_noted, profile->objects.len, 0);
	known = &reader->functions.data[function];
	if (!known->was_tried)
		error = read_function(reader, function, known);
	known->was_tried = true;
	if (error && !reader->was_noted.data[object]) {
		reader->was_noted.data[object] = true;
		notes_add(reader->notes,
			  error_context(TAKE(error), "instructions in %s are left out",
					profile_text(profile, profile->objects.data[object].name)));
	}
	return known;
}

bool code_reader_decode(struct code_reader *reader, location_id location, u64 address, u64 distance,
			struct code_instruction *instruction)
{
	const struct profile *profile = reader->profile;
	function_id function = profile_location_function(profile, location);
	const struct known_code *code = find_code(reader, function);
	u64 offset = profile->locations.data[location].offset + distance -
		     profile->functions.data[function].start;
	struct instruction decoded;

	if (offset >= code->bytes.len)
		return false;
	decoded = disassembler_decode(code->disassembler, code->bytes.data + offset,
				      code->bytes.len - offset, address + distance);
	*instruction = (struct code_instruction){ code->bytes.data + offset, decoded.size,
						  decoded.mnemonic, decoded.operands };
	return true;
}

bool code_reader_write_line(struct code_reader *reader, const struct profile_frame *frame,
			    struct output *out)
{
	const char *path = profile_text(reader->profile, frame->file);

	return frame->file &&
	       source_file_write_line(source_files_get(&reader->annotator->sources, path),
				      frame->line, out);
}
