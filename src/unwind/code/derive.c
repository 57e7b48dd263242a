/*
 * Finds where functions begin. A symbol or a direct call shows one for certain. Any other code that
 * no trace has reached is a candidate: it may be a function that is called through a pointer or
 * from elsewhere, a case of a switch, or data. Each guess is traced, and accepted on evidence.
 */
#include "derive.h"

#include "trace.h"

/* A case is tried with the frames of this many of the indirect jumps that precede it. */
#define SWITCHES_TRIED 3
#define LONGEST_CALL 9

struct switch_jump {
	u32 offset;
	u32 function_end; /* as far as it is known */
	struct frame_state state;
};

/* What looks like a prologue, with at most padding between it and a call. */
struct prologue_after_call {
	u32 offset;
	u64 callee;
};

struct derivation {
	const struct code_stretch *stretch;
	struct tracer tracer;
	struct frame_state entry;
	u32_vec starts; /* offsets, as in the next */
	u32_vec candidates;
	VEC(struct prologue_after_call) prologues;
	VEC(struct switch_jump) switches; /* the accepted ones that have a frame, in order */
};

enum acceptance {
	ACCEPT_ALL,
	/* Of a trace that is in doubt, what the function's own frame record vouches for. */
	ACCEPT_RECORDS,
	/* Also what comes before any call, since the start is certain. */
	ACCEPT_RECORDS_AND_START,
};

static void derivation_deinit(struct derivation *derivation)
{
	tracer_deinit(&derivation->tracer);
	vec_deinit(&derivation->starts);
	vec_deinit(&derivation->candidates);
	vec_deinit(&derivation->prologues);
	vec_deinit(&derivation->switches);
}

static void add_start(struct derivation *derivation, u64 address)
{
	struct site *site = tracer_site(&derivation->tracer, address);

	if (site && !site->is_start) {
		site->is_start = true;
		vec_push(&derivation->starts, site->offset);
	}
}

/* Decodes the code from start to end, to list the certain starts and what nothing runs on into. */
static void sweep(struct derivation *derivation)
{
	struct tracer *tracer = &derivation->tracer;
	const struct code_stretch *stretch = derivation->stretch;
	struct machine_instruction previous = { .control = CONTROL_TRAP };

	for (u32 offset = 0; offset < tracer->stretch->bytes.left;) {
		struct machine_instruction instruction =
			tracer_site(tracer, tracer->stretch->address + offset)->instruction;
		u64 address = stretch->address + offset;

		if (instruction.control == CONTROL_CALL && instruction.target)
			add_start(derivation, instruction.target);
		if (instruction.control != CONTROL_PADDING) {
			if ((previous.control == CONTROL_CALL ||
			     previous.control >= CONTROL_JUMP) &&
			    instruction.control != CONTROL_TRAP)
				vec_push(&derivation->candidates, offset);
			if (previous.control >= CONTROL_CALL && stretch->has_all_symbols &&
			    stretch->has_symbol(stretch->context, address))
				add_start(derivation, address);
			if (previous.control == CONTROL_CALL && instruction.opening != OPENING_NO)
				vec_push(&derivation->prologues,
					 (struct prologue_after_call){ offset, previous.target });
			previous = instruction;
		}
		offset += instruction.length;
	}
}

static bool has_frame(const struct tracer *tracer, const struct frame_state *state)
{
	s32 depth;

	return !state->is_outermost && (!state_depth(tracer->arch, state, &depth) || depth);
}

static void add_switch(struct derivation *derivation, const struct switch_jump *jump)
{
	size_t rank = vec_rank(&derivation->switches, offset, jump->offset);
	struct switch_jump *place;

	vec_extend(&derivation->switches, 1);
	place = &derivation->switches.data[rank];
	memmove(place + 1, place, (derivation->switches.len - 1 - rank) * sizeof(*place));
	*place = *jump;
}

