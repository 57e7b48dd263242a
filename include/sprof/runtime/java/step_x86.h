/*
 * The steps through HotSpot's code on x86_64. Compiled code uses rbp as it likes, and often leaves
 * an outer frame's pointer there, so a step follows rbp only with proof that it is this frame's own.
 */
#pragma once

#include <sprof/runtime/java/frames.h>

#define JAVA_IS_ON_X86(walk) (!JAVA_IS_ARM64 && JAVA_IS_ON(walk))

/* Instructions, as the low bytes of a little-endian word. */
#define X86_RET 0xc3
#define X86_CALL 0xe8
#define X86_PUSH_RBP 0x55
#define X86_POP_RBP 0x5d
#define X86_MOV_RBP_RSP 0xec8b48
#define X86_ENTER 0xec8b4855 /* push rbp; mov rbp, rsp */
#define X86_PUSH_AND_ENTER 0x8b4855ffffffff68 /* push -1, and then the start of those */
#define X86_MOV_R13_RSP 0xec8b4c
#define X86_SUB_RSP_8 0xec8348
#define X86_SUB_RSP_32 0xec8148
#define X86_SAVE_RBP_8 0x246c8948 /* mov [rsp + offset], rbp */
#define X86_SAVE_RBP_32 0x24ac8948
#define X86_LOAD_RCX 0x4b8b48 /* mov rcx, [rbx + offset] */
#define X86_JUMP_RCX 0xe1ff
#define X86_REX 0x40
#define X86_MOVE_STACK 0x244489 /* between any register and [rsp + offset], either way */
#define X86_MOVE_STACK_MASK 0xffc7fd
#define X86_MOV_R10 0xba49
#define X86_CALL_R10 0xd2ff41
#define X86_CALL_SIZE 5
#define X86_THREE_BYTES 0xffffff

/* The code that builds an interpreted frame is shorter than this. */
#define JAVA_PROLOGUE_LIMIT 160
/* A stub that makes no frame is no longer than this, and pushes no more. */
#define JAVA_SMALL_STUB 1024
#define JAVA_STUB_PUSHES 6

/* Compiled frames are aligned to 16 bytes, and so a lone return address is not. */
RUNTIME_INLINE bool java_is_aligned(const struct java_walk *walk)
{
	return walk->sp % 16 == 0;
}

/* For a frame that has yet to change rbp, or has restored it. Its return address is at @slot. */
RUNTIME_INLINE bool java_return_from(struct java_walk *walk, u64 slot)
{
	return java_return(walk, java_stack(walk, slot), slot + 8, walk->fp);
}

/* Until its frame is whole, an interpreted method is in rbx, and its caller's sp in r13. */
JAVA_FUNCTION int java_step_prologue(struct java_walk *walk, u64 pop, u64 push)
{
	u64 pc, sp, fp;

	if (!JAVA_IS_ON_X86(walk))
		return false;
	pc = walk->pc, sp = walk->sp, fp = walk->fp;
	if (pc > push + 2 && fp - sp >= JAVA_METHOD)
		walk->rbx = java_stack(walk, fp - JAVA_METHOD);
	if (java_find_method(walk, walk->rbx))
		java_set_interpreted(walk, walk->rbx, JAVA_NO_BYTECODE);
	if (pc <= pop || pc == push + 1)
		return java_return(walk, java_stack(walk, sp), walk->r13, fp);
	if (pc <= push)
		return java_return(walk, walk->rax, walk->r13, fp);
	if (pc == push + 2)
		return java_return(walk, java_stack(walk, sp + 8), walk->r13, fp);
	return java_return(walk, java_stack(walk, fp + 8),
			   sp < fp ? java_stack(walk, fp - JAVA_SENDER_SP) : walk->r13,
			   java_stack(walk, fp));
}

/* Once it has left its frame, the interpreter pops the return address, and sets the caller's sp. */
RUNTIME_INLINE bool java_step_epilogue(struct java_walk *walk, bool is_native)
{
	u64 pc = is_native ? walk->rdi : walk->r13, sp = is_native ? walk->r11 : walk->rbx;

	java_set_frame(walk, JAVA_INTERPRETER, 0, 0);
	if (!java_is_code(walk, pc) && sp > walk->sp)
		pc = java_stack(walk, walk->sp);
	return sp - walk->sp < JAVA_LOCALS_LIMIT && java_return(walk, pc, sp, walk->fp);
}

