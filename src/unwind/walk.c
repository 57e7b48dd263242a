/*
 * The built-in walk. It follows three registers by cached rules. If a frame
 * needs more, it starts again and follows them all, which is ten times slower.
 */
#include "walk.h"

#include "pointers/kernel_chain.h"
#include "row_step.h"

#include <sprof/arch/edge.h>
#include <sprof/arch/go_switch.h>

#define SMALLEST_PAGE_SIZE 4096

struct walker {
	struct walk *walk;
	struct step_machine machine;
	struct step_frame frame;
	struct registers *all; /* NULL on the quick walk */
	u32 visits; /* of the hook */
};

struct step_code {
	struct walk *walk;
};

STEP_INLINE enum call_kind step_call_before(struct step_code *code, u64 address)
{
	const struct mapping *mapping = walk_find_mapping(code->walk, address - 1);
	struct rule_source *source;

	if (!mapping || object_is_jit(mapping->object))
		return mapping ? CALL_UNKNOWN : CALL_NONE;
	source = rule_cache_source(code->walk->cache, mapping->object);
	return source ? code_call_before(rule_source_code(source),
					 mapping_offset(mapping, address)) :
			CALL_UNKNOWN;
}

static void frame_from_registers(const struct arch *arch, const struct registers *registers,
				 bool is_exact, struct step_frame *frame)
{
	*frame = (struct step_frame){
		.pc = registers->value[arch->pc],
		.sp = registers->value[arch->sp],
		.fp = registers->value[arch->fp],
		.link = registers->value[arch->link],
		.is_exact = is_exact,
		.has_fp = register_is_known(registers, arch->fp),
		.has_link = arch->link != arch->pc && register_is_known(registers, arch->link),
		.intact = registers->known,
	};
}

static void registers_from_frame(const struct arch *arch, const struct step_frame *frame,
				 struct registers *registers)
{
	registers->known &= frame->intact & ~(1ULL << arch->fp | 1ULL << arch->link);
	if (frame->has_link)
		register_set(registers, arch->link, frame->link);
	if (frame->has_fp)
		register_set(registers, arch->fp, frame->fp);
	register_set(registers, arch->sp, frame->sp);
	register_set(registers, arch->pc, frame->pc);
}

static enum step_result step_quickly(struct walker *walker, const struct mapping *mapping,
				     const struct unwind_rule *rule)
{
	struct step_memory *memory = &walker->walk->memory;
	u64 link = walker->frame.link & walker->machine.code_address_mask;

	if (unlikely(rule_needs_register(rule)))
		walker->frame.other =
			(walker->all ?: &walker->walk->registers)->value[rule_register(rule)];
	if (rule->kind != RULE_NONE)
		return step_by_rule(&walker->machine, memory, &walker->frame, rule);
	return step_by_frame_pointer(&walker->machine, memory, &walker->frame,
				     link < mapping->start || link >= mapping->end);
}

/* The call's result, in register 0 everywhere, tells the new thread from its parent. */
static enum step_result step_after_clone(struct walker *walker, const struct mapping *mapping)
{
	const struct arch *arch = walker->walk->arch;
	struct unwind_rule rule = rule_of_leaf(arch, 0);

	if (!register_is_known(walker->all, 0) || arch->word_size != sizeof(u64))
		return STEP_FAILED;
	return walker->all->value[0] ? step_quickly(walker, mapping, &rule) : STEP_OUTERMOST;
}

static enum step_result step_fully(struct walker *walker, const struct mapping *mapping,
				   struct unwind_rule rule)
{
	struct walk *walk = walker->walk;
	u64 offset = mapping_offset(mapping, step_lookup_address(&walker->frame));
	struct rule_origin origin =
		rule_cache_query(walk->cache, mapping->object, offset, &(struct unwind_rule){ 0 });
	enum step_result result;

	if (rule_is_dead_end(&rule) || (origin.row && origin.row->section->arch != walk->arch))
		return STEP_FAILED;
	if (origin.row && rule.kind != RULE_OUTERMOST && !(rule.flags & RULE_DERIVED) &&
	    !walker->frame.sp_is_bound) {
		if (!row_step(origin.row, walk->code_address_mask, &walk->memory, walker->all) ||
		    !step_moves_up(&walker->frame, walker->all->value[walk->arch->sp], rule.flags))
			return STEP_FAILED;
		frame_from_registers(walk->arch, walker->all, rule.flags & RULE_SIGNAL,
				     &walker->frame);
		walker->frame.is_unproven = step_needs_evidence(&rule);
		return STEP_CALLER;
	}
	result = origin.after_clone ? step_after_clone(walker, mapping) :
				      step_quickly(walker, mapping, &rule);
	registers_from_frame(walk->arch, &walker->frame, walker->all);
	return result;
}

