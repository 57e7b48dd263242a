/* The options of `report`. */
#pragma once

#include "input.h"

#include <sprof/render/report.h>

/* Whether a flag was given, for those whose default depends on other things. */
enum choice {
	CHOICE_DEFAULT,
	CHOICE_YES,
	CHOICE_NO,
};

struct report_arguments {
	struct input_options input;
	struct report_options report;
	struct sort_keys keys; /* none for the default */
	enum choice children;
	enum choice caller_order;
	enum choice colour;
	const char *output;
	bool stdio;
	bool header, header_only, verbose_header;
	bool stats;
};

extern const struct option_group report_option_groups[];

void report_arguments_init(void *arguments);
void report_arguments_deinit(void *arguments);
