#include "synthesize.h"

#include <sprof/base/parse.h>
#include <sprof/base/procfs.h>
#include <sprof/object/kallsyms.h>

#include <sys/mman.h>

#define LIST_LIMIT (16 * MIB)
#define HEX 16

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

static int compare_modules(const void *left, const void *right)
{
	return COMPARE(((const struct kernel_module *)left)->start,
		       ((const struct kernel_module *)right)->start);
}

/* A module's size counts its data too, which may lie elsewhere: the next module's code bounds it. */
void synthesize_modules(const struct synthesis *synthesis, struct u64_map *known)
{
	struct u64_map present = { 0 };
	AUTO_VEC kernel_module_vec modules = kernel_modules_read();

	vec_sort(&modules, compare_modules);
	vec_for_each(module, &modules) {
		u64 room = module < &vec_last(&modules) ? module[1].start - module->start : ~0ULL;
		u64 key = kernel_module_key(module->name, module->start);

		u64_map_insert(&present, key);
		if (module->start && !u64_map_find(known, key))
			put_mapping(synthesis, module->name, module->start, MIN(module->size, room),
				    0);
	}
	u64_map_deinit(known);
	*known = present;
}

/* The mapping's path names the symbol at its start, by which readers undo KASLR. */
bool synthesize_kernel(const struct synthesis *synthesis)
{
	const struct kernel_range head = kallsyms_running_range("_text", "_stext");
	const u64 start = head.start ?: head.end, size = kernel_code_size();
	u64 end;

	if (!head.end)
		return false;
	/* Listing symbols as far as _etext is slow, so it is the last resort. */
	end = size ? head.end + size : kallsyms_running_range("_stext", "_etext").end;
	if (end <= start)
		return false;
	put_mapping(synthesis, head.start ? "[kernel.kallsyms]_text" : "[kernel.kallsyms]_stext",
		    start, end - start, start);
	return true;
}
