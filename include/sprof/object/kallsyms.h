/*
 * The kernel's list of symbols: /proc/kallsyms, or a copy of it; and its list of modules.
 * A table owns its text, and the names that it gives out point into that.
 */
#pragma once

#include <sprof/base/hash.h>
#include <sprof/base/vec.h>

#define KALLSYMS_PATH "/proc/kallsyms"

struct kernel_range {
	u64 start;
	u64 end;
};

/*
 * The addresses of two symbols in the running kernel's image, each 0 if it is absent or
 * hidden. The whole list takes the kernel tens of milliseconds, so this stops at @last.
 */
struct kernel_range kallsyms_running_range(const char *first, const char *last);

typedef VEC(struct kernel_module {
	char name[64]; /* in brackets; the kernel allows 55 bytes */
	u64 start; /* 0 if it is hidden */
	u64 size; /* with its data */
}) kernel_module_vec;

/* The modules that are loaded now, for the caller to free. */
kernel_module_vec kernel_modules_read(void);

/* A key that differs between two loads of a module at different addresses. */
static inline u64 kernel_module_key(const char *name, u64 start)
{
	return hash_combine(hash_bytes(name, strlen(name)), start);
}

struct kernel_symbol {
	u64 start;
	u32 name; /* an offset into the text; 0 if the entry only marks a function's end */
	u32 module; /* likewise, with its brackets; 0 in the kernel's image */
};

struct kernel_function {
	const char *name;
	const char *module; /* NULL in the kernel's image */
	u64 start;
	u64 end;
};

/* Zero-initialise. */
struct kallsyms {
	byte_vec text; /* under 4 GiB, and followed by a NUL, as file_read() leaves it */
	VEC(struct kernel_symbol) symbols;
};

/* Parses @table->text, and leaves only names in it. There are no symbols if addresses are hidden. */
void kallsyms_parse(struct kallsyms *table);
bool kallsyms_find(const struct kallsyms *table, u64 address, struct kernel_function *function);
/* The address of the function or marker @name in the image, or 0. */
u64 kallsyms_address(const struct kallsyms *table, const char *name);
/* Leaves @table empty and usable. */
void kallsyms_deinit(struct kallsyms *table);
