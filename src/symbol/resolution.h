/* What a source says of one address, before names are demangled. The source owns the strings. */
#pragma once

#include <sprof/symbol/symbol.h>

struct resolution {
	u64 start;
	u64 size; /* 0 if the function's extent is not known */
	bool may_be_padding; /* neither a symbol's own size nor an unwind range covers it */
	/* Innermost first, with linkage names. The last is the function itself, and may be "". */
	VEC(struct symbol_frame) frames;
};

static inline void resolution_set(struct resolution *resolution, const char *name, u64 start,
				  u64 size)
{
	resolution->start = start;
	resolution->size = size;
	resolution->may_be_padding = false;
	resolution->frames.len = 0;
	vec_push(&resolution->frames, (struct symbol_frame){ name, "", 0 });
}

static inline bool resolution_is_named(const struct resolution *resolution)
{
	return vec_last(&resolution->frames).name[0];
}

static inline void resolution_deinit(struct resolution *resolution)
{
	vec_deinit(&resolution->frames);
}
