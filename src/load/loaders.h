/* The loader of each kind of input. Each adds one source. The caller adds the path to errors. */
#pragma once

#include <sprof/load/load.h>

#include "input.h"

/* Chooses among the loaders below. */
MUST_CHECK struct error *load_any(struct profile *profile, struct load_input *input,
				  const struct load_options *options);
/* Likewise, for an input that is neither a recording nor a merged file. */
MUST_CHECK struct error *load_pprof_or_text(struct profile *profile, struct load_input *input,
					    const struct load_options *options);

bool load_is_merged(const void *head, size_t size);
/* Adds the sources of all that was merged. */
MUST_CHECK struct error *load_merged(struct profile *profile, struct load_input *input,
				     const struct load_options *options);
MUST_CHECK struct error *load_recording(struct profile *profile, struct load_input *input,
					const struct load_options *options);
/* Whether @input begins as a pprof profile does. The format has no magic number. */
bool load_is_pprof(const struct load_input *input);
/* Adds a source for each host that the samples name. */
MUST_CHECK struct error *load_pprof(struct profile *profile, struct load_input *input,
				    const struct load_options *options);
/* Leaves @profile as it was if it fails with NOT_A_PROFILE. */
MUST_CHECK struct error *load_text(struct profile *profile, struct load_input *input,
				   const struct load_options *options);

struct file_visitor {
	/* In a folder, a file for which this fails with NOT_A_PROFILE is skipped with a warning. */
	struct error *(*visit)(void *context, const char *path);
	void *context;
	const struct load_options *options; /* for the notes, and the output that is no input */
	const struct stat *only; /* if it is set, a folder's other files are skipped */
};

/* Visits the files that @paths stand for. */
MUST_CHECK struct error *load_for_each_file(const char *const *paths, size_t count,
					    const struct file_visitor *visitor);
