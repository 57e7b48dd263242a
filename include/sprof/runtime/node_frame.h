/*
 * How a walk knows a frame of JavaScript, and steps over it. The BPF programs and the recorder both
 * compile this header, and each defines struct node_thread and node_register().
 *
 * V8 keeps frame pointers, and lays a frame out alike on x86_64 and arm64. Its interpreter and its
 * builtins are the part of the runtime's file that has no rules. What its compilers make is in
 * anonymous memory.
 */
#pragma once

#include <sprof/arch/call.h>
#include <sprof/arch/step.h>
#include <sprof/runtime/node_heap.h>

struct node_thread;
/* The sampled value of the register with that DWARF number. */
RUNTIME_INLINE u64 node_register(struct node_thread *thread, u32 number);

/* How far each lies below the frame pointer. Only interpreted frames are sure to have the last two. */
enum node_slot {
	V8_SLOT_CONTEXT = 8, /* V8's own frames have an even marker here */
	V8_SLOT_FUNCTION = 16,
	V8_SLOT_BYTECODE = 32,
	V8_SLOT_OFFSET = 40,
};

/* The type of a struct runtime_frame. The position of an interpreted one is in its bytecode. */
enum node_frame_flags {
	NODE_COMPILED = 1 << 0,
	NODE_EXACT = 1 << 1, /* its pc is no return address */
	NODE_IDENTIFIED = 1 << 2, /* its function was read while the thread stood still */
};

enum node_word {
	NODE_WORD_PC = 0, /* 0 unless it is compiled */
	/* Of an identified frame. */
	NODE_WORD_SHARED = 1,
	NODE_WORD_ID = 2,
	NODE_WORD_CODE = 3, /* node_code_hash() */
	/* Of any other. The collector may have moved these objects since. */
	NODE_WORD_FUNCTION = 1, /* 0 if a leaf has let go of it */
	NODE_WORD_BYTECODE = 2, /* 0 if it has none */
	NODE_WORD_EPOCH = 3, /* when it is named, in units of a few milliseconds; may be 0 */
};

/* An attachment has the function's name and its script's, with their widths or this as values. */
#define NODE_PIECE_UNREADABLE 0

/* The position of a function that is known by its frame alone. */
#define NODE_NO_OFFSET INT32_MAX

#define NODE_CODE_BEFORE 28
#define NODE_CODE_WORDS 6

/* What a walk knows of the frame in hand. */
struct node_capture {
	u64 code[NODE_CODE_WORDS]; /* the instructions about its pc */
	u64 function;
	u64 bytecode;
	u64 caller; /* the return address of a leaf that has no frame, or 0 */
	u64 caller_sp; /* no more than the true one */
	u32 offset; /* in its bytecode */
};

RUNTIME_INLINE bool node_read_code(struct target_memory *memory, u64 pc,
				   struct node_capture *capture)
{
	return node_read(memory, pc - NODE_CODE_BEFORE, capture->code, sizeof(capture->code));
}

/* Tells code from whatever takes its place. */
RUNTIME_INLINE u64 node_code_hash(const struct node_capture *capture)
{
	return node_key(capture->code[2], capture->code[3]);
}

/* The four bytes at @distance from the pc, which is at most 16. */
RUNTIME_INLINE u32 node_code_at(const struct node_capture *capture, s32 distance)
{
	u32 at = (u32)(NODE_CODE_BEFORE + distance), shift = at % 8 * 8;
	u64 bytes = capture->code[at / 8] >> shift;

	return (u32)(shift > 32 ? bytes | capture->code[at / 8 + 1] << (64 - shift) : bytes);
}

/* What optimized code on x86_64 runs while the frame pointer is its caller's. */
#define V8_ENTER 0xe5894855U /* push rbp; mov rbp, rsp */
#define V8_LEAVE 0x5de58b48U /* mov rsp, rbp; pop rbp */
#define V8_RETURN 0xc2U /* with either value of the lowest bit */
/* Spare arguments are dropped with the return address in r10 by TurboFan, and in r9 by Maglev. */
#define V8_POP_R10 0x8d485a41U
#define V8_DROP_R10 0xcc248d48U
#define V8_POP_R9 0x8d4a5941U
#define V8_DROP_R9 0xc4248d4aU
/* The checks that may come before V8_ENTER are no longer than this. */
#define V8_ENTRY_CHECKS 16
#define V8_FUNCTION_REGISTER 5

RUNTIME_INLINE bool node_is_before_entry(const struct node_capture *capture)
{
	for (s32 distance = 0; distance <= V8_ENTRY_CHECKS; distance++)
		if (node_code_at(capture, distance) == V8_ENTER)
			return true;
	return false;
}