/* The entries of intrinsics, such as Math.sin(), make no frame. */
RUNTIME_INLINE bool java_step_intrinsic(struct java_walk *walk)
{
	u64 pc = java_stack(walk, walk->sp);

	java_set_frame(walk, JAVA_INTERPRETER, 0, 0);
	return java_return(walk, pc, java_is_interpreter(walk, pc) ? walk->sp + 8 : walk->r13,
			   walk->fp);
}

/* Whether rbp may be that of the frame in which the interpreter was interrupted. */
RUNTIME_INLINE bool java_owns_frame_pointer(struct java_walk *walk)
{
	u64 last_sp = java_stack(walk, walk->fp - JAVA_LAST_SP);

	/* Newer versions store it in words from the frame pointer. A call pushes one more word. */
	if ((s64)last_sp < 0)
		last_sp = walk->fp + last_sp * sizeof(u64);
	return walk->fp >= walk->sp + JAVA_FIXED_FRAME &&
	       (!last_sp || last_sp - walk->sp <= 8 ||
		java_holds(&walk->vm.return_entries, walk->pc));
}

JAVA_FUNCTION int java_step_interpreted(struct java_walk *walk)
{
	u64 pop = 0, push = 0;
	bool is_native = false;

	if (!JAVA_IS_ON_X86(walk))
		return false;
	for (u32 i = 0; i < JAVA_ENTRIES; i++) {
		const struct java_entry *entry = &walk->vm.entries[i];

		if (java_holds(&entry->range, walk->pc)) {
			pop = entry->range.start + entry->first_step;
			push = entry->range.start + entry->second_step;
			is_native = entry->is_native;
		}
	}
	if (!push && java_holds(&walk->vm.method_entries, walk->pc))
		return java_step_intrinsic(walk);
	if (walk->is_exact) {
		if (walk->pc <= push + 2 || (walk->pc < push + JAVA_PROLOGUE_LIMIT &&
					     walk->fp - walk->sp < JAVA_FIXED_FRAME))
			return java_step_prologue(walk, pop, push);
		if (!java_owns_frame_pointer(walk) || !java_read_interpreted(walk))
			return java_step_epilogue(walk, is_native);
	} else if (java_holds(&walk->vm.deopt_entries, walk->pc) || walk->fp < walk->sp) {
		/* While frames are being deoptimized, their slots hold whatever was there before. */
		return false;
	} else {
		java_read_interpreted(walk);
	}
	return java_return(walk, java_stack(walk, walk->fp + 8),
			   java_stack(walk, walk->fp - JAVA_SENDER_SP), java_stack(walk, walk->fp));
}

/* Consumes a pop of a register from @code, if one is there. */
RUNTIME_INLINE bool java_take_pop(u64 *code)
{
	if ((u8)*code == 0x41)
		*code >>= 8;
	if ((*code & 0xf8) != 0x58)
		return false;
	*code >>= 8;
	return true;
}

/* C1 pushes the two arguments of its subtype check, and pops them after the call. */
JAVA_FUNCTION int java_pushed_bytes(struct java_walk *walk)
{
	u64 code;

	if (!JAVA_IS_ON_X86(walk))
		return 0;
	code = java_word(walk, walk->pc);
	if (walk->is_exact && (u8)code == X86_CALL)
		code = java_word(walk, walk->pc + X86_CALL_SIZE);
	if (!java_take_pop(&code))
		return 0;
	return java_take_pop(&code) ? 16 : 0;
}

/* Whether the interrupted code has pushed rbp and no more, or has no more left to pop. */
RUNTIME_INLINE bool java_has_only_record(u64 before, u64 after)
{
	u64 next = after & X86_THREE_BYTES;

	if ((u8)after == X86_POP_RBP)
		return true;
	return (before >> 56 == X86_PUSH_RBP || before >> 32 == X86_ENTER) &&
	       (next == X86_MOV_RBP_RSP || next == X86_SUB_RSP_8 || next == X86_SUB_RSP_32);
}

