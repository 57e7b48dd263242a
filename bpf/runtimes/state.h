/* The runtimes' share of the state of a walk. */
#pragma once

#include "../mapping.h"
#include "java_state.h"

#include <sprof/runtime/node_frame.h>
#include <sprof/runtime/python.h>

struct runtime_context {
	struct runtime_description description; /* with the bias of this process */
	bool is_entered; /* the description has been fetched for this walk */
	bool is_new; /* this is the runtime's first visit of the walk, so its state is stale */
};

struct walk_runtimes {
	u64 mapping_start; /* of the last frame that was visited */
	u32 mapping_kind; /* the runtime that is shown the frames of that mapping */
	struct mapping
		home; /* of the file of the runtime that makes the process's code, once found */
	u32 owner; /* an enum walk_owner */
	u32 attached_size; /* the bytes of finished attachments */
	u32 attaching_size; /* those, and what there is of the next */
	bool attaching_failed;
	struct runtime_frame frame; /* for runtime_add_frame() */
	struct stack_message set_aside; /* the walk's own, while heap frames are sent */
	struct runtime_context contexts[RUNTIME_KINDS - 1];

	/* Each runtime's own state follows. A whole walk must stay within 32 KiB. */
	struct mapping stack;
	struct java_walk java;
	struct python_walk python;
	struct node_walk {
		struct node_capture capture;
		struct node_identity identity;
	} node;
};