/* Gives the current trace's sites their rules. Its function reaches at least to @function_end. */
static void accept(struct derivation *derivation, enum acceptance acceptance, u32 function_end)
{
	struct tracer *tracer = &derivation->tracer;

	vec_for_each(visit, &tracer->visits)
		if (has_frame(tracer, &visit->state))
			function_end = MAX(function_end, tracer->sites.data[visit->site].offset);
	vec_for_each(visit, &tracer->visits) {
		struct site *site = &tracer->sites.data[visit->site];
		struct unwind_rule rule = state_rule(tracer->arch, &visit->state);

		if (acceptance != ACCEPT_ALL && !rule_uses_frame_record(tracer->arch, &rule) &&
		    (acceptance == ACCEPT_RECORDS || visit->last_call != NO_ID))
			continue;
		site->rule = rule;
		if (site->instruction.control == CONTROL_JUMP && !site->instruction.target &&
		    rule.kind != RULE_NONE && has_frame(tracer, &visit->state))
			add_switch(derivation, &(struct switch_jump){ site->offset, function_end,
								      visit->state });
	}
}

static bool has_rule(struct derivation *derivation, u32 offset)
{
	struct tracer *tracer = &derivation->tracer;

	return tracer_site(tracer, tracer->stretch->address + offset)->rule.kind != RULE_NONE;
}

static struct evidence trace(struct derivation *derivation, u32 offset,
			     const struct frame_state *state, enum patience patience)
{
	return tracer_trace(&derivation->tracer, derivation->stretch->address + offset, state,
			    patience);
}

static bool is_proven(struct evidence evidence)
{
	return evidence.is_confirmed && !evidence.is_contradicted;
}

static bool is_plausible(struct evidence evidence)
{
	return !evidence.is_contradicted && !evidence.calls_misaligned && !evidence.loses_frame;
}

/* The indirect jump that is @distance before the last one up to @offset, or NULL. */
static const struct switch_jump *switch_before(const struct derivation *derivation, u32 offset,
					       size_t distance)
{
	size_t rank = vec_rank(&derivation->switches, offset, offset);

	return distance < rank ? &derivation->switches.data[rank - 1 - distance] : NULL;
}

static bool try_as_case(struct derivation *derivation, u32 offset)
{
	const struct switch_jump *jump;

	for (size_t i = 0; i < SWITCHES_TRIED && (jump = switch_before(derivation, offset, i));
	     i++) {
		if (is_proven(trace(derivation, offset, &jump->state, UNTIL_CONTRADICTED))) {
			accept(derivation, ACCEPT_ALL, jump->function_end);
			return true;
		}
	}
	return false;
}

static bool try_as_function(struct derivation *derivation, u32 offset)
{
	struct evidence evidence = trace(derivation, offset, &derivation->entry, UNTIL_MISALIGNED);

	if (!is_proven(evidence) || evidence.calls_misaligned)
		return false;
	accept(derivation, ACCEPT_ALL, 0);
	return true;
}

/* Finds callees that never return: a call of theirs is directly followed by a function. */
static void find_fatal_functions(struct derivation *derivation)
{
	vec_for_each(prologue, &derivation->prologues)
		if (!has_rule(derivation, prologue->offset) &&
		    try_as_function(derivation, prologue->offset) && prologue->callee)
			u64_map_insert(&derivation->tracer.fatal_functions, prologue->callee);
}

static void try_start(struct derivation *derivation, u32 offset)
{
	struct evidence evidence =
		trace(derivation, offset, &derivation->entry, UNTIL_CONTRADICTED);

	if (evidence.is_contradicted)
		return;
	accept(derivation, ACCEPT_ALL, 0);
	tracer_site(&derivation->tracer, derivation->stretch->address + offset)->returns =
		evidence.is_confirmed;
}

/* For a function that breaks the conventions, as one that pops its own arguments does. */
static void salvage_start(struct derivation *derivation, u32 offset)
{
	struct evidence evidence = trace(derivation, offset, &derivation->entry, UNTIL_THE_END);

	accept(derivation, evidence.is_contradicted ? ACCEPT_RECORDS_AND_START : ACCEPT_ALL, 0);
}

