/* The figure beside a count that makes sense of it, such as instructions per cycle. */
#pragma once

#include <sprof/render/stat.h>

enum metric_form {
	METRIC_RATE,
	METRIC_RATIO,
	METRIC_PERCENT,
};

struct stat_metric {
	const char *unit; /* NULL if there is no figure */
	enum metric_form form;
	double value;
};

struct stat_metric stat_metric_of(const struct stat_table *table, const struct stat_row *row);
