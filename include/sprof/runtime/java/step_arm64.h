/*
 * The steps through HotSpot's code on arm64. A compiled frame has a fixed size, and ends with the
 * caller's frame pointer and return address, as on x86_64. Where it was interrupted, the next few
 * instructions tell whether it has yet to save those, or has already restored them.
 */
#pragma once

#include <sprof/runtime/java/arm64_code.h>
#include <sprof/runtime/java/frames.h>

#define JAVA_IS_ON_ARM64(walk) (JAVA_IS_ARM64 && JAVA_IS_ON(walk))

/* These count instructions. */
#define A64_SCAN_LIMIT 40
#define A64_EPILOGUE_LIMIT 6
/* A stub that sets the frame pointer keeps no more than this below it. */
#define A64_STUB_FRAME_LIMIT KIB

/* The first bytes of "vtable chunks" and "InlineCacheBuffer", whose stubs make no frame. */
#define A64_VTABLE_NAME 0x6320656c62617476ULL
#define A64_INLINE_CACHE_NAME 0x6143656e696c6e49ULL

enum a64_finding {
	A64_GOES_ON,
	A64_IN_LINK, /* the return address; @scan.sp is the caller's stack pointer */
	A64_IN_RECORD, /* at @scan.sp */
	A64_IN_BODY, /* nothing ahead makes or leaves a frame; @scan.sp is after any pops */
	A64_AT_DISPATCH, /* likewise, up to a jump to a register */
	A64_LOST,
};

RUNTIME_INLINE u32 a64_code(struct java_walk *walk, u64 address)
{
	return (u32)java_word(walk, address);
}

/* Follows one instruction, as far as it moves the stack pointer or the return address. */
JAVA_FUNCTION int a64_scan_one(struct java_walk *walk)
{
	struct java_scan *scan;
	u32 code;

	if (!JAVA_IS_ON_ARM64(walk))
		return A64_LOST;
	scan = &walk->scan;
	if (scan->is_in_prologue && scan->pc >= walk->blob.body)
		return A64_IN_BODY;
	code = (u32)java_field(walk, scan->pc - walk->pc);
	scan->pc += A64_SIZE;
	if (code == A64_RET || a64_is_record(code, A64_PUSH_PAIR))
		return A64_IN_LINK;
	if (a64_is_record(code, A64_POP_PAIR))
		return A64_IN_RECORD;
	if (a64_is_record(code, A64_STORE_PAIR) || a64_is_record(code, A64_LOAD_PAIR)) {
		scan->sp += a64_pair_offset(code) + (a64_is_pair(code, A64_STORE_PAIR) ? 16 : 0);
		return a64_is_pair(code, A64_STORE_PAIR) ? A64_IN_LINK : A64_IN_RECORD;
	}
	if (a64_moves_sp_by_register(code))
		return A64_LOST;
	if (a64_is_call(code) && !scan->is_in_prologue) {
		scan->sp += a64_popped((u32)java_field(walk, scan->pc - walk->pc));
		return A64_IN_BODY;
	}
	/* The check of a receiver's class, which may jump away, runs on into the prologue. */
	if (!scan->is_in_prologue && (a64_is_jump(code) || a64_pushes(code)))
		return A64_IN_BODY;
	if (!scan->is_in_prologue && a64_is_indirect_jump(code))
		return A64_AT_DISPATCH;
	if (code == A64_MOV_SP_FP)
		scan->sp = walk->fp;
	scan->reserved += a64_reserved(code);
	scan->sp += a64_popped(code) - a64_reserved(code);
	return A64_GOES_ON;
}

/* Looks ahead of the interrupted instruction, past any branch that is not taken. */
JAVA_FUNCTION int a64_scan(struct java_walk *walk)
{
	int found = A64_GOES_ON;

	if (!JAVA_IS_ON_ARM64(walk) ||
	    !java_read_header(walk, walk->pc, (A64_SCAN_LIMIT + 1) * A64_SIZE))
		return A64_LOST;
	walk->scan = (struct java_scan){ walk->pc, walk->sp,
					 .is_in_prologue = walk->blob.method &&
							   walk->pc < walk->blob.body };
	for (u32 i = 0; i < A64_SCAN_LIMIT && found == A64_GOES_ON; i++)
		found = a64_scan_one(walk);
	if (found == A64_GOES_ON)
		found = walk->scan.is_in_prologue ? A64_LOST : A64_IN_BODY;
	/* Only the room that a prologue makes is part of the frame. */
	if (found == A64_IN_BODY && !walk->scan.is_in_prologue)
		walk->scan.sp += walk->scan.reserved;
	return found;
}

/* The interpreter sets the link register itself. */
JAVA_FUNCTION int a64_is_return_address(struct java_walk *walk, u64 address)
{
	return JAVA_IS_ON_ARM64(walk) && java_is_code(walk, address) &&
	       (java_is_interpreter(walk, address) ||
		a64_is_call(a64_code(walk, address - A64_SIZE)));
}

