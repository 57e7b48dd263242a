/* Profiles in text. */
#include "loaders.h"

struct error *load_text(UNUSED struct profile *profile, struct load_input *input,
			UNUSED const struct load_options *options)
{
	struct error *error =
		error_new(input->head_size ? "it is not a perf.data file" : "it is empty");

	error->errnum = NOT_A_PROFILE;
	return error;
}
