/* What begins each line of stat in every layout: the time of the interval, and the place. */
#pragma once

#include <sprof/render/stat.h>

void stat_write_seconds(struct output *out, u64 ns, int width);
/* Writes a member of a JSON object, with a comma after it. */
void stat_write_json_text(struct output *out, const char *key, const char *text);

/* In JSON, this opens the line's object. */
void stat_write_prefix(struct output *out, const struct stat_style *style,
		       const struct stat_table *table, const struct stat_row *row);
/* The names of the prefix's fields, in the table or as separated values. */
void stat_write_prefix_heading(struct output *out, const struct stat_style *style,
			       const struct stat_table *table);