/* Whether @offset comes right after a call that has no rule yet, and so may be amid its function. */
static bool follows_open_call(const struct tracer *tracer, u32 offset)
{
	for (u32 length = 1; length <= MIN(offset, LONGEST_CALL); length++) {
		u32 index = tracer->site_at[offset - length];
		const struct site *site = index ? &tracer->sites.data[index - 1] : NULL;

		if (site && site->instruction.length == length)
			return site->instruction.control == CONTROL_CALL &&
			       site->rule.kind == RULE_NONE;
	}
	return false;
}

static void try_on_proof(struct derivation *derivation, u32 offset)
{
	if (follows_open_call(&derivation->tracer, offset))
		return;
	if (!try_as_function(derivation, offset))
		try_as_case(derivation, offset);
}

/* For code that never returns, or leaves by an indirect jump, or breaks the conventions. */
static void try_on_any_evidence(struct derivation *derivation, u32 offset)
{
	const struct code_stretch *stretch = derivation->stretch;
	const struct switch_jump *jump;
	u64 address = stretch->address + offset;
	struct evidence evidence;
	bool is_amid_switch;

	if (try_as_case(derivation, offset))
		return;
	jump = switch_before(derivation, offset, 0);
	evidence = trace(derivation, offset, &derivation->entry, UNTIL_THE_END);
	is_amid_switch = jump && offset <= jump->function_end;
	if (is_proven(evidence)) {
		accept(derivation, ACCEPT_ALL, 0);
	} else if (stretch->has_symbol(stretch->context, address)) {
		accept(derivation, evidence.is_contradicted ? ACCEPT_RECORDS_AND_START : ACCEPT_ALL,
		       0);
	} else if (!is_amid_switch) {
		accept(derivation,
		       (evidence.makes_frame || evidence.leaves_gap) && is_plausible(evidence) ?
			       ACCEPT_ALL :
			       ACCEPT_RECORDS,
		       0);
	} else if (is_plausible(trace(derivation, offset, &jump->state, UNTIL_MISALIGNED))) {
		/* It is amid the function of a switch, as the cases of an interpreter are. */
		accept(derivation, ACCEPT_ALL, jump->function_end);
	}
}

static void try_each(struct derivation *derivation, const u32_vec *offsets,
		     void (*try)(struct derivation *derivation, u32 offset))
{
	vec_for_each(offset, offsets)
		if (!has_rule(derivation, *offset))
			try(derivation, *offset);
}

/* Where instructions overlap, which only data or obfuscation makes them do, the first counts. */
static void add_spans(const struct tracer *tracer, span_vec *spans)
{
	for (size_t offset = 0; offset < tracer->stretch->bytes.left;) {
		u32 index = tracer->site_at[offset];
		const struct site *site = index ? &tracer->sites.data[index - 1] : NULL;
		u64 start = tracer->stretch->address + offset;

		if (!site || site->rule.kind == RULE_NONE) {
			offset++;
			continue;
		}
		offset += site->instruction.length;
		spans_add(spans, start, tracer->stretch->address + offset, site->rule);
	}
}

void code_derive(const struct code_stretch *stretch, span_vec *spans)
{
	CLEANUP(derivation_deinit)
	struct derivation derivation = { stretch, .entry = state_at_entry(stretch->arch) };
	struct tracer *tracer = &derivation.tracer;

	tracer_init(tracer, stretch);
	sweep(&derivation);
	if (stretch->entry_point) {
		tracer_trace(tracer, stretch->entry_point,
			     &(struct frame_state){ .is_outermost = true }, UNTIL_THE_END);
		accept(&derivation, ACCEPT_ALL, 0);
	}
	if (!stretch->has_all_symbols)
		find_fatal_functions(&derivation);
	try_each(&derivation, &derivation.starts, try_start);
	try_each(&derivation, &derivation.starts, salvage_start);
	try_each(&derivation, &derivation.candidates, try_on_proof);
	try_each(&derivation, &derivation.candidates, try_on_any_evidence);
	add_spans(tracer, spans);
}
