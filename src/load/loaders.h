/* The loader of each kind of input. Each adds one source. The caller adds the path to errors. */
#pragma once

#include <sprof/load/load.h>

#include "input.h"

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
