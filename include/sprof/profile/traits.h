/*
 * Traits are the facts about a sample that its thread and its stack do not tell, such as the ends
 * of a branch or the latency of a load. Samples that differ in a trait fall into separate buckets,
 * so a profile keeps only the traits that its loader was asked for. The others are 0.
 */
#pragma once

#include <sprof/base/types.h>

enum trait {
	TRAIT_MODE, /* an enum address_mode */
	TRAIT_IP, /* the sampled address as the process saw it */
	TRAIT_SOCKET, /* -1 if it is not known */
	TRAIT_TRACE, /* the string of a tracepoint's fields */
	TRAIT_PARENT, /* the string that names the caller which --parent chose; set after loading */
	TRAIT_WEIGHT,
	TRAIT_INSTRUCTION_LATENCY,
	TRAIT_STAGE_CYCLES,
	TRAIT_TRANSACTION,
	TRAIT_DATA_SOURCE,
	TRAIT_DATA_ADDRESS,
	TRAIT_PHYSICAL_ADDRESS,
	TRAIT_DATA_PAGE_SIZE,
	TRAIT_CODE_PAGE_SIZE,
	TRAIT_FROM, /* a location; this and the rest describe a branch or a block */
	TRAIT_TO,
	TRAIT_PREDICTION, /* an enum prediction */
	TRAIT_IN_TRANSACTION,
	TRAIT_ABORT,
	TRAIT_CYCLES,
	TRAIT_COUNT,
};

#define TRAIT_BIT(trait) (1U << (trait))
#define BRANCH_TRAITS (TRAIT_BIT(TRAIT_COUNT) - TRAIT_BIT(TRAIT_FROM))

enum prediction {
	PREDICTION_UNKNOWN,
	PREDICTION_RIGHT,
	PREDICTION_WRONG,
};

struct profile_traits {
	u64 values[TRAIT_COUNT];
};