RUNTIME_INLINE bool a64_return_by_link(struct java_walk *walk, u64 sp)
{
	return java_return(walk, walk->link, sp, walk->fp);
}

/* These callers are found by their frame pointer, and their callee's stack overlaps their own. */
RUNTIME_INLINE bool a64_lends_stack(const struct java_walk *walk, u64 pc)
{
	return java_is_interpreter(walk, pc) || java_holds(&walk->vm.call_stub, pc);
}

RUNTIME_INLINE u64 a64_sender_sp(const struct java_walk *walk)
{
	return walk->vm.sender_register == 13 ? walk->x13 : walk->x19;
}

/* Leaves the interpreter for a caller that had the stack pointer @sender_sp. */
JAVA_FUNCTION int a64_leave_interpreter(struct java_walk *walk, u64 has_frame, u64 sender_sp)
{
	u64 pc, fp, sp;

	if (!JAVA_IS_ON_ARM64(walk))
		return false;
	pc = has_frame ? java_stack(walk, walk->fp + 8) : walk->link;
	fp = has_frame ? java_stack(walk, walk->fp) : walk->fp;
	sp = has_frame ? walk->fp + 16 : walk->sp;
	if (a64_lends_stack(walk, pc))
		return java_return(walk, pc, sp, fp);
	return sender_sp - walk->sp < JAVA_LOCALS_LIMIT && java_return(walk, pc, sender_sp, fp);
}

/*
 * The interpreter's last instructions drop the frame, and then set the caller's stack pointer from
 * x9 or x20. Returns that pointer if the frame's slots are already gone, and otherwise 0.
 */
JAVA_FUNCTION u64 a64_sp_after_epilogue(struct java_walk *walk)
{
	u64 sp = 0;

	if (!JAVA_IS_ON_ARM64(walk))
		return 0;
	for (u64 i = 0; i < A64_EPILOGUE_LIMIT; i++) {
		u32 code = a64_code(walk, walk->pc + i * A64_SIZE);

		if (code == A64_RET)
			return sp ?: walk->sp;
		if (code == A64_MOV_SP_FP || a64_is_indirect_jump(code) || a64_is_jump(code))
			break;
		if (!sp && (code == A64_MOV_X20_X9 || a64_sets_sp(code)))
			sp = code == A64_MOV_X20_X9 || a64_source_register(code) == 9 ? walk->x9 :
											walk->x20;
	}
	return 0;
}

JAVA_FUNCTION int a64_step_interpreted(struct java_walk *walk)
{
	u64 framed = 0, saved = 0, sp;

	if (!JAVA_IS_ON_ARM64(walk))
		return false;
	for (u32 i = 0; i < JAVA_ENTRIES; i++) {
		const struct java_entry *entry = &walk->vm.entries[i];

		if (java_holds(&entry->range, walk->pc)) {
			framed = entry->range.start + entry->first_step;
			saved = entry->range.start + entry->second_step;
		}
	}
	/* The entries of intrinsics, such as Math.sin(), make no frame. */
	if (!saved && java_holds(&walk->vm.method_entries, walk->pc)) {
		java_set_frame(walk, JAVA_INTERPRETER, 0, 0);
		return walk->is_exact && a64_leave_interpreter(walk, false, a64_sender_sp(walk));
	}
	if (walk->is_exact && walk->pc <= saved) {
		if (java_find_method(walk, walk->x12))
			java_set_interpreted(walk, walk->x12, JAVA_NO_BYTECODE);
		return a64_leave_interpreter(walk, walk->pc > framed, a64_sender_sp(walk));
	}
	sp = walk->is_exact ? a64_sp_after_epilogue(walk) : 0;
	if (sp) {
		java_set_frame(walk, JAVA_INTERPRETER, 0, 0);
		return a64_leave_interpreter(walk, walk->fp == walk->sp, sp);
	}
	/* While frames are being deoptimized, their slots hold whatever was there before. */
	if (java_holds(&walk->vm.deopt_entries, walk->pc) || walk->fp < walk->sp ||
	    (!java_read_interpreted(walk) && walk->is_exact))
		return false;
	return a64_leave_interpreter(walk, true, java_stack(walk, walk->fp - JAVA_SENDER_SP));
}

JAVA_FUNCTION int a64_step_compiled(struct java_walk *walk)
{
	u64 end;
	int found;

	if (!JAVA_IS_ON_ARM64(walk))
		return false;
	if (!walk->is_exact) {
		end = java_set_calling(walk) ? 0 : a64_popped(a64_code(walk, walk->pc));
		return java_return_by_record(walk, walk->sp + end + walk->blob.frame_size - 16);
	}
	/* A method calls a stub of its own to reach an adapter, or code that is far away. */
	if (walk->pc >= walk->blob.stubs) {
		java_set_frame(walk, JAVA_INTERPRETER, 0, 0);
		return java_holds(&walk->blob.code, walk->link) &&
		       a64_return_by_link(walk, walk->sp);
	}
	found = a64_scan(walk);
	java_set_compiled(walk,
			  found == A64_IN_LINK || walk->pc < walk->blob.body ? JAVA_OUTSIDE_BODY :
									       JAVA_IN_BODY,
			  walk->pc);
	if (found == A64_IN_LINK || !walk->blob.frame_size)
		return a64_is_return_address(walk, walk->link) &&
		       a64_return_by_link(walk, walk->scan.sp);
	end = walk->scan.sp + (found == A64_IN_RECORD ? 16 : walk->blob.frame_size);
	return found != A64_LOST && a64_is_return_address(walk, java_stack(walk, end - 8)) &&
	       java_return_by_record(walk, end - 16);
}

