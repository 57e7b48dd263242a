#include "synthesize.h"

#include <sprof/base/parse.h>
#include <sprof/collect/procfs.h>

#include <stdio.h>
#include <sys/mman.h>

#define LIST_LIMIT (16 * MIB)
#define KALLSYMS_LINE_SIZE 1024
#define HEX 16
#define DECIMAL 10

/* The words of a line of /proc/modules. */
enum {
	MODULE_NAME,
	MODULE_SIZE,
	MODULE_ADDRESS = 5,
	MODULE_WORDS
};

DEFINE_AUTO(FILE, fclose)

struct kernel_text {
	const char *anchor; /* the symbol at @start, by which readers undo KASLR */
	u64 start;
	u64 end;
};

/* Only an administrator sees the sizes in /proc/iomem; for others this gives 0. */
static u64 kernel_code_size(void)
{
	AUTO_FREE char *text = procfs_read("/proc/iomem", LIST_LIMIT);

	for (char *rest = text; rest;) {
		char *line = strsep(&rest, "\n");
		u64 first, last;

		if (!string_ends_with(line, " : Kernel code"))
			continue;
		first = strtoull(line, &line, HEX);
		last = strtoull(line + 1, NULL, HEX);
		return last > first ? last - first + 1 : 0;
	}
	return 0;
}

/* Listing symbols up to _etext takes the kernel tens of milliseconds, so it is the last resort. */
static bool find_kernel_text(struct kernel_text *text)
{
	AUTO(fclose) FILE *symbols = fopen("/proc/kallsyms", "re");
	u64 size = kernel_code_size();
	char line[KALLSYMS_LINE_SIZE];

	while (symbols && fgets(line, sizeof(line), symbols)) {
		u64 address = strtoull(line, NULL, HEX);

		if (size && text->end && address > text->end - size)
			break;
		if (string_ends_with(line, " _text\n")) {
			text->anchor = "_text";
			text->start = address;
		} else if (string_ends_with(line, " _stext\n")) {
			if (!address)
				return false;
			if (!text->anchor)
				*text = (struct kernel_text){ "_stext", address };
			text->end = address + size;
		} else if (string_ends_with(line, " _etext\n")) {
			text->end = address;
			break;
		}
	}
	return text->start && text->end > text->start;
}

static void put_mapping(const struct synthesis *synthesis, const char *path, u64 start, u64 length,
			u64 offset)
{
	struct record_origin origin = synthesis_origin(synthesis, -1, 0);
	struct mmap_record map = { .pid = -1,
				   .start = start,
				   .length = length,
				   .file_offset = offset,
				   .protection = PROT_READ | PROT_EXEC,
				   .in_kernel = true,
				   .path = path };

	record_encode_mmap(synthesis->to, synthesis->attr, &origin, &map);
}

struct module {
	const char *name;
	u64 start;
	u64 size;
};

static int compare_modules(const void *left, const void *right)
{
	return COMPARE(((const struct module *)left)->start, ((const struct module *)right)->start);
}

/* A module's size counts its data too, which may lie elsewhere: the next module's code bounds it. */
void synthesize_modules(const struct synthesis *synthesis, struct u64_map *known)
{
	struct u64_map present = { 0 };
	AUTO_FREE char *text = procfs_read("/proc/modules", LIST_LIMIT);
	AUTO_VEC VEC(struct module) modules = { 0 };

	for (char *rest = text; rest;) {
		char *line = strsep(&rest, "\n"), *words[MODULE_WORDS];

		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			words[i] = strsep(&line, " ");
		if (words[MODULE_ADDRESS])
			vec_push(&modules,
				 (struct module){ words[MODULE_NAME],
						  strtoull(words[MODULE_ADDRESS], NULL, HEX),
						  strtoull(words[MODULE_SIZE], NULL, DECIMAL) });
	}
	vec_sort(&modules, compare_modules);
	vec_for_each(module, &modules) {
		AUTO_FREE char *path = string_format("[%s]", module->name);
		u64 room = module < &vec_last(&modules) ? module[1].start - module->start : ~0ULL;
		u64 key = hash_combine(hash_bytes(path, strlen(path)), module->start);

		u64_map_insert(&present, key);
		if (module->start && !u64_map_find(known, key))
			put_mapping(synthesis, path, module->start, MIN(module->size, room), 0);
	}
	u64_map_deinit(known);
	*known = present;
}

bool synthesize_kernel(const struct synthesis *synthesis)
{
	struct kernel_text text = { 0 };
	AUTO_FREE char *path = NULL;

	if (!find_kernel_text(&text))
		return false;
	path = string_format("[kernel.kallsyms]%s", text.anchor);
	put_mapping(synthesis, path, text.start, text.end - text.start, text.start);
	return true;
}
