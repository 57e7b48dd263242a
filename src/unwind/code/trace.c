/*
 * The hard part is a call that never returns, such as one of abort(): what follows it is another
 * function or another branch, with another frame. So the code after a call is followed last, and
 * when it leads to a contradiction that a call explains, the trace begins again without it.
 */
#include "trace.h"

#include <sprof/base/memory.h>

#define STACK_ALIGNMENT 16
/* Compiled code needs less than one step for each byte. */
#define STEPS_FOR_EACH_BYTE 8
#define STEPS_AT_LEAST 4096

void tracer_init(struct tracer *tracer, const struct code_stretch *stretch)
{
	*tracer = (struct tracer){ stretch->arch, stretch, NEW_ARRAY(u32, stretch->bytes.left),
				   .steps_left = STEPS_AT_LEAST +
						 stretch->bytes.left * STEPS_FOR_EACH_BYTE };
}

void tracer_deinit(struct tracer *tracer)
{
	free(tracer->site_at);
	u64_map_deinit(&tracer->fatal_functions);
	vec_deinit(&tracer->sites);
	vec_deinit(&tracer->visits);
	vec_deinit(&tracer->queue);
	vec_deinit(&tracer->calls);
}

struct site *tracer_site(struct tracer *tracer, u64 address)
{
	u64 offset = address - tracer->stretch->address;
	struct cursor code = tracer->stretch->bytes;

	if (offset >= code.left)
		return NULL;
	if (!tracer->site_at[offset]) {
		cursor_bytes(&code, offset);
		vec_push(&tracer->sites,
			 (struct site){ decoder_decode(tracer->stretch->decoder, code, address),
					.offset = (u32)offset, .visit = NO_ID });
		if (vec_last(&tracer->sites).instruction.control == CONTROL_SYSCALL &&
		    spans_query(&tracer->stretch->signal_returns, &(struct rule_query){ address }))
			vec_last(&tracer->sites).instruction.control = CONTROL_TRAP;
		tracer->site_at[offset] = (u32)tracer->sites.len;
	}
	return &tracer->sites.data[tracer->site_at[offset] - 1];
}

static struct value stack_pointer(const struct tracer *tracer, const struct visit *visit)
{
	return visit->state.registers[tracer->arch->sp];
}

static bool has_no_frame(const struct tracer *tracer, const struct visit *visit)
{
	s32 depth;

	return state_depth(tracer->arch, &visit->state, &depth) && !depth;
}

/*
 * A function ends at @visit, with more on the stack than it began with. If a call was made at just
 * that depth, the trace has run on from there into the next function.
 */
static bool blame_call_at_same_depth(struct tracer *tracer, const struct visit *visit)
{
	u32 call = has_no_frame(tracer, visit) ? NO_ID : visit->last_call;

	for (; call != NO_ID && tracer->steps_left; tracer->steps_left--) {
		if (value_equal(stack_pointer(tracer, &tracer->visits.data[call]),
				stack_pointer(tracer, visit))) {
			tracer->culprit = call;
			return true;
		}
		call = tracer->visits.data[call].last_call;
	}
	return false;
}

static void contradict(struct tracer *tracer, const struct visit *visit)
{
	if (!blame_call_at_same_depth(tracer, visit))
		tracer->evidence.is_contradicted = true;
}

static void join_accepted(struct tracer *tracer, const struct visit *arrival,
			  const struct unwind_rule *accepted)
{
	struct unwind_rule rule = state_rule(tracer->arch, &arrival->state);
	bool agrees = rule.kind == accepted->kind && rule.flags == accepted->flags &&
		      rule.cfa_offset == accepted->cfa_offset;

	if (arrival->follows_call)
		tracer->evidence.is_confirmed |=
			agrees && (arrival->callee_returns || !has_no_frame(tracer, arrival));
	else if (agrees)
		tracer->evidence.is_confirmed = true;
	else if (accepted->kind == RULE_FROM_SP &&
		 accepted->cfa_offset == rule_of_leaf(tracer->arch, 0).cfa_offset)
		contradict(tracer, arrival);
	else if (rule.kind != RULE_NONE)
		tracer->evidence.is_contradicted = true;
}

static void enqueue(struct tracer *tracer, u32 index)
{
	if (!tracer->visits.data[index].is_queued)
		vec_push(&tracer->queue, index);
	tracer->visits.data[index].is_queued = true;
}

