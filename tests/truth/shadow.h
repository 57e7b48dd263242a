/*
 * The true stack at every step of a program, known from the calls and returns that it ran and
 * from no unwind information. Zero-initialise.
 */
#pragma once

#include "tracee.h"

#include <sprof/base/hash.h>
#include <sprof/base/vec.h>

/* Frames are never removed, so they form a tree in which each step can name its stack. */
struct shadow_frame {
	struct resumption resumes;
	u64 function; /* the address that was called */
	u32 parent; /* NO_ID below the thread's entry */
	bool was_interrupted; /* by a signal, so it is no call */
};

struct shadow_step {
	u64 time; /* by which the program had stopped at @pc, and left its CPU */
	u64 pc;
	u32 frame;
};

struct shadow {
	VEC(struct shadow_frame) frames;
	VEC(struct shadow_step) steps;
	u32 top;
	struct u64_map
		returns; /* the top frame after each return, by its address and stack pointer */
};

/*
 * Steps @tracee until it ends, or @limit times. If it @has_run without the oracle, it is at the
 * start of a function, and the frames that exist by then are taken from elfutils' unwinder.
 */
void shadow_follow(struct shadow *shadow, struct tracee *tracee, bool has_run, u64 limit);
void shadow_deinit(struct shadow *shadow);

/* Sets @stack to the address of @step, and then the address at which each frame resumes. */
void shadow_stack(const struct shadow *shadow, const struct shadow_step *step, u64_vec *stack);
