/* Every name of every function in an ELF file, aliases included, for finding one by its name. */
#pragma once

#include <sprof/object/elf.h>

struct named_function {
	const char *name; /* the linkage name, perhaps with a version; valid during the visit */
	u64 address;
	u8 type; /* STT_FUNC, STT_GNU_IFUNC or STT_NOTYPE */
};

/* Reads the tables of @file, and of the debug file of @object, whose file it is. May repeat one. */
void functions_for_each(struct object *object, struct elf_file *file,
			void (*visit)(void *context, const struct named_function *function),
			void *context);
/* Likewise for the stubs of the PLT of @file, each of which is named NAME@plt. */
void stubs_for_each(struct elf_file *file,
		    void (*visit)(void *context, const struct named_function *function),
		    void *context);
