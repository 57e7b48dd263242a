/* How the text of a summary spells amounts, names and call paths. */
#pragma once

#include <sprof/render/summary.h>

/* "1 thread", "2 threads". */
void write_count(struct output *out, u64 count, const char *one, const char *many);
/* Writes @text in at most @width columns, with "..." in place of its middle if need be. */
void write_cut(struct output *out, const char *text, size_t width);
void write_name(struct output *out, const char *name);
/* Writes the steps of @path that say the most and fit in about @width columns. */
void write_path(struct output *out, const struct summary *summary, const struct summary_path *path,
		size_t width);
