/*
 * The frames of language runtimes, for a profile. Their names come in records of their own, before
 * the samples that use them, so they need no symbolizer. Zero-initialise.
 */
#pragma once

#include "builder.h"

#include <sprof/runtime/location.h>

struct runtime_locator {
	struct strpool encoded; /* each distinct location */
	struct u64_map definitions; /* by address, to an id in @encoded */
	u32 generation;
	struct strpool runtime_files; /* their paths */

	/* These belong to one profile. */
	struct u64_map locations; /* by id in @encoded */
	VEC(u8) roles; /* by location: an enum role, or 0 until it is needed */
};

void runtime_locator_deinit(struct runtime_locator *locator);
/* Forgets the profile, and keeps the definitions. */
void runtime_locator_reset(struct runtime_locator *locator);

/* Returns false if @record defines no location. */
bool runtime_locator_add_record(struct runtime_locator *locator, const struct record *record);

/* Returns NO_ID if no record has defined @address. */
location_id runtime_locator_find(struct runtime_locator *locator, struct builder *builder,
				 u64 address);

/* Takes the frames that the builder's options hide out of a @stack that has a runtime's frames. */
void runtime_locator_hide(struct runtime_locator *locator, const struct builder *builder,
			  u32_vec *stack);
