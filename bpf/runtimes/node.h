/*
 * Node.js's part of the walk. A function is identified here, while no collector can move it, and
 * its name is sent at first sight. The recorder finds lines and inlined functions later.
 */
#pragma once

#include "support.h"

struct node_thread {
	struct walk *walk;
};

RUNTIME_INLINE bool node_read(struct target_memory *memory UNUSED, u64 address, void *to, u32 size)
{
	return runtime_read(to, size, address);
}

RUNTIME_INLINE u64 node_register(struct node_thread *thread, u32 number)
{
	return walk_register(thread->walk, number % RULE_REGISTERS);
}

INLINE const struct node_layout *node_layout(struct walk *walk)
{
	return RUNTIME_DATA(struct node_layout, &runtime_context(walk, RUNTIME_NODE)->description);
}

/* What is no string is sent as an empty one. */
VERIFIED_ALONE int node_attach_string(struct walk *walk, u64 string)
{
	struct node_characters text;

	if (!RUNTIME_IS_ON(walk))
		return false;
	if (node_find_characters(NULL, string, &text))
		return attachment_add(walk, text.address,
				      (u64)MIN(text.count, NODE_NAME_LIMIT) * text.width,
				      text.width);
	return attachment_add(walk, string, 0,
			      node_type(NULL, string) < V8_STRING_TYPES ? NODE_PIECE_UNREADABLE :
									  1);
}

VERIFIED_ALONE int node_attach_names(struct walk *walk)
{
	const struct node_identity *identity;
	u64 key, name;

	if (!RUNTIME_IS_ON(walk))
		return false;
	identity = &walk->runtimes.node.identity;
	key = node_key(identity->shared, identity->id);
	if (!attachment_begin(walk, key) ||
	    !node_find_name(NULL, node_layout(walk), identity->shared, &name))
		return false;
	node_attach_string(walk, name);
	node_attach_string(walk, node_field(NULL, identity->script, V8_SCRIPT_NAME));
	return attachment_end(walk, key);
}

/* Identifies the captured function. One that is being moved is still whole, but for its map. */
VERIFIED_ALONE int node_identify_function(struct walk *walk)
{
	const struct node_layout *layout;
	u64 function, shared, map;

	if (!RUNTIME_IS_ON(walk))
		return false;
	layout = node_layout(walk);
	function = walk->runtimes.node.capture.function;
	if (!node_is_object(function))
		return false;
	shared = node_field(NULL, function, layout->function_shared);
	map = node_field(NULL, shared, 0);
	return node_identify(NULL, layout, node_is_object(map) ? shared : map + 1,
			     &walk->runtimes.node.identity);
}

VERIFIED_ALONE int node_capture_in_code(struct walk *walk)
{
	struct step_machine machine = walk_machine();
	struct node_thread thread = { walk };
	struct node_capture *capture;

	if (!RUNTIME_IS_ON(walk))
		return false;
	capture = &walk->runtimes.node.capture;
	return !node_layout(walk)->has_perf_map && node_read_code(NULL, walk->frame.pc, capture) &&
	       node_capture_compiled(&thread, &machine, &walk->stack, &walk->frame, capture);
}

VERIFIED_ALONE int node_capture_leaf(struct walk *walk, int is_under_script)
{
	return RUNTIME_IS_ON(walk) && !settings.machine.link && walk->frame.is_exact &&
	       node_read_code(NULL, walk->frame.pc, &walk->runtimes.node.capture) &&
	       node_capture_builtin_leaf(NULL, &walk->stack, &walk->frame, is_under_script,
					 &walk->runtimes.node.capture);
}

/* Returns false if the frame is a builtin's own. */
VERIFIED_ALONE int node_capture_in_builtin(struct walk *walk)
{
	struct node_thread thread = { walk };
	struct node_capture *capture;
	int is_script;

	if (!RUNTIME_IS_ON(walk))
		return false;
	capture = &walk->runtimes.node.capture;
	is_script = node_capture_function(&walk->stack, &walk->frame, capture) &&
		    node_identify_function(walk);
	if (node_capture_leaf(walk, is_script) || !is_script)
		return false;
	node_capture_bytecode(&thread, node_layout(walk), &walk->stack, &walk->frame, capture);
	return true;
}

/* Sets the frame to add. Returns false if what was captured is not JavaScript's after all. */
VERIFIED_ALONE int node_describe_frame(struct walk *walk, int is_compiled)
{
	const struct node_capture *capture;
	struct runtime_frame *frame;

	if (!RUNTIME_IS_ON(walk))
		return false;
	capture = &walk->runtimes.node.capture;
	frame = &walk->runtimes.frame;
	*frame = (struct runtime_frame){ .kind = RUNTIME_NODE, .word_count = RUNTIME_FRAME_WORDS };
	if (is_compiled) {
		frame->type = NODE_COMPILED | (walk->frame.is_exact ? NODE_EXACT : 0);
		frame->words[NODE_WORD_PC] = walk->frame.pc;
		if (!node_identify_function(walk))
			return capture->caller || !capture->function;
	} else if (node_type(NULL, capture->bytecode) == node_layout(walk)->bytecode_type) {
		frame->position = capture->offset;
	} else {
		frame->position = NODE_NO_OFFSET;
	}
	frame->type |= NODE_IDENTIFIED;
	frame->words[NODE_WORD_SHARED] = walk->runtimes.node.identity.shared;
	frame->words[NODE_WORD_ID] = walk->runtimes.node.identity.id;
	frame->words[NODE_WORD_CODE] = is_compiled ? node_code_hash(capture) : 0;
	return true;
}

VERIFIED_ALONE int node_visit(struct walk *walk)
{
	struct step_machine machine = walk_machine();
	int is_compiled, is_script;

	if (!RUNTIME_IS_ON(walk))
		return VISIT_KEEP;
	is_compiled = !current_mapping(walk)->mapping.file_key;
	if (!is_compiled && walk->rule.kind != RULE_NONE)
		return VISIT_KEEP;
	is_script = (is_compiled ? node_capture_in_code(walk) : node_capture_in_builtin(walk)) &&
		    node_describe_frame(walk, is_compiled);
	if (is_compiled && !is_script)
		return VISIT_KEEP;
	if (is_script && (walk->runtimes.frame.type & NODE_IDENTIFIED))
		node_attach_names(walk);
	if (!(is_script ? runtime_add_frame(walk) : walk_add_frame(walk)))
		return VISIT_DEAD_END;
	return node_step(&machine, &walk->stack, &walk->frame, &walk->runtimes.node.capture);
}
