/*
 * Refusing an output that is one of the command's inputs. Files are compared by device and inode,
 * so links and other spellings of a path count. An @output of NULL or "-" is standard output.
 * Each error is one of usage.
 */
#pragma once

#include "cli/options/input.h"

/* @input is a file, a folder of profiles, "-" for standard input, or NULL for none. */
MUST_CHECK struct error *overwrite_check(const char *output, const char *input);
/* Checks the output of @options against every file that they name. */
MUST_CHECK struct error *overwrite_check_options(const struct input_options *options);
/* Checks @output against the binaries that @profile has samples of. */
MUST_CHECK struct error *overwrite_check_binaries(const char *output,
						  const struct profile *profile);
/* Checks @output against the file that running @program would execute. @program may be NULL. */
MUST_CHECK struct error *overwrite_check_program(const char *output, const char *program);
