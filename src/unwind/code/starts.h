/* The addresses at which an object's symbols say that functions begin. Zero-initialise. */
#pragma once

#include <sprof/object/object.h>

struct function_starts {
	u64_vec addresses; /* sorted */
	bool is_loaded;
	bool is_complete; /* the file is not stripped, so its local functions are there too */
};

/* Loads the starts of @object's functions, once. A file that cannot be read has none. */
void function_starts_load(struct function_starts *starts, struct object *object);
void function_starts_deinit(struct function_starts *starts);

/* The last start at or before @address, or else 0. */
u64 function_start_before(const struct function_starts *starts, u64 address);
/* The first start at or after @address, or else UINT64_MAX. */
u64 function_start_after(const struct function_starts *starts, u64 address);
