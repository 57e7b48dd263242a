#include "function_code.h"

#include <errno.h>
#include <fcntl.h>

#define MAX_FUNCTION_SIZE (16 * MIB)
#define KERNEL_NAME "[kernel.kallsyms]"
#define KERNEL_MEMORY "/proc/kcore"

static struct error *code_names_init(struct code_names *names, const struct symbol_options *symbols,
				     struct object_table_options table)
{
	names->objects = object_table_create(&table);
	return symbolizer_create(symbols, NULL, &names->symbolizer);
}

static void code_names_deinit(struct code_names *names)
{
	auto_symbolizer_destroy(&names->symbolizer);
	auto_object_table_destroy(&names->objects);
}

struct error *annotator_create(const struct annotation_options *options, struct annotator **created)
{
	AUTO(annotator_destroy) struct annotator *annotator = NEW(struct annotator);
	struct symbol_options *symbols = &annotator->options.symbols;

	annotator->options = *options;
	symbols->lines = true;
	TRY(code_names_init(&annotator->files, symbols,
			    (struct object_table_options){ .symfs = options->symfs }));
	TRY(code_names_init(&annotator->running_kernel, symbols,
			    (struct object_table_options){ .live = true }));
	*created = TAKE(annotator);
	return NULL;
}

void annotator_destroy(struct annotator *annotator)
{
	code_names_deinit(&annotator->files);
	code_names_deinit(&annotator->running_kernel);
	source_files_deinit(&annotator->sources);
	free(annotator);
}

void function_code_deinit(struct function_code *code)
{
	vec_deinit(&code->bytes);
	elf_file_close(TAKE(code->file));
}

static const struct elf_segment *executable_segment(const struct elf_file *file, u64 address)
{
	vec_for_each(segment, elf_file_segments(file))
		if (segment->executable && address - segment->address < segment->size)
			return segment;
	return NULL;
}

bool function_code_lookup(const struct function_code *code, u64 address,
			  struct symbol_answer *answer, u64 *into_function)
{
	const struct elf_segment *segment = executable_segment(code->file, address);
	struct symbol_query query = { code->object, address };

	if (!segment)
		return false;
	if (!code->is_kernel_memory)
		query.offset = address - segment->address + segment->offset;
	symbolizer_lookup(code->symbolizer, &query, answer);
	*into_function = query.offset - answer->start;
	return true;
}

static struct error *read_bytes(struct function_code *code, u64 size)
{
	u64 offset;

	vec_resize(&code->bytes, size, 0);
	if (!elf_address_to_offset(elf_file_segments(code->file), code->address, &offset) ||
	    !elf_file_read(code->file, offset, code->bytes.data, size))
		return error_new("%s holds no code at %#llx", elf_file_name(code->file),
				 code->address);
	return NULL;
}

/* Whether the code that was found is a function of that name, from its start. */
static bool starts_function(const struct function_code *code, const char *name)
{
	struct symbol_answer answer;
	u64 into;

	return function_code_lookup(code, code->address, &answer, &into) && into == 0 &&
	       strcmp(answer.frames[answer.frame_count - 1].name, name) == 0;
}

static struct error *find_in_file(struct function_code *code, struct annotator *annotator,
				  const struct profile *profile,
				  const struct profile_function *function)
{
	const struct profile_object *object = &profile->objects.data[function->object];
	const char *path = profile_text(profile, object->path);

	code->object = object_table_intern_file(annotator->files.objects, path,
						profile_text(profile, object->build_id));
	TRY(elf_file_open(code->object, &code->file));
	if (!elf_offset_to_address(elf_file_segments(code->file), function->start, &code->address))
		return error_new("%s differs from the binary that was recorded", path);
	/* Without a build id, all that can be checked is that the function is where it was. */
	if (object->build_id || function->flags & FUNCTION_UNNAMED ||
	    starts_function(code, profile_text(profile, function->name)))
		return NULL;
	return error_new("%s differs from the binary that was recorded", path);
}

/* The kernel was moved at boot, so its functions are found by name. */
static struct error *find_symbol(struct function_code *code, const char *name)
{
	const struct elf_section *table = elf_file_find_section(code->file, ".symtab");
	const struct elf_section *strings = elf_file_find_section(code->file, ".strtab");
	struct cursor symbols = { 0 }, names = { 0 };
	size_t found = 0;

