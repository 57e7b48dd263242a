/* A database as an input: the options that select its samples, and the step that loads them. */
#pragma once

#include "input.h"

/* Loads what @url and @options select. */
MUST_CHECK struct error *database_input_load(struct profile *profile, const char *url,
					     const struct input_options *options,
					     const struct load_options *load);
/* Fails if @options select from a database, as a file could only ignore that. */
MUST_CHECK struct error *database_input_refuse(const struct input_options *options);

/* @url with @parameters added, such as "label=version=2". The caller frees it. */
NEVER_NULL char *database_input_url(const char *url, const char *parameters);
