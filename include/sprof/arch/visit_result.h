/* What a language runtime did with the native frame that a walk, in BPF or of a copy, showed it. */
#pragma once

enum visit_result {
	VISIT_KEEP, /* the walk adds the frame's address, after any frames of the runtime, and steps */
	VISIT_REPLACED, /* the runtime's frames stand for the address, and the walk steps */
	VISIT_STEPPED, /* likewise, and the runtime has made the frame its caller's */
	VISIT_DEAD_END, /* no caller can be trusted, so the stack is truncated here */
	VISIT_KEEP_LAST, /* likewise, after the walk has added the frame's address */
	VISIT_NEEDS_COPY, /* in BPF: the recorder has yet to describe the process */
};