static void join_visited(struct tracer *tracer, const struct visit *arrival, u32 index)
{
	struct visit *visit = &tracer->visits.data[index];
	struct frame_state merged = visit->state;
	bool differs;

	if (!state_merge(&merged, &arrival->state))
		return;
	differs = (arrival->follows_call || visit->follows_call) &&
		  state_rule(tracer->arch, &merged).kind == RULE_NONE &&
		  state_rule(tracer->arch, &visit->state).kind != RULE_NONE &&
		  state_rule(tracer->arch, &arrival->state).kind != RULE_NONE;
	if (differs && arrival->follows_call)
		return;
	if (differs && visit->follows_call) {
		tracer->culprit = visit->last_call;
		return;
	}
	/* The depth may differ by path. Then there is no rule from here on. */
	visit->state = merged;
	enqueue(tracer, index);
}

/* Takes the trace to @address. Of @arrival, all but the site and the queue's flag count. */
static void arrive(struct tracer *tracer, u64 address, const struct visit *arrival)
{
	struct site *site = tracer_site(tracer, address);
	bool is_first = !tracer->visits.len;

	if (!site)
		return;
	if (site->is_start && !is_first) {
		if ((arrival->follows_call &&
		     !(arrival->callee_returns && has_no_frame(tracer, arrival))) ||
		    arrival->state.is_outermost)
			return;
		/* It is a tail call, unless the two functions share a frame. */
		tracer->evidence.is_confirmed |= has_no_frame(tracer, arrival);
		if (has_no_frame(tracer, arrival) || blame_call_at_same_depth(tracer, arrival))
			return;
	}
	if (site->rule.kind != RULE_NONE) {
		join_accepted(tracer, arrival, &site->rule);
	} else if (site->visit != NO_ID) {
		join_visited(tracer, arrival, site->visit);
	} else if (site->instruction.opening == OPENING_CERTAIN && arrival->last_call != NO_ID &&
		   !has_no_frame(tracer, arrival)) {
		tracer->culprit = arrival->last_call;
	} else {
		site->visit = (u32)tracer->visits.len;
		vec_push(&tracer->visits, *arrival);
		vec_last(&tracer->visits).site = (u32)(site - tracer->sites.data);
		vec_last(&tracer->visits).is_queued = false;
		enqueue(tracer, site->visit);
	}
}

static bool is_misaligned(const struct tracer *tracer, const struct visit *call)
{
	struct value sp = stack_pointer(tracer, call);

	return sp.origin == ORIGIN_CFA && sp.offset % STACK_ALIGNMENT;
}

static bool precedes_prologue(struct tracer *tracer, const struct visit *call)
{
	const struct site *site = &tracer->sites.data[call->site];
	u64 next = tracer->stretch->address + site->offset + site->instruction.length;

	site = tracer_site(tracer, next);
	return site && site->instruction.opening != OPENING_NO && next % FUNCTION_ALIGNMENT == 0;
}

static void note_call(struct tracer *tracer, const struct visit *visit, u32 index)
{
	const struct visit *previous =
		visit->last_call == NO_ID ? NULL : &tracer->visits.data[visit->last_call];

	if (visit->state.is_outermost)
		return;
	vec_push(&tracer->calls, index);
	if (!is_misaligned(tracer, visit))
		return;
	tracer->evidence.calls_misaligned = true;
	/* So it goes when the trace has run on into a function that never returns either. */
	if (previous && !is_misaligned(tracer, previous) && precedes_prologue(tracer, previous))
		tracer->culprit = visit->last_call;
}

static void note_return(struct tracer *tracer, const struct visit *visit,
			const struct machine_instruction *instruction)
{
	const struct arch *arch = tracer->arch;
	s32 depth;

	if (has_no_frame(tracer, visit) && !visit->state.is_outermost &&
	    (arch->link == arch->pc ||
	     visit->state.registers[instruction->return_register].origin == ORIGIN_RETURN_ADDRESS))
		tracer->evidence.is_confirmed = true;
	else if (state_depth(arch, &visit->state, &depth))
		contradict(tracer, visit);
	else if (!blame_call_at_same_depth(tracer, visit))
		tracer->evidence.loses_frame = true;
}

