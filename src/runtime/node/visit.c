/* Node.js's part in the walk of a copy. bpf/runtimes/node.h is its counterpart in the kernel. */
#include "process.h"

#include <sprof/base/clock.h>

#define BUILTIN_CALLERS_LIMIT 65536U
/* Equal frames of copies share a name only within about 4 ms, as addresses are used again. */
#define EPOCH_BITS 22

/* Whose frame it is that a builtin finds at the frame pointer. */
enum frame_owner {
	OWNER_BUILTIN,
	OWNER_INTERPRETER,
	OWNER_UNSURE, /* a script's function, unless it is a builtin whose closure has gone */
};

/*
 * Any frame may hold stale bytecode, and its closure may be gone. But the answer for a return address
 * never changes, so one proof is enough.
 */
static enum frame_owner find_owner(struct node_process *process, const struct step_frame *frame,
				   const struct node_capture *capture)
{
	struct u64_map *callers = &process->builtin_callers;
	const struct u64_map_slot *known = u64_map_find(callers, frame->pc);
	enum frame_owner owner = OWNER_BUILTIN;

	if (known && !frame->is_exact)
		return (enum frame_owner)known->value;
	if (capture->bytecode &&
	    node_confirm_bytecode(process, capture->function, capture->bytecode))
		owner = OWNER_INTERPRETER;
	else if (!node_is_builtin(&process->base.memory, node_layout_of(process),
				  capture->function))
		return OWNER_UNSURE;
	if (!frame->is_exact && callers->count < BUILTIN_CALLERS_LIMIT)
		u64_map_insert(callers, frame->pc)->value = owner;
	return owner;
}

/* Returns false if the frame is a builtin's own. */
static bool capture_in_builtin(struct node_process *process, const struct walk_visit *visit,
			       struct node_capture *capture)
{
	struct target_memory *memory = &process->base.memory;
	struct node_thread thread = { visit->registers };
	const struct step_frame *frame = visit->frame;
	enum frame_owner owner = OWNER_BUILTIN;

	if (node_capture_function(visit->stack, frame, capture)) {
		node_capture_bytecode(&thread, node_layout_of(process), visit->stack, frame,
				      capture);
		owner = find_owner(process, frame, capture);
	}
	if (frame->is_exact && !visit->machine->has_link_register &&
	    node_read_code(memory, frame->pc, capture) &&
	    node_capture_builtin_leaf(memory, visit->stack, frame, owner != OWNER_BUILTIN, capture))
		return false;
	if (owner == OWNER_UNSURE) {
		capture->bytecode = 0;
		capture->offset = NODE_NO_OFFSET;
	}
	return owner != OWNER_BUILTIN;
}

static bool capture_in_code(struct node_process *process, const struct walk_visit *visit,
			    struct node_capture *capture)
{
	struct node_thread thread = { visit->registers };

	if (node_layout_of(process)->has_perf_map)
		return false;
	if (node_has_registers(visit->frame))
		node_read_code(&process->base.memory, visit->frame->pc, capture);
	return node_capture_compiled(&thread, visit->machine, visit->stack, visit->frame, capture);
}

enum visit_result node_visit(struct runtime_process *base, const struct walk_visit *visit)
{
	struct node_process *process = (struct node_process *)base;
	struct runtime_frame frame = { .kind = RUNTIME_NODE, .word_count = RUNTIME_FRAME_WORDS };
	struct step_frame *native = visit->frame;
	struct node_capture capture = { 0 };

	if (object_is_jit(visit->mapping->object)) {
		if (!capture_in_code(process, visit, &capture))
			return VISIT_KEEP;
		frame.type = NODE_COMPILED | (native->is_exact ? NODE_EXACT : 0);
		frame.words[NODE_WORD_PC] = native->pc;
	} else if (visit->rule->kind != RULE_NONE) {
		return VISIT_KEEP;
	} else if (capture_in_builtin(process, visit, &capture)) {
		frame.position = capture.offset;
		frame.words[NODE_WORD_BYTECODE] = capture.bytecode;
	} else {
		if (native->is_exact)
			chain_begin_run(visit->chain, MODE_USER);
		vec_push(visit->chain, native->pc);
		return node_step(visit->machine, visit->stack, native, &capture);
	}
	frame.words[NODE_WORD_FUNCTION] = capture.function;
	frame.words[NODE_WORD_EPOCH] = clock_now_ns() >> EPOCH_BITS;
	runtime_add_frame(visit, &frame);
	return node_step(visit->machine, visit->stack, native, &capture);
}
