/* The colours of frames, and the words for them, which the SVG and the HTML page share. */
#pragma once

#include <sprof/profile/profile.h>

enum tint {
	TINT_THREAD,
	TINT_USER,
	TINT_INLINED,
	TINT_JIT,
	TINT_PYTHON, /* these three are in the order of enum runtime_kind */
	TINT_JAVA,
	TINT_NODE,
	TINT_KERNEL,
	TINT_TRUNCATED,
	TINT_RUNNING, /* these three are in the order of enum thread_state, as are the next three */
	TINT_BLOCKED,
	TINT_RUNNABLE,
	TINT_RUNNING_KERNEL,
	TINT_BLOCKED_KERNEL,
	TINT_RUNNABLE_KERNEL,
	TINT_GREW,
	TINT_UNCHANGED,
	TINT_SHRANK,
	TINT_COUNT,
};

/* A range of colours, all light enough for dark text. */
struct palette_entry {
	const char *key; /* for machines */
	const char *label; /* for a legend */
	u8 from[3], to[3];
};

extern const struct palette_entry palette[TINT_COUNT];

static inline enum tint tint_of_state(enum thread_state state, bool in_kernel)
{
	return (in_kernel ? TINT_RUNNING_KERNEL : TINT_RUNNING) + state;
}

static inline enum tint tint_of_code(enum code_kind kind)
{
	return kind == CODE_KERNEL ? TINT_KERNEL : kind == CODE_JIT ? TINT_JIT : TINT_USER;
}

static inline enum tint tint_of_runtime(enum runtime_kind runtime)
{
	return TINT_PYTHON + (runtime - RUNTIME_PYTHON);
}

/* The colour, as 0xRRGGBB, at @position from 0 to 1 in the range of @tint. */
u32 palette_colour(enum tint tint, double position);
