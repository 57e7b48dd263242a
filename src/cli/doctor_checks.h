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

/* Takes a finding, or else an error, which it may change. Both last for the call. */
typedef void (*doctor_reporter)(void *context, const char *name, const char *finding,
				struct error *error);

/* Reports each language runtime of the process @pid, and what its stacks will show. */
void doctor_check_process(u32 pid, doctor_reporter report, void *context);
