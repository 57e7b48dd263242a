/* Writes the parts of a text on several threads, and puts them out in order. */
#pragma once

#include <sprof/base/output.h>

typedef void part_writer(void *context, size_t index, struct output *out);

/* Writes parts 0 to @count - 1, with one thread for each of @contexts. Stops if @out fails. */
void report_write_in_order(size_t count, part_writer *write, void *const *contexts, size_t threads,
			   struct output *out);
