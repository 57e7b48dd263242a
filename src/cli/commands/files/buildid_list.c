#include "cli/command.h"
#include "cli/message.h"
#include "cli/options/recording_file.h"
#include "cli/output_file.h"
#include "cli/overwrite.h"

#include <sprof/base/escape.h>
#include <sprof/base/file.h>
#include <sprof/load/inventory.h>
#include <sprof/object/elf.h>
#include <sprof/object/kallsyms.h>

#include <fcntl.h>

/* The digits of the usual id, a SHA-1. */
#define ID_WIDTH 40
#define KERNEL_PATH "[kernel.kallsyms]"

struct arguments {
	struct recording_file file;
	bool only_hits;
	bool shows_kernel;
	bool shows_kernel_maps;
	bool is_verbose;
};

#define FIELD(name) offsetof(struct arguments, name)

static void write_kernel_map(struct output *out, const char *module, struct kernel_range range)
{
	struct build_id id = build_id_of_kernel(module);
	char text[BUILD_ID_TEXT_SIZE];

	output_format(out, "%-*s %16llx %16llx ", ID_WIDTH, build_id_format(&id, text), range.start,
		      range.end);
	escape_text(out, module ?: KERNEL_PATH);
	output_char(out, '\n');
}

static void list_kernel_maps(struct output *out)
{
	AUTO_VEC kernel_module_vec modules = kernel_modules_read();

	write_kernel_map(out, NULL, kallsyms_running_range("_stext", "_etext"));
	vec_for_each(module, &modules)
		write_kernel_map(out, module->name,
				 (struct kernel_range){ module->start,
							module->start + module->size });
}

static struct error *write_sole_id(struct output *out, struct build_id id, const char *owner)
{
	char text[BUILD_ID_TEXT_SIZE];

	if (!id.size)
		return error_new("%s has no build id", owner);
	output_format(out, "%s\n", build_id_format(&id, text));
	return NULL;
}

/* Returns the descriptor if @path is an ELF file, and otherwise -1. A FIFO is left untouched. */
static int open_if_elf(const char *path)
{
	AUTO_CLOSE int fd = -1;
	char magic[SELFMAG];
	struct stat status;

	if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
		fd = open(path, O_RDONLY | O_CLOEXEC);
	return file_read_at(fd, magic, SELFMAG, 0) && memcmp(magic, ELFMAG, SELFMAG) == 0 ?
		       take_fd(&fd) :
		       -1;
}

static void list_header(struct output *out, struct cursor list)
{
	struct perfdata_build_id entry;

	while (perfdata_next_build_id(&list, &entry)) {
		struct build_id id = { .size = entry.size };
		char text[BUILD_ID_TEXT_SIZE];

		memcpy(id.bytes, entry.bytes, entry.size);
		output_format(out, "%-*s ", ID_WIDTH, build_id_format(&id, text));
		escape_text(out, entry.path);
		output_char(out, '\n');
	}
}

static struct error *list_hits(struct output *out, struct inventory *inventory, bool is_verbose)
{
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	CLEANUP(notes_deinit) struct notes notes = { 0 };

	TRY(inventory_load(
		inventory, &profile,
		&(struct load_options){ .no_inline = true, .no_demangle = true, .notes = &notes }));
	vec_for_each(object, &profile.objects) {
		const char *id = profile_text(&profile, object->build_id);
		const char *path = profile_text(&profile, object->path);

		if (*id || (object->kind != CODE_JIT && *path == '/') ||
		    strcmp(path, KERNEL_PATH) == 0)
			output_format(out, "%-*s %s\n", ID_WIDTH, id, path);
	}
	if (is_verbose)
		message_notes(&notes);
	return NULL;
}

static struct error *list_file(struct output *out, const struct arguments *arguments)
{
	CLEANUP(inventory_deinit) struct inventory inventory = { 0 };
	AUTO(elf_file_close) struct elf_file *elf = NULL;
	const char *path = arguments->file.path;
	struct cursor list;
	int fd;

	TRY(overwrite_check(NULL, path));
	fd = open_if_elf(path);
	if (fd >= 0) {
		TRY(elf_file_from_fd(fd, path, &elf));
		return write_sole_id(out, elf_file_build_id(elf), path);
	}
	TRY(inventory_open(&inventory, path, arguments->file.force));
	list = perfdata_feature(&inventory.header, FEATURE_BUILD_ID);
	if (arguments->only_hits || !list.left)
		return list_hits(out, &inventory, arguments->is_verbose);
	list_header(out, list);
	return NULL;
}

static struct error *run(struct invocation *call)
{
	const struct arguments *arguments = call->arguments;
	CLEANUP(output_file_deinit) struct output_file file = { 0 };

	TRY(output_file_open(&file, NULL, OUTPUT_PAGED));
	if (arguments->shows_kernel)
		TRY(write_sole_id(&file.out, build_id_of_kernel(NULL), "the running kernel"));
	else if (arguments->shows_kernel_maps)
		list_kernel_maps(&file.out);
	else
		TRY(list_file(&file.out, arguments));
	return output_file_close(&file);
}

static const struct option_spec options[] = {
	{ 'H', "with-hits", OPTION_FLAG, NULL,
	  "read the samples, and list only the files that their stacks pass through",
	  FIELD(only_hits) },
	{ 'k', "kernel", OPTION_FLAG, NULL, "print the build id of the running kernel instead",
	  FIELD(shows_kernel) },
	{ 'm', "kernel-maps", OPTION_FLAG, NULL,
	  "list the running kernel and its modules instead, with their addresses",
	  FIELD(shows_kernel_maps) },
	{ 'v', "verbose", OPTION_FLAG, NULL,
	  "when the samples are read, print the warnings that report would", FIELD(is_verbose) },
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Input", recording_file_options, FIELD(file) },
	{ "Output", options },
	{ 0 },
};

static const struct example examples[] = {
	{ "sprof buildid-list", "list the binaries that perf.data has samples of" },
	{ "sprof buildid-list -i ./server", "print the build id of a program" },
	{ 0 },
};

const struct command command_buildid_list = {
	.name = "buildid-list",
	.summary = "list the build ids of a recording's binaries",
	.groups = groups,
	.examples = examples,
	COMMAND_ARGUMENTS(struct arguments, .file.path = INPUT_DEFAULT_PATH),
	.run = run,
};