static struct unwind_rule rule_at(struct walk *walk, const struct mapping *mapping, u64 address)
{
	return *rule_cache_find(walk->cache, mapping->object, mapping_offset(mapping, address));
}

/* Looks further for the @rule of a frame that unwind information does not describe. */
static void refine_rule(struct walker *walker, const struct mapping *mapping,
			struct unwind_rule *rule)
{
	struct step_frame *frame = &walker->frame;
	struct walk *walk = walker->walk;

	if (object_is_jit(mapping->object)) {
		if (walk->jit)
			*rule = jit_rules_find(walk->jit,
					       (struct jit_moment){ walk->space, walk->origin },
					       mapping->object, &walker->machine, frame);
	} else if (edge_may_follow_sigreturn(&walker->machine, frame, rule)) {
		struct unwind_rule before = rule_at(walk, mapping, frame->pc - 1);

		if (before.flags & RULE_SIGNAL) {
			frame->pc -= SYSCALL_SIZE;
			*rule = before;
		}
	} else if (edge_is_forged(&(struct step_code){ walk }, frame, rule)) {
		*rule = rule_at(walk, mapping, frame->pc);
		edge_settle_forged(frame, rule);
	}
}

static bool is_probed(struct walk *walk, const struct step_frame *frame)
{
	const struct mapping *mapping = frame->pc % SMALLEST_PAGE_SIZE || frame->is_exact ?
						NULL :
						walk_find_mapping(walk, frame->pc);

	return mapping && mapping_is_of_probes(mapping);
}

static enum visit_result visit_frame(struct walker *walker, const struct mapping *mapping,
				     const struct unwind_rule *rule)
{
	struct walk *walk = walker->walk;
	enum visit_result result = walk->hook->visit(
		walk->hook->context,
		&(struct walk_visit){ walk->arch, &walker->machine, &walk->registers, &walk->memory,
				      mapping, rule, &walker->frame, walk->chain,
				      !walker->visits });

	if (result == VISIT_STEPPED && walker->all)
		registers_from_frame(walk->arch, &walker->frame, walker->all);
	return ++walker->visits < WALK_ENTRY_LIMIT ? result : VISIT_DEAD_END;
}

static enum step_result walk_frames(struct walk *walk, struct registers *all)
{
	const struct arch *arch = walk->arch;
	struct walker walker = {
		.walk = walk,
		.machine = { walk->code_address_mask, arch->word_size, arch->link != arch->pc,
			     arch->callee_saved },
		.all = all,
	};
	struct step_frame *frame = &walker.frame;
	enum step_result result = STEP_CALLER;

	walk->chain->len = walk->chain_start;
	frame_from_registers(arch, &walk->registers, true, frame);
	while (result == STEP_CALLER) {
		const struct mapping *mapping;
		struct unwind_rule rule;
		enum visit_result visit;

		/* Where the true address is lost, the trampoline's frame shows why. */
		if (unlikely(is_probed(walk, frame)) && !kernel_chain_restore(walk, frame))
			frame->is_exact = true;
		mapping = walk_find_mapping(walk, step_lookup_address(frame));
		if (!mapping)
			return STEP_FAILED;
		rule = rule_at(walk, mapping, step_lookup_address(frame));
		if (unlikely(rule_is_undescribed(&rule)))
			refine_rule(&walker, mapping, &rule);
		else if (unlikely(rule.flags & RULE_GO_SWITCH))
			go_switch_fall_back(&rule, walker.machine.has_link_register);
		if (!step_is_credible(&walker.machine, &walk->memory, &(struct step_code){ walk },
				      frame, &rule))
			return STEP_FAILED;
		visit = unlikely(walk->hook) ? visit_frame(&walker, mapping, &rule) : VISIT_KEEP;
		if (visit == VISIT_KEEP_LAST)
			walk_add_frame(walk, frame->pc, frame->is_exact);
		if (visit == VISIT_DEAD_END || visit == VISIT_KEEP_LAST)
			return STEP_FAILED;
		if (visit == VISIT_STEPPED)
			continue;
		/* A handler returns to the trampoline's first instruction, which no call precedes. */
		if (visit == VISIT_KEEP &&
		    !walk_add_frame(walk, frame->pc, frame->is_exact || (rule.flags & RULE_SIGNAL)))
			return STEP_FAILED;
		result = all ? step_fully(&walker, mapping, rule) :
			       step_quickly(&walker, mapping, &rule);
		if (result == STEP_FAILED && kernel_chain_finish(walk, frame, &rule))
			return STEP_OUTERMOST;
	}
	return result;
}

bool walk_by_rules(struct walk *walk)
{
	enum step_result result = walk_frames(walk, NULL);

	if (result == STEP_COMPLEX) {
		struct registers all = walk->registers;

		result = walk_frames(walk, &all);
	}
	return result == STEP_OUTERMOST;
}