/* An adapter's first checks may push registers, or make a frame to call the VM. */
RUNTIME_INLINE bool a64_step_adapter_checks(struct java_walk *walk)
{
	int found = a64_scan(walk);

	if (found == A64_AT_DISPATCH || found == A64_IN_LINK)
		return a64_return_by_link(walk, walk->scan.sp + walk->scan.reserved);
	return found == A64_IN_BODY &&
	       (walk->fp - walk->sp >= A64_STUB_FRAME_LIMIT ||
		java_stack(walk, walk->fp + 8) != walk->link) &&
	       a64_return_by_link(walk, walk->scan.sp);
}

/* An adapter from compiled code ends in a straight run, which begins by saving the caller's sp. */
JAVA_FUNCTION int a64_step_adapter(struct java_walk *walk)
{
	if (!JAVA_IS_ON_ARM64(walk) || !walk->is_exact || !a64_is_return_address(walk, walk->link))
		return false;
	if (a64_lends_stack(walk, walk->link))
		return a64_return_by_link(walk, walk->sp);
	for (u64 i = 1; i <= A64_SCAN_LIMIT; i++) {
		u32 code = a64_code(walk, walk->pc - i * A64_SIZE);

		if (a64_copies_sp(code, walk->vm.sender_register))
			return a64_leave_interpreter(walk, false, a64_sender_sp(walk));
		if (a64_is_control(code))
			return a64_step_adapter_checks(walk);
	}
	return false;
}

/*
 * Whether the frame pointer is the stub's own. A compiled caller may have left an outer frame's
 * there, but the return address in that one is neither the link nor that of a call of this blob.
 */
JAVA_FUNCTION int a64_stub_has_record(struct java_walk *walk)
{
	u64 pc, target;
	u32 call;

	if (!JAVA_IS_ON_ARM64(walk) || walk->fp - walk->sp >= A64_STUB_FRAME_LIMIT)
		return false;
	pc = java_stack(walk, walk->fp + 8);
	call = a64_code(walk, pc - A64_SIZE);
	target = pc - A64_SIZE + a64_call_distance(call);
	if (a64_is_direct_call(call) && java_holds(&walk->blob.code, target)) {
		walk->frame.words[1] = target;
		return true;
	}
	/* A stub that has made a call has made a frame. */
	return a64_is_call(call) &&
	       (pc == walk->link || !walk->is_exact || java_holds(&walk->blob.code, walk->link));
}

JAVA_FUNCTION int a64_step_stub(struct java_walk *walk)
{
	u64 name;
	int found;

	if (!JAVA_IS_ON_ARM64(walk))
		return false;
	java_set_frame(walk, JAVA_STUB, 0, 2);
	walk->frame.words[0] = walk->blob.name;
	walk->frame.words[1] = 0;
	if (walk->blob.name == walk->vm.adapter_name)
		return a64_step_adapter(walk);
	found = walk->is_exact ? a64_scan(walk) : A64_IN_BODY;
	if (java_holds(&walk->vm.call_stub, walk->pc)) {
		walk->frame.words[1] = walk->vm.call_stub.start;
		if (found == A64_IN_LINK)
			return a64_return_by_link(walk, walk->scan.sp);
		return java_return_by_record(walk, walk->pc == walk->vm.call_stub.start + A64_SIZE ?
							   walk->sp :
							   walk->fp);
	}
	if (found == A64_IN_LINK)
		return a64_return_by_link(walk, walk->scan.sp);
	name = java_word(walk, walk->blob.name);
	if (!walk->is_exact && walk->blob.frame_size)
		return java_return_by_record(walk, walk->sp + walk->blob.frame_size - 16);
	if (walk->is_exact && (name == A64_VTABLE_NAME || name == A64_INLINE_CACHE_NAME))
		found = A64_AT_DISPATCH;
	if (found == A64_AT_DISPATCH && !walk->blob.frame_size)
		return a64_is_return_address(walk, walk->link) &&
		       a64_return_by_link(walk, walk->scan.sp);
	if (a64_stub_has_record(walk))
		return java_return_by_record(walk, walk->fp);
	return found == A64_IN_RECORD &&
	       a64_is_return_address(walk, java_stack(walk, walk->scan.sp + 8)) &&
	       java_return_by_record(walk, walk->scan.sp);
}
