/* Turns the locations of a pprof file into those of a profile, each when a sample first has it. */
#pragma once

#include "file.h"
#include "load/builder.h"

#include <sprof/symbol/demangle.h>

/* Set the first two, which are borrowed, and zero the rest. */
struct pprof_code {
	const struct pprof_file *file;
	struct builder *builder;
	u32_vec locations; /* in the profile, by index in the file; NO_ID until needed */
	location_id nowhere_plus_one;
	struct u64_map names; /* from the file's strings to those that the profile shows */
	struct u64_map explained; /* the objects whose lack of names has been explained */
	struct demangler demangler;
	/* For locations that came without names. NULL until there is one. */
	struct object_table *objects;
	struct symbolizer *symbolizer;
};

void pprof_code_deinit(struct pprof_code *code);

/* Finds the profile's @location for the file's location @id. */
MUST_CHECK struct error *pprof_code_locate(struct pprof_code *code, u64 id, location_id *location);
/* The location that stands in for an empty stack. */
location_id pprof_code_nowhere(struct pprof_code *code);