/* Baseline code begins by loading rbx and then r12, for a builtin that builds its frame. */
#define V8_CLEAR_RBX 0xdb33U
#define V8_LOAD_RBX 0xbbU
#define V8_LOAD_R12 0xbc49U

RUNTIME_INLINE bool node_loads_bytecode_at(const struct node_capture *capture, s32 distance)
{
	return (u16)node_code_at(capture, distance) == V8_LOAD_R12 &&
	       ((u16)node_code_at(capture, distance - 2) == V8_CLEAR_RBX ||
		(u8)node_code_at(capture, distance - 5) == V8_LOAD_RBX);
}

/* Whether the registers are still those of @frame: it is the leaf, or that has no frame. */
RUNTIME_INLINE bool node_has_registers(const struct step_frame *frame)
{
	return frame->intact >> V8_FUNCTION_REGISTER & 1;
}

/* Returns false unless baseline code has yet to get its frame. Its call has one of three sizes. */
RUNTIME_INLINE bool node_capture_before_baseline(struct node_thread *thread,
						 struct step_memory *stack,
						 const struct step_frame *frame,
						 struct node_capture *capture)
{
	u64 function = 0;

	capture->function = node_register(thread, V8_FUNCTION_REGISTER);
	capture->caller_sp = frame->sp + sizeof(u64);
	if (frame->is_exact) {
		if (!node_loads_bytecode_at(capture, 5) && !node_loads_bytecode_at(capture, 2) &&
		    !node_loads_bytecode_at(capture, 0) && !node_loads_bytecode_at(capture, -10))
			return false;
	} else {
		step_read_stack(stack, frame->fp - V8_SLOT_FUNCTION, &function);
		if (function == capture->function || (!node_loads_bytecode_at(capture, -15) &&
						      !node_loads_bytecode_at(capture, -17) &&
						      !node_loads_bytecode_at(capture, -23)))
			return false;
	}
	return step_read_stack(stack, frame->sp, &capture->caller);
}

/* For a leaf on x86_64. Returns false unless it is building its frame, or has taken it down. */
RUNTIME_INLINE bool node_capture_unframed(struct node_thread *thread, struct step_memory *stack,
					  const struct step_frame *frame,
					  struct node_capture *capture)
{
	u32 here = node_code_at(capture, 0), before = node_code_at(capture, -4);
	bool has_pushed = node_code_at(capture, -1) == V8_ENTER;

	capture->function = 0;
	capture->caller_sp = frame->sp + (has_pushed ? 2 : 1) * sizeof(u64);
	if (before == V8_ENTER || node_code_at(capture, -5) == V8_ENTER) {
		capture->function = node_register(thread, V8_FUNCTION_REGISTER);
		return true;
	}
	if (here == V8_DROP_R10 || before == V8_DROP_R10 || here == V8_DROP_R9 ||
	    before == V8_DROP_R9) {
		capture->caller = node_register(
			thread, here == V8_DROP_R10 || before == V8_DROP_R10 ? 10 : 9);
		capture->caller_sp = frame->sp;
		return true;
	}
	if (has_pushed || node_is_before_entry(capture))
		capture->function = node_register(thread, V8_FUNCTION_REGISTER);
	else if (before == V8_LEAVE || node_code_at(capture, -8) == V8_LEAVE ||
		 (u8)here == V8_RETURN || here == V8_POP_R10 || here == V8_POP_R9)
		/* What was its frame is still there, though not in a copy. */
		step_read_stack(stack, frame->sp - sizeof(u64) - V8_SLOT_FUNCTION,
				&capture->function);
	else if ((u8)here != (V8_RETURN | 1))
		return false;
	return step_read_stack(stack, capture->caller_sp - sizeof(u64), &capture->caller);
}

RUNTIME_INLINE bool node_read_function(struct step_memory *stack, const struct step_frame *frame,
				       struct node_capture *capture)
{
	u64 context;

	return step_read_stack(stack, frame->fp - V8_SLOT_CONTEXT, &context) &&
	       node_is_object(context) &&
	       step_read_stack(stack, frame->fp - V8_SLOT_FUNCTION, &capture->function) &&
	       node_is_object(capture->function);
}

/* For a frame in anonymous memory. If it has the registers, node_read_code() must come first. */
RUNTIME_INLINE bool node_capture_compiled(struct node_thread *thread,
					  const struct step_machine *machine,
					  struct step_memory *stack, const struct step_frame *frame,
					  struct node_capture *capture)
{
	capture->caller = capture->bytecode = 0;
	capture->offset = 0;
	if (!frame->has_fp || frame->fp < frame->sp)
		return false;
	if (!machine->has_link_register && node_has_registers(frame) &&
	    (node_capture_before_baseline(thread, stack, frame, capture) ||
	     (frame->is_exact && node_capture_unframed(thread, stack, frame, capture))))
		return true;
	return frame->fp - frame->sp >= V8_SLOT_FUNCTION &&
	       node_read_function(stack, frame, capture);
}

