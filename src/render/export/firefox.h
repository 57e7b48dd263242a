/* What firefox.c and firefox_tables.c share in writing the Firefox Profiler's format. */
#pragma once

#include "extract.h"
#include "json_writer.h"

/* Indices into the profile's list of categories. */
enum firefox_category {
	CATEGORY_OTHER,
	CATEGORY_USER,
	CATEGORY_KERNEL,
	CATEGORY_JIT,
	CATEGORY_BLOCKED,
	CATEGORY_RUNNABLE,
	CATEGORY_COUNT,
};

/* Writes the members of a thread that hold its samples, from @first to @end, and their tables. */
void firefox_write_tables(struct json *json, const struct extract *extract,
			  const struct moment *first, const struct moment *end);