JAVA_FUNCTION int java_step_compiled_leaf(struct java_walk *walk)
{
	u64 before, after, end;

	if (!JAVA_IS_ON_X86(walk))
		return false;
	end = walk->sp + walk->blob.frame_size;
	/* A method calls a stub of its own to reach an adapter. */
	if (walk->pc >= walk->blob.stubs)
		java_set_frame(walk, JAVA_INTERPRETER, 0, 0);
	else
		java_set_compiled(walk, JAVA_OUTSIDE_BODY, walk->pc);
	if (!java_is_aligned(walk) && java_is_code(walk, java_stack(walk, walk->sp)))
		return java_return_from(walk, walk->sp);
	before = java_word(walk, walk->pc - 8);
	after = java_word(walk, walk->pc);
	if (java_has_only_record(before, after))
		return java_return_by_record(walk, walk->sp);
	if ((before >> 8 & X86_THREE_BYTES) == X86_SUB_RSP_32 &&
	    ((u32)after == X86_SAVE_RBP_8 || (u32)after == X86_SAVE_RBP_32))
		return java_return_from(walk, end - 8);
	if (walk->pc >= walk->blob.body)
		java_set_compiled(walk, JAVA_IN_BODY, walk->pc);
	end += java_is_aligned(walk) ? (u64)java_pushed_bytes(walk) : 8;
	return java_return_by_record(walk, end - 16);
}

JAVA_FUNCTION int java_step_compiled(struct java_walk *walk)
{
	u64 pushed;

	if (!JAVA_IS_ON_X86(walk))
		return false;
	if (walk->is_exact)
		return java_step_compiled_leaf(walk);
	pushed = java_set_calling(walk) ? 0 : (u64)java_pushed_bytes(walk);
	return java_return_by_record(walk, walk->sp + pushed + walk->blob.frame_size - 16);
}

/* What the call before @address called, or 0 if there is none in the code cache that says. */
JAVA_FUNCTION u64 java_call_target(struct java_walk *walk, u64 address)
{
	u64 before;

	if (!JAVA_IS_ON_X86(walk) || !java_is_code(walk, address))
		return 0;
	before = java_word(walk, address - 8);
	if (before >> 40 == X86_CALL_R10 && (u16)java_word(walk, address - 13) == X86_MOV_R10)
		return java_word(walk, address - 11);
	return (u8)(before >> 24) == X86_CALL ? address + (u64)(s32)(before >> 32) : 0;
}

/* Whether @slot holds the return address of a call into the blob. Notes the stub that it called. */
RUNTIME_INLINE bool java_called_stub(struct java_walk *walk, u64 slot)
{
	u64 target = java_call_target(walk, java_stack(walk, slot));

	walk->frame.words[1] = java_holds(&walk->blob.code, target) ? target : 0;
	return walk->frame.words[1] != 0;
}

/* Whether an adapter is at what it does last: a move to or from the stack, or its jump. */
RUNTIME_INLINE bool java_is_passing_arguments(u64 code)
{
	if ((u16)code == X86_JUMP_RCX || (code & X86_THREE_BYTES) == X86_LOAD_RCX)
		return true;
	if ((code & 0xf0) == X86_REX)
		code >>= 8;
	return (code & X86_MOVE_STACK_MASK) == X86_MOVE_STACK;
}

/*
 * An adapter from compiled code moves the return address down the stack, by way of rax, and keeps
 * its caller's sp in r13. One from the interpreter leaves rbp alone, which is all that counts.
 */
JAVA_FUNCTION int java_step_adapter(struct java_walk *walk)
{
	bool may_have_moved;
	u64 pc, code;

	if (!JAVA_IS_ON_X86(walk) || !walk->is_exact)
		return false;
	may_have_moved = walk->r13 - walk->sp < JAVA_ARGUMENTS_LIMIT && walk->r13 % 16 == 0;
	pc = java_is_code(walk, walk->rax) ? walk->rax : java_stack(walk, walk->sp);
	if (java_is_interpreter(walk, pc) || java_holds(&walk->vm.call_stub, pc))
		return java_return(walk, pc, walk->sp, walk->fp);
	if (!java_call_target(walk, pc))
		return false;
	code = java_word(walk, walk->pc);
	if ((code & X86_THREE_BYTES) == X86_MOV_R13_RSP)
		return java_is_aligned(walk) && java_return(walk, pc, walk->sp, walk->fp);
	if (pc == walk->rax || java_is_aligned(walk) || java_is_passing_arguments(code))
		return may_have_moved && java_return(walk, pc, walk->r13, walk->fp);
	/* r13 may be left from an earlier call. */
	return (!may_have_moved || walk->r13 == walk->sp + 8) && java_return_from(walk, walk->sp);
}

