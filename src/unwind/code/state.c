#include "state.h"

/* No frame is this large. */
#define OFFSET_LIMIT (1 << 27)

static const struct value unknown = { ORIGIN_UNKNOWN };
static const struct value caller_fp = { ORIGIN_CALLER_FP };
static const struct value return_address = { ORIGIN_RETURN_ADDRESS };

static bool has_link_register(const struct arch *arch)
{
	return arch->link != arch->pc;
}

/* How far the call has put the stack pointer below the CFA. */
static s32 entry_offset(const struct arch *arch)
{
	return has_link_register(arch) ? 0 : -arch->word_size;
}

static struct value value_plus(struct value value, s64 addend)
{
	s64 sum = value.offset + addend;

	if (value.origin == ORIGIN_UNKNOWN || sum <= -OFFSET_LIMIT || sum >= OFFSET_LIMIT)
		return unknown;
	return (struct value){ value.origin, (s32)sum };
}

static bool is_on_stack(struct value value)
{
	return value.origin == ORIGIN_CFA || value.origin == ORIGIN_MOVED_SP;
}

struct frame_state state_at_entry(const struct arch *arch)
{
	struct frame_state state = { 0 };

	state.registers[arch->sp] = value_plus((struct value){ ORIGIN_CFA }, entry_offset(arch));
	state.registers[arch->fp] = caller_fp;
	if (has_link_register(arch))
		state.registers[arch->link] = return_address;
	else
		state.slots[0] = (struct stack_slot){ state.registers[arch->sp], return_address };
	return state;
}

bool state_depth(const struct arch *arch, const struct frame_state *state, s32 *depth)
{
	*depth = entry_offset(arch) - state->registers[arch->sp].offset;
	return state->registers[arch->sp].origin == ORIGIN_CFA;
}

/* The slot that holds a value of @origin, or NULL. */
static const struct stack_slot *find_slot(const struct frame_state *state, enum origin origin)
{
	for (size_t i = 0; i < STATE_SLOTS; i++)
		if (state->slots[i].content.origin == origin)
			return &state->slots[i];
	return NULL;
}

static struct value load(const struct frame_state *state, struct value address)
{
	for (size_t i = 0; i < STATE_SLOTS; i++)
		if (value_equal(state->slots[i].address, address))
			return state->slots[i].content;
	return unknown;
}

/* Only the first copy of each value that a rule needs is remembered. */
static void store(struct frame_state *state, struct value address, struct value content)
{
	bool is_needed = value_equal(content, caller_fp) || value_equal(content, return_address) ||
			 (content.origin == ORIGIN_CFA && address.origin == ORIGIN_MOVED_SP);
	const struct stack_slot *vacant;

	if (!is_on_stack(address))
		return;
	for (size_t i = 0; i < STATE_SLOTS; i++)
		if (value_equal(state->slots[i].address, address))
			state->slots[i] = (struct stack_slot){ 0 };
	vacant = find_slot(state, ORIGIN_UNKNOWN);
	if (is_needed && vacant && !find_slot(state, content.origin))
		state->slots[vacant - state->slots] = (struct stack_slot){ address, content };
}

static void forget_moved_sp(struct frame_state *state)
{
	for (size_t i = 0; i < STATE_REGISTERS; i++)
		if (state->registers[i].origin == ORIGIN_MOVED_SP)
			state->registers[i] = unknown;
	for (size_t i = 0; i < STATE_SLOTS; i++)
		if (state->slots[i].address.origin == ORIGIN_MOVED_SP)
			state->slots[i] = (struct stack_slot){ 0 };
}

/* Frees the slots that the stack pointer passes as it rises to @sp. Those in the red zone stay. */
static void pop_slots(struct frame_state *state, struct value old_sp, struct value sp)
{
	for (size_t i = 0; i < STATE_SLOTS; i++) {
		struct value address = state->slots[i].address;

		if (address.origin == sp.origin && address.offset < sp.offset &&
		    (old_sp.origin != sp.origin || address.offset >= old_sp.offset))
			state->slots[i] = (struct stack_slot){ 0 };
	}
}

/* Returns false if the stack pointer is taken from a frame pointer that was never set. */
static bool set_register(const struct arch *arch, struct frame_state *state, u8 reg,
			 struct value value)
{
	if (reg == arch->sp && is_on_stack(value)) {
		pop_slots(state, state->registers[reg], value);
	} else if (reg == arch->sp) {
		if (value.origin == ORIGIN_CALLER_FP)
			return false;
		/* Slots are counted from here on, unless the frame pointer already reaches them. */
		value = unknown;
		if (state->registers[arch->fp].origin != ORIGIN_MOVED_SP) {
			forget_moved_sp(state);
			value.origin = ORIGIN_MOVED_SP;
		}
	}
	state->registers[reg] = value;
	return true;
}

