/* A regular expression that the user gave: POSIX extended, and matched anywhere in a text. */
#pragma once

#include <sprof/base/error.h>

#include <regex.h>

/* Zeroed, it is not set and matches nothing. */
struct pattern {
	bool is_set;
	regex_t regex;
};

/* @text may be NULL, which leaves @pattern unset. */
MUST_CHECK struct error *pattern_init(struct pattern *pattern, const char *text);
void pattern_deinit(struct pattern *pattern);

static inline bool pattern_matches(const struct pattern *pattern, const char *text)
{
	return pattern->is_set && regexec(&pattern->regex, text, 0, NULL, 0) == 0;
}
