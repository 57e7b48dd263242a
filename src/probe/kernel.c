/* The functions of the running kernel and its modules. */
#include "points.h"
#include "tracefs.h"

#include <sprof/base/file.h>
#include <sprof/object/kallsyms.h>

#define LIST_SIZE_LIMIT (256 * MIB)

static u64 name_hash(const char *name)
{
	return hash_bytes(name, strcspn(name, " \n"));
}

/* The kernel probes only the functions that ftrace can trace. Without ftrace the set stays empty. */
static void read_traceable(struct u64_map *names)
{
	AUTO_CLOSE int tracefs = -1;
	AUTO(error_destroy) struct error *error = tracefs_open(&tracefs);
	AUTO_FREE char *text = error ? NULL : tracefs_read(tracefs, "available_filter_functions");

	for (char *rest = text; rest && *rest;)
		u64_map_insert(names, name_hash(strsep(&rest, "\n")));
}

struct error *points_read_kernel(struct points *points)
{
	CLEANUP(kallsyms_deinit) struct kallsyms table = { 0 };
	CLEANUP(u64_map_deinit) struct u64_map traceable = { 0 };
	CLEANUP(u64_map_deinit) struct u64_map uses = { 0 };
	const char *text;

	TRY(file_read(KALLSYMS_PATH, LIST_SIZE_LIMIT, &table.text));
	kallsyms_parse(&table);
	if (!table.symbols.len)
		return error_remedy(error_new("the kernel's functions are hidden from this user"),
				    "run as root, with kernel.kptr_restrict below 2");
	text = (const char *)table.text.data;
	read_traceable(&traceable);
	vec_for_each(symbol, &table.symbols)
		if (symbol->name)
			u64_map_insert(&uses, name_hash(text + symbol->name))->value++;
	vec_for_each(symbol, &table.symbols) {
		const char *name = text + symbol->name;
		struct point point = { .offset = symbol->start };

		if (!symbol->name)
			continue;
		point.linkage_name = string_copy(name);
		point.name = string_copy(name);
		/* The kernel would take the first of several static functions, or refuse the name. */
		point.kernel_place = u64_map_find(&uses, name_hash(name))->value > 1 ?
					     string_format("0x%llx", symbol->start) :
					     string_copy(name);
		if (strstr(name, ".cold") ||
		    (traceable.count && !u64_map_find(&traceable, name_hash(name))))
			point.flags = POINT_IS_LABEL;
		vec_push(&points->list, point);
	}
	return NULL;
}
