/*
 * The function table of a 64-bit Go program (.gopclntab, Go 1.18 on), which stripping does not
 * remove. It gives each function's name, frame sizes, lines and inlined calls. It holds copies of
 * what it needs, so it outlives the file, and its strings last as long as it does.
 */
#pragma once

#include <sprof/object/elf.h>

enum go_function_flag {
	GO_TOP_FRAME = 1, /* a stack begins with it */
	GO_WRITES_SP = 2, /* it sets the stack pointer to a value that the table cannot describe */
};

struct go_function {
	u64 start;
	u64 end;
	const char *name;
	u8 flags;

	/* These say where its values are in the table, and are 0 where it has none. */
	u32 frame_sizes;
	u32 files;
	u32 lines;
	u32 inlined_indices;
	u32 unit; /* the first entry of its package in the list of files */
	u32 inlined_calls; /* NO_ID if it has none */
};

/* A place in the source. */
struct go_frame {
	const char *name;
	const char *file; /* may be empty */
	u32 line;
};

struct go_functions;

/* Returns NULL if @file has no such table. */
struct go_functions *go_functions_create(struct elf_file *file);
/* Reads the inlined calls, which lie outside the table. Without them, none is reported. */
void go_functions_read_inlined(struct go_functions *table, struct elf_file *file);
/* Accepts NULL. */
void go_functions_destroy(struct go_functions *table);
size_t go_functions_size(const struct go_functions *table);

u64 go_functions_count(const struct go_functions *table);
/* Where the function at @rank starts. At the count, this is where the last one ends. */
u64 go_functions_start(const struct go_functions *table, u64 rank);
/* The number of functions that start at or before @address. */
u64 go_functions_rank(const struct go_functions *table, u64 address);
/* Gives the function at @rank, which is below the count. Returns false if it is malformed. */
bool go_functions_get(const struct go_functions *table, u64 rank, struct go_function *function);
/* Finds the function that holds @address. */
bool go_functions_find(const struct go_functions *table, u64 address, struct go_function *function);

/* Gives the size of the frame at @address, and the address @until which it keeps that size. */
bool go_function_frame_size(const struct go_functions *table, const struct go_function *function,
			    u64 address, s32 *size, u64 *until);
/*
 * Gives the innermost frame at @address. If that was inlined, returns true and moves @address to
 * an instruction of its caller that stands for the call.
 */
bool go_function_frame(const struct go_functions *table, const struct go_function *function,
		       u64 *address, struct go_frame *frame);
