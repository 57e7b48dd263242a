/* The events that the kernel names itself, whatever the CPU: hardware, cache and software. */
#pragma once

#include <sprof/base/types.h>

struct generic_event {
	u32 type;
	u64 config;
	const char *name;
	const char *synonym; /* may be NULL */
	const char *arm_alias; /* what an Arm PMU calls it in sysfs; may be NULL */
};

/* The hardware and software events. Ends with a zeroed entry. */
extern const struct generic_event generic_events[];

/* Sets all but the names of @event. Returns false if @name is no generic event. */
bool generic_event_find(const char *name, struct generic_event *event);

/* The name of a cache event, for the caller to free; NULL if @config is none. */
char *generic_cache_name(u64 config);

static inline u64 generic_cache_config(u64 cache, u64 operation, u64 result)
{
	return cache | operation << 8 | result << 16;
}
