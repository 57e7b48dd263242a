/* What walks have sent of their targets' memory. runtime.h has the rest of its functions. */
#pragma once

#include "runtime.h"

#include <sprof/base/hash.h>

/* Zero-initialise. When it is full the older half goes, less what has been used since. */
struct attachments {
	struct attachment_half {
		struct u64_map places; /* by key, where its header is in @bytes */
		byte_vec bytes;
	} newer, older;
	bool has_missed; /* a key was not found, so walks should send everything again */
};

void attachments_deinit(struct attachments *attachments);
/* Adds each attachment of a walk's message. */
void attachments_add_all(struct attachments *attachments, struct cursor message);