	if (table && strings && elf_file_word_size(code->file) == sizeof(u64)) {
		TRY(elf_section_bytes(code->file, table, &symbols));
		TRY(elf_section_bytes(code->file, strings, &names));
	}
	while (symbols.left >= sizeof(Elf64_Sym)) {
		Elf64_Sym symbol;

		cursor_copy(&symbols, &symbol, sizeof(symbol));
		if (symbol.st_name < names.left &&
		    strcmp((const char *)names.at + symbol.st_name, name) == 0) {
			code->address = symbol.st_value;
			found++;
		}
	}
	if (found == 1)
		return NULL;
	return error_new("%s has %zu functions called %s", elf_file_name(code->file), found, name);
}

static struct error *find_in_vmlinux(struct function_code *code, struct annotator *annotator,
				     const char *build_id, const char *name)
{
	AUTO_FREE char *path = realpath(annotator->options.symbols.vmlinux, NULL);

	if (!path)
		return error_errno(errno, "cannot open %s", annotator->options.symbols.vmlinux);
	code->object = object_table_intern_file(annotator->files.objects, path, build_id);
	TRY(elf_file_open(code->object, &code->file));
	return find_symbol(code, name);
}

static struct error *find_in_kernel_memory(struct function_code *code, struct annotator *annotator,
					   const struct profile *profile,
					   const struct profile_function *function)
{
	const struct profile_object *object = &profile->objects.data[function->object];
	const char *name = profile_text(profile, object->name);
	bool is_image = strcmp(name, KERNEL_NAME) == 0;
	struct build_id recorded = build_id_parse(profile_text(profile, object->build_id));
	struct build_id running = build_id_of_kernel(is_image ? NULL : name);
	struct object_key kernel = { OBJECT_KERNEL, KERNEL_NAME };
	int fd;

	if (!recorded.size || !build_id_equal(&recorded, &running))
		return error_new("the %s that runs now is not known to be the one recorded", name);
	fd = open(KERNEL_MEMORY, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_errno(errno, "cannot read the kernel's code from " KERNEL_MEMORY);
	TRY(elf_file_from_fd(fd, KERNEL_MEMORY, &code->file));
	code->symbolizer = annotator->running_kernel.symbolizer;
	code->object = object_table_intern(annotator->running_kernel.objects, &kernel);
	code->is_kernel_memory = true;
	code->address = function->start;
	if (!starts_function(code, profile_text(profile, function->name)))
		return error_new("%s has moved since it was recorded", name);
	return NULL;
}

static struct error *find_code(struct function_code *code, struct annotator *annotator,
			       const struct profile *profile,
			       const struct profile_function *function)
{
	const struct profile_object *object = &profile->objects.data[function->object];
	bool is_image = strcmp(profile_text(profile, object->name), KERNEL_NAME) == 0;
	struct error *error;

	if (object->runtime)
		return error_remedy(error_new("a recording holds no code of a language runtime"),
				    "`sprof report --sort srcline` shows its lines");
	if (object->kind == CODE_JIT)
		return error_new("it was compiled at run time, and a recording holds no code");
	if (!function->size || function->size > MAX_FUNCTION_SIZE)
		return error_new("the input does not say where its code begins and ends");
	if (object->kind == CODE_USER)
		return error_remedy(find_in_file(code, annotator, profile, function),
				    "put the binary that ran at that path, or below the folder "
				    "given to --symfs");
	if (is_image && annotator->options.symbols.vmlinux)
		return find_in_vmlinux(code, annotator, profile_text(profile, object->build_id),
				       profile_text(profile, function->name));
	error = find_in_kernel_memory(code, annotator, profile, function);
	return is_image ? error_remedy(error, "give that kernel's image with --vmlinux") : error;
}

struct error *function_code_read(struct function_code *code, struct annotator *annotator,
				 const struct profile *profile, function_id function)
{
	code->symbolizer = annotator->files.symbolizer;
	TRY(find_code(code, annotator, profile, &profile->functions.data[function]));
	return read_bytes(code, profile->functions.data[function].size);
}
