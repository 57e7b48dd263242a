/* Holds a witness's stacks against the true ones, and counts the outcomes by function. */
#pragma once

#include "shadow.h"

#include <sprof/base/hash.h>
#include <sprof/event/chain.h>

enum outcome {
	OUTCOME_TRUE, /* every address is right, up to the thread's entry */
	OUTCOME_TRUNCATED, /* right as far as it goes, and marked as unfinished */
	OUTCOME_FALSE, /* anything else, such as a stack that ends early with no mark */
	OUTCOMES
};

/* The steps in one function. */
struct function_verdict {
	u64 counts[OUTCOMES];
	/* The first step that had the worst outcome, and what the witness said of it. */
	enum outcome worst;
	const struct shadow_step *example;
	u64_vec answer;
};

/* Set the first two fields, and zero the rest. */
struct verdict {
	const struct shadow *shadow;
	Dwfl *modules;
	u64 counts[OUTCOMES];
	VEC(struct function_verdict) functions;
	struct u64_map by_function; /* the indices into @functions */
	struct u64_map function_starts; /* by address; 0 where there is no symbol */
	byte_vec is_judged; /* by step */
	u64_vec answer;
	u64_vec truth;
};

/* Judges @sample, if it was taken at a step. @context is the verdict, for witness_read(). */
void verdict_add(void *context, const struct sample *sample);
/* Prints the @most functions with the most faults, each with an example. */
void verdict_print_functions(struct verdict *verdict, size_t most);
void verdict_deinit(struct verdict *verdict);
