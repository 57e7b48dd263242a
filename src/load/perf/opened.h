/* A recording that is ready to be read, with all that can be known ahead of its records. */
#pragma once

#include "load/input.h"

#include <sprof/load/load.h>

/* Zero-initialise. */
struct opened_recording {
	struct perfdata_header header;
	struct perfdata_reader *reader;
	byte_vec symbols; /* from stored_symbols_expand(); if empty, those of the header count */
};

/* @input must outlive @recording. Call recording_close() whatever the result. */
MUST_CHECK struct error *recording_open(struct opened_recording *recording,
					struct load_input *input, enum load_depth depth);
void recording_close(struct opened_recording *recording);

/* Adds a source. Of @input it uses only the name, the size and the time. */
MUST_CHECK struct error *recording_load(struct opened_recording *recording, struct profile *profile,
					const struct load_input *input,
					const struct load_options *options);
