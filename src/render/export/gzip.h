/* Compression for the exports that are, or hold, a gzip file. */
#pragma once

#include <sprof/base/output.h>

/* Writes to @out a gzip file of what the memory output @plain holds. */
void gzip_write(struct output *out, const struct output *plain);
