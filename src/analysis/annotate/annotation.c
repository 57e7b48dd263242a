/* Listing a function's instructions and source lines. annotation_weigh.c adds the samples. */
#include "disassemble.h"
#include "function_code.h"

#include <sprof/base/escape.h>

#include <sys/stat.h>

#define MNEMONIC_WIDTH 7
#define BYTES_WIDTH 24

struct lister {
	struct annotation *annotation;
	struct annotator *annotator;
	struct function_code code;
	s64 built_at; /* when the binary was written; 0 if that is not known */
	struct hash_index source_index;
	struct output text;
	const struct own_code *own; /* NULL without --own */
	object_id object;
};

static void lister_deinit(struct lister *lister)
{
	function_code_deinit(&lister->code);
	hash_index_deinit(&lister->source_index);
	output_deinit(&lister->text);
}

/* Moves the text that was written so far into the annotation. */
static const char *keep_text(struct lister *lister)
{
	const char *text = output_text(&lister->text);
	const char *kept = arena_string(&lister->annotation->strings, text, lister->text.len);

	lister->text.len = 0;
	return kept;
}

static const char *keep_safe(struct lister *lister, const char *text)
{
	escape_text(&lister->text, text);
	return keep_text(lister);
}

static char *source_path(const struct annotation_options *options, const char *file)
{
	for (u64 i = 0; i < options->source_strip && *file && strchr(file + 1, '/'); i++)
		file = strchr(file + 1, '/');
	if (!options->source_prefix)
		return string_copy(file);
	return string_format("%s/%s", options->source_prefix, file + (*file == '/'));
}

static const char *read_source_line(struct lister *lister, const char *file_name, u32 line)
{
	AUTO_FREE char *path = source_path(&lister->annotator->options, file_name);
	const struct source_file *file;

	/* The binary is missing, so the source on disk may be of another build. */
	if (lister->annotation->missing)
		return NULL;
	file = source_files_get(&lister->annotator->sources, path);
	if (!source_file_write_line(file, line, &lister->text))
		return NULL;
	if (lister->built_at && file->modified_at > lister->built_at)
		notes_add(&lister->annotation->notes,
			  error_new("%s is newer than the binary, so its lines may have moved",
				    basename(path)));
	return keep_text(lister);
}

/* The source line of the next instruction, whose innermost frame is @frame; or NO_ID. */
static u32 intern_source(struct lister *lister, const struct symbol_frame *frame, bool is_inlined)
{
	struct annotation *annotation = lister->annotation;
	struct annotation_source source = { .line = frame->line };
	u64 hash = hash_combine(hash_bytes(frame->file, strlen(frame->file)), frame->line);

	if (!frame->line)
		return NO_ID;
	escape_text(&lister->text, frame->file);
	hash_index_for_each(id, &lister->source_index, hash) {
		const struct annotation_source *known = &annotation->sources.data[id];

		if (known->line == frame->line &&
		    strcmp(known->file, output_text(&lister->text)) == 0) {
			lister->text.len = 0;
			return id;
		}
	}
	source.file = keep_text(lister);
	source.file_name = lister->annotator->options.shows_paths ? source.file :
								    basename(source.file);
	source.text = read_source_line(lister, frame->file, frame->line);
	source.inlined = is_inlined ? keep_safe(lister, frame->name) : NULL;
	source.first_instruction = (u32)annotation->instructions.len;
	hash_index_add(&lister->source_index, hash, (u32)annotation->sources.len);
	vec_push(&annotation->sources, source);
	return (u32)annotation->sources.len - 1;
}

/* Writes what is at @address, unless that is no known function. */
static bool write_function_at(struct lister *lister, u64 address)
{
	struct symbol_answer answer;
	u64 into;

	if (!function_code_lookup(&lister->code, address, &answer, &into) || !answer.size)
		return false;
	escape_text(&lister->text, answer.frames[answer.frame_count - 1].name);
	if (into)
		output_format(&lister->text, "+0x%llx", into);
	return true;
}

static bool stays_inside(const struct lister *lister, const struct instruction *instruction)
{
	return instruction->has_target && instruction->flow == FLOW_JUMP &&
	       instruction->target - lister->code.address < lister->code.bytes.len;
}

/* Replaces a branch's target address with an offset in this function, or a function's name. */
static void write_instruction(struct lister *lister, const struct instruction *instruction)
{
	const char *operands = instruction->operands, *last = strrchr(operands, ' ');
	struct output *text = &lister->text;

	output_string(text, instruction->mnemonic);
	if (*operands)
		output_repeat(text, ' ',
			      MAX(MNEMONIC_WIDTH - (s64)strlen(instruction->mnemonic), 0) + 1);
	if (!instruction->has_target) {
		output_string(text, operands);
		if (instruction->reference)
			output_format(text, "  # %llx", instruction->reference);
		return;
	}
	output_bytes(text, operands, last ? (size_t)(last + 1 - operands) : 0);
	if (stays_inside(lister, instruction))
		output_hex(text, instruction->target - lister->code.address, 0);
	else if (!write_function_at(lister, instruction->target))
		output_format(text, "0x%llx", instruction->target);
}

static void resolve_jumps(struct annotation *annotation)
{
	vec_for_each(jump, &annotation->instructions) {
		u32 offset = jump->target;

		if (offset == NO_ID)
			continue;
		jump->target = annotation_find_instruction(annotation, offset);
		if (annotation->instructions.data[jump->target].offset == offset)
			annotation->instructions.data[jump->target].is_target = true;
		else
			jump->target = NO_ID;
	}
}