static bool apply_effect(const struct arch *arch, struct frame_state *state,
			 const struct effect *effect)
{
	struct value base = effect->base == NO_REGISTER ? (struct value){ ORIGIN_ZERO } :
							  state->registers[effect->base];
	struct value sum = value_plus(base, effect->offset);

	switch (effect->kind) {
	case EFFECT_SET:
		return set_register(arch, state, effect->reg, sum);
	case EFFECT_LOAD:
		return set_register(arch, state, effect->reg, load(state, sum));
	case EFFECT_STORE:
		store(state, sum, state->registers[effect->reg]);
		return true;
	default:
		sum = value_plus(state->registers[effect->reg], (s64)base.offset * effect->offset);
		return set_register(arch, state, effect->reg,
				    base.origin == ORIGIN_ZERO ? sum : unknown);
	}
}

/*
 * A callee may change any scratch register. But assembly that keeps its only copy of the CFA or of
 * the return address in one, across a call, knows that this callee leaves it alone.
 */
static bool apply_call(const struct arch *arch, struct frame_state *state)
{
	struct unwind_rule rule;
	u64 kept = arch->callee_saved | 1ULL << arch->sp;

	if (has_link_register(arch))
		state->registers[arch->link] = unknown;
	rule = state_rule(arch, state);
	if (rule_needs_register(&rule))
		kept |= 1ULL << rule_register(&rule);
	for (size_t i = 0; i < STATE_REGISTERS; i++)
		if (!(kept >> i & 1))
			state->registers[i] = unknown;
	return rule.kind != RULE_NONE || find_slot(state, ORIGIN_RETURN_ADDRESS);
}

bool state_apply(const struct arch *arch, struct frame_state *state,
		 const struct machine_instruction *instruction)
{
	s32 depth;

	if (state->is_outermost)
		return true;
	if (instruction->control == CONTROL_CALL)
		return apply_call(arch, state);
	state->after_syscall |= instruction->control == CONTROL_SYSCALL;
	for (u8 i = 0; i < instruction->effect_count; i++)
		if (!apply_effect(arch, state, &instruction->effects[i]))
			return false;
	for (u32 left = instruction->clobbered; left; left &= left - 1)
		set_register(arch, state, (u8)__builtin_ctz(left), unknown);
	if (!state_depth(arch, state, &depth) || depth >= 0)
		return true;
	/* Only the child of clone() takes from the stack what it never put there. */
	state->is_outermost = state->after_syscall;
	return state->is_outermost;
}

bool state_merge(struct frame_state *state, const struct frame_state *other)
{
	bool has_changed = false;

	for (size_t i = 0; i < STATE_REGISTERS; i++) {
		if (state->registers[i].origin != ORIGIN_UNKNOWN &&
		    !value_equal(state->registers[i], other->registers[i])) {
			state->registers[i] = unknown;
			has_changed = true;
		}
	}
	for (size_t i = 0; i < STATE_SLOTS; i++) {
		if (!value_equal(state->slots[i].content, load(other, state->slots[i].address))) {
			state->slots[i] = (struct stack_slot){ 0 };
			has_changed = true;
		}
	}
	return has_changed;
}

/* The first register that holds a value of @origin, or NO_REGISTER. */
static u8 find_register(const struct frame_state *state, enum origin origin, u64 among)
{
	for (u8 reg = 0; reg < STATE_REGISTERS; reg++)
		if ((among >> reg & 1) && state->registers[reg].origin == origin)
			return reg;
	return NO_REGISTER;
}

/* Says how to reach the stack's @address from the CFA, the stack pointer or the frame pointer. */
static u8 place_of(const struct arch *arch, const struct frame_state *state, struct value address,
		   s32 *offset)
{
	u8 base = find_register(state, ORIGIN_MOVED_SP, 1ULL << arch->sp | 1ULL << arch->fp);

	*offset = address.offset;
	if (address.origin == ORIGIN_CFA)
		return PLACE_AT_CFA;
	*offset = base == NO_REGISTER ? 0 : address.offset - state->registers[base].offset;
	return base == arch->sp ? PLACE_AT_SP : base == arch->fp ? PLACE_AT_FP : PLACE_LOST;
}

