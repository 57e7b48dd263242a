/* Reads the machine code of a profile's function, after checking that it is the code that ran. */
#pragma once

#include "source_text.h"

#include <sprof/analysis/annotation.h>
#include <sprof/object/elf.h>

struct code_names {
	struct object_table *objects;
	struct symbolizer *symbolizer;
};

struct annotator {
	struct annotation_options options;
	struct code_names files; /* as a recording knows them */
	struct code_names running_kernel;
	struct source_files sources;
};

/* Zero-initialise. */
struct function_code {
	byte_vec bytes;
	u64 address; /* of the first byte */
	struct elf_file *file;
	struct symbolizer *symbolizer; /* the annotator's */
	struct object *object; /* the object to query @symbolizer with */
	bool is_kernel_memory; /* so the symbolizer goes by addresses, and not by file offsets */
};

MUST_CHECK struct error *function_code_read(struct function_code *code, struct annotator *annotator,
					    const struct profile *profile, function_id function);
void function_code_deinit(struct function_code *code);

/* Returns false if @address is outside the binary's code. */
bool function_code_lookup(const struct function_code *code, u64 address,
			  struct symbol_answer *answer, u64 *into_function);
