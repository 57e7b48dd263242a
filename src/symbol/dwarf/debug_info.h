/*
 * Inlined frames, files and lines from DWARF. A unit is read when it is first asked about.
 * The strings that it puts in a resolution are its own, and last as long as it does.
 */
#pragma once

#include "symbol/elf/debuginfod.h"
#include "symbol/resolution.h"

/* What is wanted of DWARF, and where more of it may come from. */
struct debug_options {
	bool lines;
	size_t size_limit;
	struct downloader *downloader; /* may be NULL */
};

struct debug_info;

bool debug_info_is_in(const struct elf_file *file);
/* Reads all that it needs of @file, which belongs to @object. */
MUST_CHECK struct error *debug_info_create(struct object *object, struct elf_file *file,
					   const struct debug_options *options,
					   struct debug_info **created);
/* Accepts NULL. */
void debug_info_destroy(struct debug_info *info);
DEFINE_AUTO(struct debug_info, debug_info_destroy)

/* Adds what is known of @address to @resolution, which holds its function's one frame. */
void debug_info_describe(struct debug_info *info, u64 address, struct resolution *resolution);
/* The name of the function that is described at @start, where a symbol begins; or NULL. */
const char *debug_info_function_name(struct debug_info *info, u64 start);
/* Whether the source of the function that begins at @start also defines a C function @name. */
bool debug_info_defines(struct debug_info *info, u64 start, const char *name);
/* Roughly the memory that it takes by now. */
size_t debug_info_size(const struct debug_info *info);
