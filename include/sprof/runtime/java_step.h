/* One step through HotSpot's code: from a frame in the code cache to its caller. */
#pragma once

#include <sprof/runtime/java/step_arm64.h>
#include <sprof/runtime/java/step_x86.h>

/* DWARF's number of the register that belongs at @index of java_walk.registers. */
RUNTIME_INLINE u32 java_register_number(u32 index)
{
	const u8 arm64[JAVA_REGISTERS] = { 22, 9, 12, 13, 19, 20 };
	const u8 x86[JAVA_REGISTERS] = { 13, 0, 3, 5, 11 };

	return JAVA_IS_ARM64 ? arm64[index] : x86[index];
}

/* The value of a register in @frame, given the one that was @sampled. */
RUNTIME_INLINE u64 java_register(const struct step_frame *frame, u32 number, u64 sampled)
{
	return frame->is_exact && (frame->intact >> number & 1) ? sampled : 0;
}

/*
 * Steps from @frame, which is in anonymous memory. The caller has set @walk->registers.
 * Whatever the result, it then adds @walk->frame to the chain if that has a kind.
 */
RUNTIME_INLINE enum visit_result java_step(struct java_walk *walk, struct step_frame *frame)
{
	bool is_method = true, has_stepped;

	walk->frame.kind = RUNTIME_NONE;
	if (walk->vm.support != JAVA_WALKED)
		return walk->vm.support == JAVA_FRAME_POINTERS ? VISIT_KEEP : VISIT_KEEP_LAST;
	if (!java_is_code(walk, frame->pc))
		return VISIT_KEEP;
	walk->pc = frame->pc;
	walk->sp = frame->sp;
	walk->fp = frame->has_fp ? frame->fp : 0;
	walk->link = frame->has_link ? frame->link : 0;
	walk->is_exact = frame->is_exact;
	walk->is_doubtful = false;
	java_set_frame(walk, JAVA_UNKNOWN, 0, 0);
	if (java_is_interpreter(walk, walk->pc)) {
		has_stepped = JAVA_IS_ARM64 ? a64_step_interpreted(walk) :
					      java_step_interpreted(walk);
	} else if (frame->sp_is_bound || !java_find_blob(walk, step_lookup_address(frame))) {
		has_stepped = false;
	} else if (walk->blob.method) {
		has_stepped = JAVA_IS_ARM64 ? a64_step_compiled(walk) : java_step_compiled(walk);
	} else {
		is_method = false;
		has_stepped = JAVA_IS_ARM64 ? a64_step_stub(walk) : java_step_stub(walk);
	}
	/* Native code calls no method but through a stub. */
	if (!has_stepped || (is_method && !java_is_code(walk, walk->pc)))
		return VISIT_DEAD_END;
	walk->java_caller_sp = is_method ? walk->sp : 0;
	*frame = (struct step_frame){ walk->pc, walk->sp, walk->fp, .has_fp = true,
				      .is_unproven = !java_is_code(walk, walk->pc) };
	return VISIT_STEPPED;
}