static void find_cfa(const struct arch *arch, const struct frame_state *state,
		     struct unwind_rule *rule)
{
	const struct stack_slot *saved = find_slot(state, ORIGIN_CFA);
	struct value fp = state->registers[arch->fp];
	u8 base = find_register(state, ORIGIN_CFA, 1ULL << arch->sp), place;

	/* A frame record serves for the whole body of a function, and so makes the fewest rows. */
	if (fp.origin == ORIGIN_CFA &&
	    (base == NO_REGISTER || value_equal(load(state, fp), caller_fp)))
		base = arch->fp;
	if (base == NO_REGISTER && saved && saved->content.offset == (s16)saved->content.offset) {
		place = place_of(arch, state, saved->address, &rule->cfa_offset);
		/* What lies in the red zone is in no copy of the stack, so a register is better. */
		if (place == PLACE_AT_FP ||
		    (place == PLACE_AT_SP &&
		     (rule->cfa_offset >= 0 ||
		      find_register(state, ORIGIN_CFA, UINT64_MAX) == NO_REGISTER))) {
			rule->kind = place == PLACE_AT_SP ? RULE_FROM_SP : RULE_FROM_FP;
			rule->flags |= RULE_INDIRECT;
			rule->cfa_addend = (s16)-saved->content.offset;
			return;
		}
	}
	if (base == NO_REGISTER)
		base = find_register(state, ORIGIN_CFA, arch->callee_saved);
	if (base == NO_REGISTER)
		base = find_register(state, ORIGIN_CFA, UINT64_MAX);
	if (base == NO_REGISTER)
		return;
	rule->kind = rule_kind_from(base, arch->sp, arch->fp);
	rule->cfa_offset = -state->registers[base].offset;
}

static void find_return_address(const struct arch *arch, const struct frame_state *state,
				struct unwind_rule *rule)
{
	const struct stack_slot *saved = find_slot(state, ORIGIN_RETURN_ADDRESS);
	u8 reg = find_register(state, ORIGIN_RETURN_ADDRESS, ~(1ULL << arch->link));

	/* The link register comes last, as the rule of a call must hold while the callee runs. */
	if (saved) {
		rule->return_place = place_of(arch, state, saved->address, &rule->return_offset);
	} else if (reg != NO_REGISTER && !state->registers[reg].offset &&
		   rule->kind < RULE_FROM_REGISTER) {
		rule->return_place = PLACE_OTHER_REGISTER;
		rule->return_offset = reg;
	} else if (value_equal(state->registers[arch->link], return_address)) {
		rule->return_place = PLACE_REGISTER;
	}
}

static void find_caller_fp(const struct arch *arch, const struct frame_state *state,
			   struct unwind_rule *rule)
{
	const struct stack_slot *saved = find_slot(state, ORIGIN_CALLER_FP);
	struct value sp = state->registers[arch->sp];
	bool is_in_register = value_equal(state->registers[arch->fp], caller_fp);
	s32 offset = 0;
	u8 place = saved ? place_of(arch, state, saved->address, &offset) : PLACE_LOST;

	if (place != PLACE_LOST && offset == (s16)offset &&
	    !(is_in_register &&
	      (saved->address.origin != sp.origin || saved->address.offset < sp.offset))) {
		rule->fp_place = place;
		rule->fp_offset = (s16)offset;
	} else if (is_in_register) {
		rule->fp_place = PLACE_REGISTER;
	}
}

struct unwind_rule state_rule(const struct arch *arch, const struct frame_state *state)
{
	struct unwind_rule rule = { .flags = RULE_DERIVED };

	if (state->is_outermost)
		return (struct unwind_rule){ RULE_OUTERMOST };
	find_cfa(arch, state, &rule);
	find_return_address(arch, state, &rule);
	find_caller_fp(arch, state, &rule);
	if (rule.kind == RULE_NONE || rule.return_place == PLACE_LOST)
		return (struct unwind_rule){ RULE_NONE };
	return rule;
}

bool rule_uses_frame_record(const struct arch *arch, const struct unwind_rule *rule)
{
	return rule->kind == RULE_FROM_FP && !(rule->flags & RULE_INDIRECT) &&
	       rule->fp_place == PLACE_AT_CFA && rule->fp_offset == -rule->cfa_offset &&
	       rule->return_place == PLACE_AT_CFA &&
	       rule->return_offset == rule->fp_offset + arch->word_size;
}
