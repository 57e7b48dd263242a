/*
 * What the steps through HotSpot's code share on all architectures. The BPF programs compile this
 * header too, and each side defines the three functions below.
 */
#pragma once

#include <sprof/arch/step.h>
#include <sprof/runtime/java_vm.h>

/* A word of the sampled thread's stack, or 0. */
RUNTIME_INLINE u64 java_stack(struct java_walk *walk, u64 address);
/* These do as java_read_blob() and java_read_method() would have when the sample was taken. */
RUNTIME_INLINE bool java_find_blob(struct java_walk *walk, u64 address);
RUNTIME_INLINE bool java_find_method(struct java_walk *walk, u64 address);

/* How far below its frame pointer an interpreted frame keeps these. */
enum java_slot {
	JAVA_SENDER_SP = 8,
	JAVA_LAST_SP = 16, /* 0 unless the frame is calling a method */
	JAVA_METHOD = 24,
	JAVA_BYTECODE = 64,
	JAVA_BYTECODE_ARM64 = 72,
	JAVA_FIXED_FRAME = 72,
};

/* The arguments and locals of one method take less stack than this. */
#define JAVA_LOCALS_LIMIT (512 * KIB)
#define JAVA_ARGUMENTS_LIMIT (2 * KIB + 32)

RUNTIME_INLINE bool java_is_code(const struct java_walk *walk, u64 address)
{
	return java_holds(&walk->vm.code_cache, address);
}

RUNTIME_INLINE bool java_is_interpreter(const struct java_walk *walk, u64 address)
{
	return java_holds(&walk->vm.interpreter, address);
}

RUNTIME_INLINE bool java_return(struct java_walk *walk, u64 pc, u64 sp, u64 fp)
{
	if (!pc || sp < walk->sp || (sp == walk->sp && !walk->is_exact))
		return false;
	walk->pc = pc;
	walk->sp = sp;
	walk->fp = fp;
	return true;
}

/* For a frame that has its caller's frame pointer at @record, below the return address. */
JAVA_FUNCTION int java_return_by_record(struct java_walk *walk, u64 record)
{
	return JAVA_IS_ON(walk) && java_return(walk, java_stack(walk, record + 8), record + 16,
					       java_stack(walk, record));
}

RUNTIME_INLINE void java_set_frame(struct java_walk *walk, u16 type, u32 position, u8 word_count)
{
	walk->frame.kind = RUNTIME_JAVA;
	walk->frame.type = type;
	walk->frame.position = position;
	walk->frame.word_count = word_count;
}

RUNTIME_INLINE void java_set_interpreted(struct java_walk *walk, u64 method, u32 position)
{
	if (walk->is_doubtful)
		return;
	java_set_frame(walk, JAVA_INTERPRETED, position, 3);
	walk->frame.words[0] = method;
	walk->frame.words[1] = walk->method.identity;
	walk->frame.words[2] = walk->method.names_hash;
}

/* Describes the interpreted frame at the frame pointer. Returns false if it does not look like one. */
JAVA_FUNCTION int java_read_interpreted(struct java_walk *walk)
{
	const struct java_range *bytecode;
	u64 method, at;

	if (!JAVA_IS_ON(walk))
		return false;
	bytecode = &walk->method.bytecode;
	method = java_stack(walk, walk->fp - JAVA_METHOD);
	if (!java_find_method(walk, method))
		return false;
	/* The running frame's place is in a register, which is saved only for a call. */
	at = java_holds(bytecode, walk->bytecode_pointer) ?
		     walk->bytecode_pointer :
		     java_stack(walk,
				walk->fp - (JAVA_IS_ARM64 ? JAVA_BYTECODE_ARM64 : JAVA_BYTECODE));
	if (java_holds(bytecode, at))
		java_set_interpreted(walk, method, (u32)(at - bytecode->start));
	else if (bytecode->start == bytecode->end && (!at || at == bytecode->start))
		java_set_interpreted(walk, method, JAVA_NO_BYTECODE);
	else
		return false;
	return true;
}

RUNTIME_INLINE void java_set_compiled(struct java_walk *walk, u16 type, u64 address)
{
	if (walk->is_doubtful)
		return;
	java_set_frame(walk, type, walk->blob.compile_id, 1);
	walk->frame.words[0] = address;
}

/*
 * Describes the compiled frame that made a call. Returns whether it called a Java method, as a call
 * of a stub or of the VM may have pushed more.
 */
RUNTIME_INLINE bool java_set_calling(struct java_walk *walk)
{
	const struct java_blob *blob = &walk->blob;
	u64 pc = walk->pc;

	if (pc == blob->deopt_handler || pc == blob->deopt_mh_handler)
		pc = java_stack(walk, walk->sp + blob->original_pc);
	/* The other calls have a PcDesc only if they can stop for the collector. */
	if (walk->sp == walk->java_caller_sp)
		java_set_compiled(walk, JAVA_AT_CALL, pc);
	else
		java_set_compiled(walk, pc <= blob->body ? JAVA_OUTSIDE_BODY : JAVA_IN_BODY, pc);
	return walk->sp == walk->java_caller_sp;
}