/* Whether the frame at the frame pointer is that of a function. V8's own have none. */
RUNTIME_INLINE bool node_capture_function(struct step_memory *stack, const struct step_frame *frame,
					  struct node_capture *capture)
{
	capture->caller = capture->bytecode = 0;
	capture->offset = NODE_NO_OFFSET;
	return frame->has_fp && frame->fp >= frame->sp + V8_SLOT_FUNCTION &&
	       node_read_function(stack, frame, capture);
}

/* Adds the bytecode and the offset, if the frame looks like the interpreter's. */
RUNTIME_INLINE void node_capture_bytecode(struct node_thread *thread,
					  const struct node_layout *layout,
					  struct step_memory *stack, const struct step_frame *frame,
					  struct node_capture *capture)
{
	u64 bytecode, offset;

	if (frame->fp < frame->sp + V8_SLOT_OFFSET ||
	    !step_read_stack(stack, frame->fp - V8_SLOT_BYTECODE, &bytecode) ||
	    !node_is_object(bytecode) ||
	    !step_read_stack(stack, frame->fp - V8_SLOT_OFFSET, &offset) || (u32)offset)
		return;
	offset >>= 32;
	/* The slot is written only before a call, so under a leaf the register is newer. */
	if ((frame->intact >> layout->bytecode_register % RULE_REGISTERS & 1) &&
	    node_register(thread, layout->bytecode_register) == bytecode)
		offset = node_register(thread, layout->offset_register);
	capture->bytecode = bytecode;
	if (offset < NODE_NO_OFFSET)
		capture->offset = (u32)offset + 1 - layout->bytecode_start;
}

/* Some builtins, such as sort(), have a frame like any function's. */
RUNTIME_INLINE bool node_is_builtin(struct target_memory *memory, const struct node_layout *layout,
				    u64 function)
{
	u64 shared = node_field(memory, function, layout->function_shared);
	u32 type = node_type(memory, node_field(memory, shared, layout->shared_script));

	return type != layout->script_type && type != layout->debug_info_type &&
	       type != NODE_NO_TYPE && node_type(memory, shared) == layout->shared_type;
}

/* How far into a builtin the code that needs no frame may lie. */
#define V8_BUILTIN_REACH (8 * KIB)

/*
 * For a leaf in a builtin on x86_64, after node_read_code(). Most have no frame, and their return
 * address is on top of the stack. But a frame's top slot may hold a stale one. So it counts if the
 * frame is a script's and thus no builtin's, or if its call leads here.
 */
RUNTIME_INLINE bool node_capture_builtin_leaf(struct target_memory *memory,
					      struct step_memory *stack,
					      const struct step_frame *frame, bool is_under_script,
					      struct node_capture *capture)
{
	u32 here = node_code_at(capture, 0);
	bool has_pushed = node_code_at(capture, -1) == V8_ENTER;
	u64 slot = frame->sp + (has_pushed ? sizeof(u64) : 0), caller, before;
	enum call_kind call;

	if (!step_read_stack(stack, slot, &caller) ||
	    !node_read(memory, caller - sizeof(before), &before, sizeof(before)))
		return false;
	call = call_ending(before, false);
	if (call == CALL_NONE || node_type(memory, caller) != NODE_NO_TYPE)
		return false;
	if (!is_under_script && !has_pushed && here != V8_ENTER && (u8)(here & ~1U) != V8_RETURN &&
	    node_code_at(capture, -4) != V8_LEAVE &&
	    (call != CALL_DIRECT ||
	     frame->pc - (caller + (u64)node_integer(before)) >= V8_BUILTIN_REACH))
		return false;
	capture->caller = caller;
	capture->caller_sp = slot + sizeof(u64);
	return true;
}

/* Makes @frame its caller's. That needs no further proof, as V8 itself walks the stack this way. */
RUNTIME_INLINE enum visit_result node_step(const struct step_machine *machine,
					   struct step_memory *stack, struct step_frame *frame,
					   const struct node_capture *capture)
{
	if (capture->caller) {
		frame->pc = capture->caller;
		frame->sp = capture->caller_sp;
		frame->pc_slot = 0;
		frame->is_exact = false;
	} else if (step_by_frame_pointer(machine, stack, frame, false) != STEP_CALLER) {
		return VISIT_DEAD_END;
	}
	frame->is_unproven = false;
	return VISIT_STEPPED;
}
