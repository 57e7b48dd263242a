/* The checks of `sprof doctor`. Where possible, a check tries the feature and does not guess. */
#pragma once

#include <sprof/base/error.h>

struct doctor_check {
	const char *name;
	/* Sets *@finding, for the caller to free, or returns what is missing and how to get it. */
	struct error *(*run)(char **finding);
	bool is_essential; /* nothing can be recorded without it */
};

/* Ends with a zeroed entry. */
extern const struct doctor_check doctor_checks[];
