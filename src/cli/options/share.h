/* What the commands that make a file to share have in common. */
#pragma once

#include "cli/sink.h"
#include "input.h"

/* Fails if @view has nothing to show, as an empty graph would pass for a result. */
MUST_CHECK struct error *share_check_samples(const struct view *view);

/* Fails if writing to @output, which may be NULL, would destroy the recording at @input. */
MUST_CHECK struct error *share_check_output(const char *output, const char *input);
/* The same for each recording that @options name. */
MUST_CHECK struct error *share_check_inputs(const char *output,
					    const struct input_options *options);

/*
 * Opens @path. Without one it opens standard output, or @default_path if that is
 * a terminal, where such a file is of no use.
 */
MUST_CHECK struct error *share_open(struct sink *sink, const char *path, const char *default_path,
				    enum sink_kind kind);
/* Closes @sink. On a terminal, says which file was written and what @opener takes it. */
MUST_CHECK struct error *share_close(struct sink *sink, const char *opener);
