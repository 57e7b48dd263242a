/*
 * Tells the user's own code from that of libraries, toolchains, runtimes and the kernel. It goes
 * by the paths and names in a profile and opens no file, so a recording gives the same answer on
 * every machine. docs/summary.md has the rule.
 *
 * Load the profile with source lines. Without them, inlined library code is known only by its name.
 */
#pragma once

#include <sprof/base/error.h>
#include <sprof/profile/profile.h>

/* The rule for one profile, which it borrows and which may still be growing. */
struct own_code;

/* @pattern is an extended regular expression that replaces the default rule, or NULL or empty. */
MUST_CHECK struct error *own_code_create(const char *pattern, const struct profile *profile,
					 struct own_code **own);
void own_code_destroy(struct own_code *own);
DEFINE_AUTO(struct own_code, own_code_destroy)

/* Whether the function @name in @object is the user's. Its source @file may be empty. */
bool own_code_has(const struct own_code *own, object_id object, const char *name, const char *file);

/* These three remember their answers. A frame is an index into profile.frames. */
bool own_code_has_frame(struct own_code *own, u32 frame);
/* The innermost frame of the user's at @location, or NO_ID. */
u32 own_code_at(struct own_code *own, location_id location);
/* The frame of the user's that is nearest the leaf of @stack, or NO_ID. */
u32 own_code_nearest(struct own_code *own, stack_id stack);

/*
 * Appends to @kept the locations of @stack that --own shows: those with a frame of the user's, and
 * the mark of a truncated stack. A stack with none of the user's code is kept whole.
 */
void own_code_narrow(struct own_code *own, stack_id stack, u32_vec *kept);

/*
 * Returns the profile of @own as --own shows it: every stack is narrowed, and a location with a
 * frame of the user's counts only such frames, which it has ahead of its others. Every id but that
 * of a frame means what it did. The result borrows the profile's other tables, and cannot grow.
 */
NEVER_NULL struct profile *own_profile_create(struct own_code *own);
void own_profile_destroy(struct profile *narrowed);
