/*
 * Each of these functions ends in the same way:
 *
 *	uw_install_context_1(&own_context, &target_context);
 *	_Unwind_DebugHook(target_context.cfa, target_context.ra);
 *	switch to the target's frame, and jump
 *
 * So its instructions show where own_context.ra is, which keeps the true return address.
 */
#include "landing.h"

#include "trace.h"

/* They are the first two, on both architectures. */
#define EXCEPTION_REGISTERS 3
#define X86_RSI 4
#define X86_RDI 5

bool landing_is_possible(const struct cfi_reader *row)
{
	return (row->saved & EXCEPTION_REGISTERS) == EXCEPTION_REGISTERS;
}

/* Whether @instruction moves the stack pointer by something other than the frame's size. */
static bool switches_frame(const struct arch *arch, const struct machine_instruction *instruction)
{
	const struct effect *effect = instruction->effects;

	return instruction->effect_count == 1 && effect->reg == arch->sp &&
	       (effect->kind == EFFECT_ADD ||
		(effect->kind == EFFECT_SET && effect->base != arch->sp &&
		 effect->base != arch->fp));
}

static struct landing find_extent(struct tracer *tracer)
{
	u64 address = tracer->stretch->address, last_call = 0;
	struct landing landing = { 0 };
	bool has_switched = false;

	for (const struct site *site; (site = tracer_site(tracer, address));) {
		enum control control = site->instruction.control;

		if (control == CONTROL_CALL) {
			landing = (struct landing){ last_call, address + site->instruction.length };
			last_call = address;
			has_switched = false;
		}
		address += site->instruction.length;
		has_switched |= switches_frame(tracer->arch, &site->instruction);
		if (has_switched && landing.start &&
		    (control == CONTROL_RETURN || control == CONTROL_JUMP)) {
			landing.end = address;
			return landing;
		}
	}
	return (struct landing){ 0 };
}

/* Whether @reg points into the frame before the instruction of @site, and if so where. */
static bool find_in_frame(const struct tracer *tracer, const struct site *site, u8 reg, s64 *offset)
{
	struct value value;

	if (site->visit == NO_ID)
		return false;
	value = tracer->visits.data[site->visit].state.registers[reg];
	*offset = value.offset;
	return value.origin == ORIGIN_CFA;
}

static s32 find_spare_return(struct tracer *tracer, const struct landing *landing)
{
	bool is_x86 = tracer->arch->id == ARCH_X86_64;
	u8 first = is_x86 ? X86_RDI : 0, second = is_x86 ? X86_RSI : 1;
	struct frame_state entry = state_at_entry(tracer->arch);
	const struct site *site;
	s64 own, target, base;

	tracer_trace(tracer, tracer->stretch->address, &entry, UNTIL_THE_END);
	site = tracer_site(tracer, landing->start);
	if (!find_in_frame(tracer, site, first, &own) ||
	    !find_in_frame(tracer, site, second, &target))
		return 0;
	for (u64 at = landing->start; at < landing->leaving; at += site->instruction.length) {
		site = tracer_site(tracer, at);
		for (u8 i = 0; i < site->instruction.effect_count; i++) {
			const struct effect *load = &site->instruction.effects[i];

			if (load->kind == EFFECT_LOAD && load->reg == second &&
			    find_in_frame(tracer, site, load->base, &base))
				return (s32)(own + base + load->offset - target);
		}
	}
	return 0;
}

struct landing landing_find(const struct code_stretch *function)
{
	CLEANUP(tracer_deinit) struct tracer tracer;
	struct landing landing;

	tracer_init(&tracer, function);
	landing = find_extent(&tracer);
	if (landing.end)
		landing.spare_return = find_spare_return(&tracer, &landing);
	return landing;
}

void landing_correct(const struct landing *landing, struct rule_query *query)
{
	struct unwind_rule *rule = &query->rule;

	query_limit(query, landing->start);
	query_limit(query, landing->leaving);
	query_limit(query, landing->end);
	if (query->address < landing->start || query->address >= landing->end)
		return;
	if (query->address >= landing->leaving || landing->spare_return >= 0 ||
	    rule->kind < RULE_FROM_SP) {
		*rule = RULE_OF_DEAD_END;
		return;
	}
	*rule = (struct unwind_rule){ rule->kind,
				      rule->flags | RULE_DERIVED,
				      PLACE_AT_CFA,
				      PLACE_LOST,
				      rule->cfa_offset,
				      landing->spare_return,
				      0,
				      rule->cfa_addend };
}