/* The source line of an instruction: its innermost, or with --own the innermost of the user's. */
static u32 choose_source(struct lister *lister, const struct symbol_answer *answer)
{
	u32 chosen = 0;

	for (u32 i = answer->frame_count; lister->own && i--;)
		if (own_code_has(lister->own, lister->object, answer->frames[i].name,
				 answer->frames[i].file))
			chosen = i;
	return intern_source(lister, &answer->frames[chosen], chosen + 1 < answer->frame_count);
}

static void add_instruction(struct lister *lister, const struct instruction *decoded, u32 offset)
{
	struct annotation_instruction added = {
		.address = lister->code.address + offset,
		.offset = offset,
		.source = NO_ID,
		.target = NO_ID,
		.is_call = decoded->flow == FLOW_CALL,
	};
	struct symbol_answer answer;
	u64 into;

	if (function_code_lookup(&lister->code, added.address, &answer, &into))
		added.source = choose_source(lister, &answer);
	if (stays_inside(lister, decoded))
		added.target = (u32)(decoded->target - lister->code.address);
	if (lister->annotator->options.shows_bytes) {
		for (u32 i = 0; i < decoded->size; i++)
			output_format(&lister->text, "%02x ", lister->code.bytes.data[offset + i]);
		output_repeat(&lister->text, ' ', BYTES_WIDTH - (s64)lister->text.len);
	}
	write_instruction(lister, decoded);
	added.text = keep_text(lister);
	if (decoded->is_unknown)
		notes_add(&lister->annotation->notes,
			  error_new("some instructions are newer than the disassembler, and show "
				    "as their bytes"));
	vec_push(&lister->annotation->instructions, added);
}

static struct error *list_code(struct lister *lister, const struct profile *profile,
			       function_id function)
{
	AUTO(disassembler_destroy) struct disassembler *disassembler = NULL;
	const struct function_code *code = &lister->code;
	struct stat status;

	TRY(function_code_read(&lister->code, lister->annotator, profile, function));
	TRY(disassembler_create(arch_by_elf_machine(elf_file_machine(code->file)),
				lister->annotator->options.intel_syntax, &disassembler));
	if (stat(elf_file_name(code->file), &status) == 0)
		lister->built_at = status.st_mtime;
	for (u32 offset = 0; offset < code->bytes.len;) {
		struct instruction decoded =
			disassembler_decode(disassembler, code->bytes.data + offset,
					    code->bytes.len - offset, code->address + offset);

		add_instruction(lister, &decoded, offset);
		offset += decoded.size;
	}
	resolve_jumps(lister->annotation);
	return NULL;
}

static int compare_offsets(const void *a, const void *b, void *context)
{
	const struct profile_location *locations = context;

	return COMPARE(annotation_location_offset(&locations[*(const u32 *)a]),
		       annotation_location_offset(&locations[*(const u32 *)b]));
}

/* Without the code, the profile still knows the addresses that were hit, and their lines. */
static void list_locations(struct lister *lister, const struct profile *profile,
			   function_id function)
{
	struct annotation *annotation = lister->annotation;
	AUTO_VEC u32_vec found = { 0 };

	for (location_id id = 0; id < profile->locations.len; id++)
		if (annotation_location_function(profile, id) == function)
			vec_push(&found, id);
	vec_sort_with(&found, compare_offsets, profile->locations.data);
	vec_for_each(id, &found) {
		const struct profile_location *location = &profile->locations.data[*id];
		const struct profile_frame *frame = &profile->frames.data[location->first_frame];
		struct symbol_frame place = {
			profile_text(profile, profile->functions.data[frame->function].name),
			profile_text(profile, frame->file), frame->line
		};
		u64 offset = annotation_location_offset(location) - annotation->start;
		struct annotation_instruction added = {
			.address = annotation->start + offset,
			.offset = (u32)offset,
			.target = NO_ID,
			.text = location->is_return ? "(a call)" : "",
		};

		if (offset >= annotation->size ||
		    (annotation->instructions.len &&
		     vec_last(&annotation->instructions).offset == offset))
			continue;
		added.source = intern_source(lister, &place, location->frame_count > 1);
		vec_push(&annotation->instructions, added);
	}
}

void annotation_init(struct annotation *annotation, struct annotator *annotator,
		     const struct view *view, function_id function)
{
	CLEANUP(lister_deinit)
	struct lister lister = { annotation, annotator, .text = output_to_memory() };
	const struct profile *profile = view->profile;
	const struct profile_function *known = &profile->functions.data[function];
	const struct profile_object *object = &profile->objects.data[known->object];

	lister.own = view->own;
	lister.object = known->object;
	*annotation = (struct annotation){ .start = known->start, .size = known->size };
	annotation->name = keep_safe(&lister, profile_text(profile, known->name));
	annotation->object_name = keep_safe(&lister, profile_text(profile, object->name));
	annotation->object_path = keep_safe(&lister, profile_text(profile, object->path));
	annotation->build_id = keep_safe(&lister, profile_text(profile, object->build_id));
	annotation->missing = error_context(list_code(&lister, profile, function),
					    "cannot disassemble %s", annotation->name);
	if (annotation->missing)
		list_locations(&lister, profile, function);
	annotation_weigh(annotation, view);
}

void annotation_deinit(struct annotation *annotation)
{
	error_destroy(TAKE(annotation->missing));
	notes_deinit(&annotation->notes);
	vec_deinit(&annotation->instructions);
	vec_deinit(&annotation->sources);
	arena_deinit(&annotation->strings);
}