/* For a stub that was interrupted with no frame, or with none that rbp points to. */
JAVA_FUNCTION int java_step_stub_leaf(struct java_walk *walk)
{
	u64 top;

	if (!JAVA_IS_ON_X86(walk))
		return false;
	if (java_has_only_record(java_word(walk, walk->pc - 8), java_word(walk, walk->pc)))
		return java_call_target(walk, java_stack(walk, walk->sp + 8)) &&
		       java_return_by_record(walk, walk->sp);
	if (walk->blob.frame_size && java_is_aligned(walk))
		return java_called_stub(walk, walk->sp + walk->blob.frame_size - 8) &&
		       java_return_by_record(walk, walk->sp + walk->blob.frame_size - 16);
	/* Dispatch stubs, and any stub at its first or last instruction. */
	top = java_stack(walk, walk->sp);
	if (java_called_stub(walk, walk->sp) || java_is_interpreter(walk, top) ||
	    (!java_is_aligned(walk) && java_call_target(walk, top)))
		return java_return_from(walk, walk->sp);
	if (walk->blob.frame_size || walk->blob.code.end - walk->blob.code.start > JAVA_SMALL_STUB)
		return false;
	for (u64 i = 1; i < JAVA_STUB_PUSHES; i++)
		if (java_called_stub(walk, walk->sp + i * 8))
			return (u32)java_word(walk, walk->frame.words[1]) != X86_ENTER &&
			       java_return_from(walk, walk->sp + i * 8);
	/* Native code calls the stubs that read a field for JNI. */
	return !java_is_aligned(walk) && !java_is_code(walk, top) &&
	       java_return_from(walk, walk->sp);
}

RUNTIME_INLINE bool java_step_call_stub(struct java_walk *walk)
{
	const struct java_range *stub = &walk->vm.call_stub;

	if (walk->is_exact && (walk->pc == stub->start || walk->pc == stub->end - 1))
		return java_return_from(walk, walk->sp);
	return java_return_by_record(
		walk, walk->is_exact && walk->pc == stub->start + 1 ? walk->sp : walk->fp);
}

JAVA_FUNCTION int java_step_stub(struct java_walk *walk)
{
	const struct java_blob *blob;

	if (!JAVA_IS_ON_X86(walk))
		return false;
	blob = &walk->blob;
	java_set_frame(walk, JAVA_STUB, 0, 2);
	walk->frame.words[0] = blob->name;
	walk->frame.words[1] = 0;
	if (java_holds(&walk->vm.call_stub, walk->pc)) {
		walk->frame.words[1] = walk->vm.call_stub.start;
		return java_step_call_stub(walk);
	}
	if (blob->name == walk->vm.adapter_name)
		return java_step_adapter(walk);
	/* A frame pointer is the stub's if the call above it was to a stub that sets one. */
	if (walk->fp >= walk->sp && java_called_stub(walk, walk->fp + 8) &&
	    (u32)java_word(walk, walk->frame.words[1]) == X86_ENTER)
		return java_return_by_record(walk, walk->fp);
	/* The barrier at a method's entry keeps a word between the two. */
	if (walk->fp >= walk->sp && java_called_stub(walk, walk->fp + 16) &&
	    java_word(walk, walk->frame.words[1]) == X86_PUSH_AND_ENTER)
		return java_return(walk, java_stack(walk, walk->fp + 16), walk->fp + 24,
				   java_stack(walk, walk->fp));
	walk->frame.words[1] = 0;
	if (walk->is_exact)
		return java_step_stub_leaf(walk);
	if (blob->frame_size)
		return java_return_by_record(walk, walk->sp + blob->frame_size - 16);
	/* Native code calls Java through an upcall stub, which is a blob of its own. */
	return (u32)java_word(walk, blob->code.start) == X86_ENTER && walk->fp >= walk->sp &&
	       !java_is_code(walk, java_stack(walk, walk->fp + 8)) &&
	       java_return_by_record(walk, walk->fp);
}