static void follow_instruction(struct tracer *tracer, u32 index)
{
	struct visit visit = tracer->visits.data[index];
	const struct site *site = &tracer->sites.data[visit.site];
	struct machine_instruction instruction = site->instruction;
	u64 next = tracer->stretch->address + site->offset + instruction.length;
	s32 depth;

	tracer->visits.data[index].is_queued = false;
	if (instruction.control == CONTROL_CALL)
		note_call(tracer, &visit, index);
	else if (instruction.control == CONTROL_RETURN)
		note_return(tracer, &visit, &instruction);
	if (!state_apply(tracer->arch, &visit.state, &instruction)) {
		tracer->evidence.is_contradicted = true;
		return;
	}
	if (state_depth(tracer->arch, &visit.state, &depth) && depth > 0)
		tracer->evidence.makes_frame = true;
	visit.follows_call &= instruction.control == CONTROL_PADDING;
	if (instruction.control <= CONTROL_SYSCALL || instruction.control == CONTROL_BRANCH)
		arrive(tracer, next, &visit);
	if (instruction.control == CONTROL_JUMP && instruction.target &&
	    has_no_frame(tracer, &visit) &&
	    (instruction.target < tracer->stretch->gap_start ||
	     instruction.target >= tracer->stretch->gap_end))
		tracer->evidence.leaves_gap = true;
	/* The code at a thread's entry is short, and what it jumps to is a function. */
	if (instruction.target && instruction.control != CONTROL_CALL && !visit.state.is_outermost)
		arrive(tracer, instruction.target, &visit);
}

/* Whether padding and then a prologue are at @address. */
static bool is_end_of_function(struct tracer *tracer, u64 address)
{
	const struct site *site = tracer_site(tracer, address);
	u64 next = address;

	for (; site && site->instruction.control == CONTROL_PADDING && tracer->steps_left;
	     tracer->steps_left--) {
		next += site->instruction.length;
		site = tracer_site(tracer, next);
	}
	return site && next != address && site->instruction.opening != OPENING_NO;
}

static void follow_return_of_call(struct tracer *tracer, u32 index)
{
	struct visit visit = tracer->visits.data[index];
	struct site call = tracer->sites.data[visit.site];
	const struct site *callee = tracer_site(tracer, call.instruction.target);
	u64 next = tracer->stretch->address + call.offset + call.instruction.length;

	visit.last_call = index;
	visit.follows_call = true;
	visit.callee_returns = call.instruction.target && callee && callee->returns;
	if (!call.never_returns &&
	    !u64_map_find(&tracer->fatal_functions, call.instruction.target) &&
	    state_apply(tracer->arch, &visit.state, &call.instruction) &&
	    !is_end_of_function(tracer, next))
		arrive(tracer, next, &visit);
}

static bool has_given_up(const struct tracer *tracer)
{
	return (tracer->evidence.is_contradicted && tracer->patience != UNTIL_THE_END) ||
	       (tracer->evidence.calls_misaligned && tracer->patience == UNTIL_MISALIGNED);
}

/* Stops early once it finds a culprit. */
static void attempt(struct tracer *tracer, u64 address, const struct frame_state *state)
{
	vec_for_each(visit, &tracer->visits)
		tracer->sites.data[visit->site].visit = NO_ID;
	tracer->visits.len = tracer->queue.len = tracer->calls.len = 0;
	tracer->evidence = (struct evidence){ 0 };
	tracer->culprit = NO_ID;
	arrive(tracer, address, &(struct visit){ *state, .last_call = NO_ID });
	while (tracer->culprit == NO_ID && tracer->steps_left && !has_given_up(tracer)) {
		tracer->steps_left--;
		if (tracer->queue.len)
			follow_instruction(tracer, tracer->queue.data[--tracer->queue.len]);
		else if (tracer->calls.len)
			follow_return_of_call(tracer, tracer->calls.data[--tracer->calls.len]);
		else
			break;
	}
}

struct evidence tracer_trace(struct tracer *tracer, u64 address, const struct frame_state *state,
			     enum patience patience)
{
	AUTO_VEC u32_vec culprits = { 0 };

	tracer->patience = patience;
	for (attempt(tracer, address, state); tracer->culprit != NO_ID && tracer->steps_left;
	     attempt(tracer, address, state)) {
		vec_push(&culprits, tracer->visits.data[tracer->culprit].site);
		tracer->sites.data[vec_last(&culprits)].never_returns = true;
	}
	/* The blame rested on the guess, which may be wrong. */
	vec_for_each(site, &culprits)
		tracer->sites.data[*site].never_returns = false;
	if (tracer->steps_left)
		return tracer->evidence;
	/* A trace that was cut short may hold states that another path would have changed. */
	attempt(tracer, UINT64_MAX, state);
	return (struct evidence){ .is_contradicted = true };
}
