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

struct kernel_names {
	struct kallsyms table;
	struct u64_map traceable;
	struct u64_map uses; /* how many functions have each name */
};

static void kernel_names_deinit(struct kernel_names *names)
{
	kallsyms_deinit(&names->table);
	u64_map_deinit(&names->traceable);
	u64_map_deinit(&names->uses);
}

/* The symbols from @first to @end are aliases. They get one place, so that a glob probes it once. */
static void add_function(struct points *points, const struct kernel_names *names,
			 const struct kernel_symbol *first, const struct kernel_symbol *end)
{
	const char *text = (const char *)names->table.text.data, *unique = NULL;
	bool is_traceable = !names->traceable.count;

	for (const struct kernel_symbol *alias = first; alias < end; alias++) {
		u64 hash = name_hash(text + alias->name);

		if (alias->name && u64_map_find(&names->uses, hash)->value == 1)
			unique = text + alias->name;
		is_traceable |= alias->name && u64_map_find(&names->traceable, hash);
	}
	for (const struct kernel_symbol *alias = first; alias < end; alias++) {
		struct point point = { .offset = alias->start };
		const char *name = text + alias->name;

		if (!alias->name)
			continue;
		point.linkage_name = string_copy(name);
		point.name = string_copy(name);
		/* Of a name that static functions share, the kernel would take one, or refuse it. */
		point.kernel_place = unique ? string_copy(unique) :
					      string_format("0x%llx", alias->start);
		point.flags = !is_traceable || strstr(name, ".cold") ? POINT_IS_LABEL : 0;
		vec_push(&points->list, point);
	}
}

struct error *points_read_kernel(struct points *points, bool marks_labels)
{
	CLEANUP(kernel_names_deinit) struct kernel_names names = { 0 };
	const struct kernel_symbol *first, *end;

	TRY(file_read(KALLSYMS_PATH, LIST_SIZE_LIMIT, &names.table.text));
	kallsyms_parse(&names.table);
	if (!names.table.symbols.len)
		return error_remedy(error_new("the kernel's functions are hidden from this user"),
				    "run as root, with kernel.kptr_restrict below 2");
	if (marks_labels)
		read_traceable(&names.traceable);
	vec_for_each(symbol, &names.table.symbols)
		if (symbol->name)
			u64_map_insert(&names.uses, name_hash((const char *)names.table.text.data +
							      symbol->name))
				->value++;
	first = names.table.symbols.data;
	end = first + names.table.symbols.len;
	for (const struct kernel_symbol *next = first + 1; next <= end; next++) {
		if (next < end && next->start == first->start)
			continue;
		add_function(points, &names, first, next);
		first = next;
	}
	return NULL;
}
