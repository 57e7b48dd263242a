/* The figure beside a count that makes sense of it, such as instructions per cycle. */
#pragma once

#include <sprof/render/stat.h>

#define STAT_JSON_VERSION 1

enum metric_form {
	METRIC_RATE,
	METRIC_RATIO,
	METRIC_PERCENT,
};

struct stat_metric {
	const char *unit; /* NULL if there is no figure */
	enum metric_form form;
	double value;
	double plain_value; /* in stat_metric_plain_unit(), which has no K, M or G that varies */
};

/* NULL if the event can have no figure. */
const char *stat_metric_plain_unit(const struct event_spec *event);
struct stat_metric stat_metric_of(const struct stat_table *table, const struct stat_row *row);
