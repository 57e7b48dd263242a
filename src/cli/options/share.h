/* What the commands that make a file to share have in common. */
#pragma once

#include "cli/sink.h"
#include "input.h"

/* Fails if @view has nothing to show, as an empty graph would pass for a result. */
MUST_CHECK struct error *share_check_samples(const struct view *view);

/* Without -o, chooses @default_path if standard output is a terminal, which cannot show the file. */
void share_choose_output(struct input_options *options, const char *default_path);
/* Closes @sink. On a terminal, says which file was written and what @opener takes it. */
MUST_CHECK struct error *share_close(struct sink *sink, const char *opener);
