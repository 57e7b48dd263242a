/*
 * Follows the branches of a function from one address, on a guess at the state there, and says how
 * well the code bears the guess out. Only a trace that is then accepted gives rules.
 */
#pragma once

#include "derive.h"
#include "state.h"

#include <sprof/base/hash.h>
#include <sprof/base/vec.h>

/* An instruction that was decoded. */
struct site {
	struct machine_instruction instruction;
	struct unwind_rule rule; /* RULE_NONE until a trace through it is accepted */
	u32 offset; /* in the code */
	u32 visit; /* in the current trace, or NO_ID */
	bool is_start; /* of a function, for certain */
	bool returns; /* of such a start: the function is seen to return */
	bool never_returns; /* of a call: what follows it is other code */
};

/* The current trace's knowledge of a site. */
struct visit {
	struct frame_state state;
	u32 site;
	u32 last_call; /* the visit of the latest call on the way here, or NO_ID */
	bool follows_call; /* with at most padding between */
	bool callee_returns; /* that call's, as far as is known */
	bool is_queued;
};

struct evidence {
	bool is_contradicted;
	bool is_confirmed; /* it returns, or joins accepted code, with the stack pointer right */
	bool leaves_gap; /* with no frame: a tail call, or else a jump to its own cold part */
	bool makes_frame;
	bool loses_frame; /* some of its instructions have no rule */
	bool calls_misaligned; /* against the ABI, as a wrong guess often makes it seem */
};

/* What ends a trace at once. Most guesses are wrong, and to see each through would take long. */
enum patience {
	UNTIL_MISALIGNED, /* or contradicted */
	UNTIL_CONTRADICTED,
	UNTIL_THE_END,
};

struct tracer {
	const struct arch *arch;
	const struct code_stretch *stretch;
	u32 *site_at; /* for each byte, the index of its site plus one */
	VEC(struct site) sites;
	struct u64_map fatal_functions; /* the addresses of those that are known never to return */
	u64 steps_left; /* bounds the work on hostile code */

	VEC(struct visit) visits;
	u32_vec queue;
	u32_vec calls; /* visits whose return is yet to be followed */
	u32 culprit; /* the visit of a call that has turned out not to return */
	struct evidence evidence;
	enum patience patience;
};

/* @stretch must outlive the tracer. */
void tracer_init(struct tracer *tracer, const struct code_stretch *stretch);
void tracer_deinit(struct tracer *tracer);

/* Returns NULL for an address outside the code. The pointer lasts until the tracer is next used. */
struct site *tracer_site(struct tracer *tracer, u64 address);

/* Replaces the current trace, whose visits the caller may then read. */
struct evidence tracer_trace(struct tracer *tracer, u64 address, const struct frame_state *state,
			     enum patience patience);
