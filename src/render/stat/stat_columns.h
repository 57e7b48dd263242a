/* The layout of `stat --metric-only`: a line for each place, and a column for each figure. */
#pragma once

#include <sprof/render/stat.h>

/* JSON has no heading. */
void stat_columns_write_heading(struct output *out, const struct stat_style *style,
				const struct stat_table *table);
void stat_columns_write(struct output *out, const struct stat_style *style,
			const struct stat_table *table);
