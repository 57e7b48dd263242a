/* The processes of a recording that run JIT code. Zero-initialise. */
#pragma once

#include "jit_process.h"

struct jit_registry {
	struct jit_context context;
	bool has_context;
	struct u64_map processes; /* by pid */
	struct u64_map runtimes; /* by pid: how to make it name its code */
};

void jit_registry_deinit(struct jit_registry *registry);

/* Learns of runtimes and jitdump files. Returns the process if it now has more to read. */
struct jit_process *jit_registry_note_mapping(struct jit_registry *registry, struct object *object,
					      const struct mmap_record *map);
/* Returns the process of the anonymous @object, which is new if it has not been asked for. */
struct jit_process *jit_registry_get(struct jit_registry *registry, const struct object *object);
/* Frees all that is known of @pid. */
void jit_registry_forget(struct jit_registry *registry, s32 pid);
/* Why code in the anonymous @object has no name, with the runtime's flag that would give it one. */
NEVER_NULL struct error *jit_registry_explain(struct jit_registry *registry,
					      const struct object *object);
