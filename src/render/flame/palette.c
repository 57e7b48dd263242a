#include "palette.h"

const struct palette_entry palette[TINT_COUNT] = {
	[TINT_THREAD] = { "thread", "thread", { 205, 200, 195 }, { 226, 222, 218 } },
	[TINT_USER] = { "user", "user", { 244, 130, 84 }, { 253, 192, 92 } },
	[TINT_INLINED] = { "inlined", "inlined", { 248, 216, 120 }, { 252, 236, 168 } },
	[TINT_JIT] = { "jit", "JIT", { 112, 196, 128 }, { 180, 224, 132 } },
	[TINT_PYTHON] = { "python", "Python", { 186, 150, 232 }, { 216, 190, 246 } },
	[TINT_JAVA] = { "java", "Java", { 84, 196, 186 }, { 150, 226, 212 } },
	[TINT_NODE] = { "node", "JavaScript", { 236, 140, 190 }, { 248, 188, 216 } },
	[TINT_KERNEL] = { "kernel", "kernel", { 104, 164, 232 }, { 152, 212, 240 } },
	[TINT_TRUNCATED] = { "truncated", "truncated", { 166, 166, 172 }, { 166, 166, 172 } },
	[TINT_RUNNING] = { "running", "running", { 250, 164, 92 }, { 253, 198, 112 } },
	[TINT_BLOCKED] = { "blocked", "blocked", { 146, 194, 244 }, { 182, 218, 250 } },
	[TINT_RUNNABLE] = { "runnable", "waiting for a CPU", { 150, 214, 160 }, { 188, 232, 180 } },
	[TINT_RUNNING_KERNEL] = { "running-kernel",
				  "in the kernel",
				  { 228, 116, 68 },
				  { 238, 136, 78 } },
	[TINT_BLOCKED_KERNEL] = { "blocked-kernel",
				  "in the kernel",
				  { 96, 146, 218 },
				  { 116, 166, 230 } },
	[TINT_RUNNABLE_KERNEL] = { "runnable-kernel",
				   "in the kernel",
				   { 84, 168, 112 },
				   { 108, 186, 126 } },
	[TINT_GREW] = { "grew", "grew", { 252, 218, 212 }, { 240, 96, 86 } },
	[TINT_UNCHANGED] = { "unchanged", "within noise", { 218, 215, 212 }, { 234, 232, 230 } },
	[TINT_SHRANK] = { "shrank", "shrank", { 212, 228, 252 }, { 88, 146, 238 } },
};

u32 palette_colour(enum tint tint, double position)
{
	const struct palette_entry *entry = &palette[tint];
	u32 colour = 0;

	for (size_t i = 0; i < ARRAY_SIZE(entry->from); i++)
		colour = colour << 8 |
			 (u8)(entry->from[i] + (entry->to[i] - entry->from[i]) * position);
	return colour;
}
