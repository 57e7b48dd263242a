/*
 * What the recorder has read of one Node.js process: its scripts, functions and compiled code. The
 * process owns them all, and they last until node_forget(). Nothing here trusts what it reads.
 */
#pragma once

#include "version.h"

#include <sprof/base/hash.h>

/* Bytes in a table of positions, offsets or translations. */
#define NODE_TABLE_LIMIT (4 * MIB)
#define NODE_NO_POSITION (-1)

struct node_script {
	char *name;
	s32 first_line;
	bool has_lines;
	u32 line_readings; /* how often its source has been read again for them */
	u64 next_reading; /* by clock_now_ns() */
	u32_vec line_ends;
};

struct node_function {
	struct node_identity identity;
	char *name;
	bool awaits_first_line; /* it has no name, and goes by that line */
	struct node_script *script;
	u32 bytecode_size;
	byte_vec positions; /* by offset in its bytecode; may be empty */
	u64 last_closure; /* the last that was seen to run it */
};

enum node_tier {
	NODE_BASELINE,
	NODE_MAGLEV,
	NODE_TURBOFAN,
};

/* One place in a function. */
struct node_site {
	const struct node_function *function; /* NULL for calls that cannot be told */
	s32 position; /* in its script, or NODE_NO_POSITION */
};
typedef VEC(struct node_site) node_site_vec;

struct node_code {
	u64 start;
	u32 size;
	enum node_tier tier;
	u64 number; /* the isolate's count of optimizations when it was made */
	struct node_function *function;
	byte_vec positions; /* for baseline code, the size of the code of each bytecode */
	byte_vec bytecode; /* of baseline code */
	byte_vec safepoints, inlinings, translations;
	u64_vec data; /* the deoptimization data */
	VEC(struct node_function *) literals; /* those that were found to be inlined functions */
	bool has_run; /* a sample has shown it running its function */
	u64 checked_epoch;
};

struct node_process {
	struct runtime_process base;
	struct u64_map scripts, functions; /* by node_key() */
	struct u64_map by_bytecode; /* the function that a sample has shown running it */
	struct u64_map builtin_callers; /* by return address in a builtin, whose frame it has */
	VEC(struct node_code_range {
		u64 start;
		struct node_code *code;
	}) code; /* sorted, and disjoint */
	size_t size; /* about the bytes that all this takes */
	byte_vec scratch;
};

static inline const struct node_file *node_file_of(const struct node_process *process)
{
	return (const struct node_file *)process->base.file;
}

static inline const struct node_layout *node_layout_of(const struct node_process *process)
{
	return RUNTIME_DATA(const struct node_layout, &process->base.description);
}

/* Every kind of array has its length in one place, and then its elements. */
#define V8_ARRAY_LENGTH 8
#define V8_ARRAY_ELEMENTS 16
/* A SharedFunctionInfo points here at its bytecode, or at its baseline code. */
#define V8_SHARED_DATA 8

/* visit.c */

enum visit_result node_visit(struct runtime_process *base, const struct walk_visit *visit);

/* script.c */

/* Replaces @to with the bytes of a byte array. It is left empty on failure. */
bool node_read_bytes(struct node_process *process, u64 array, byte_vec *to);
/* Gives UTF-8 that the caller frees. */
NEVER_NULL char *node_decode_text(struct cursor characters, u32 width);
/* Likewise, of the first NODE_NAME_LIMIT characters. What is no string is empty. NULL on failure. */
char *node_read_name(struct node_process *process, u64 string);
/* Returns NULL on failure. */
struct node_script *node_find_script(struct node_process *process,
				     const struct node_identity *identity);
/*
 * A source cannot be read while the collector moves it, so this tries again, a few times and some
 * milliseconds apart. @identity is that of one of its functions. Returns whether it may yet succeed.
 */
bool node_retry_lines(struct node_process *process, struct node_script *script,
		      const struct node_identity *identity);
/* Counts from 1, and gives 0 if it is not known. */
u32 node_line(const struct node_script *script, s32 position);
void node_forget_scripts(struct node_process *process);

/* function.c */

/* Each gives the function that is there now, or NULL. */
struct node_function *node_find_function(struct node_process *process, u64 shared);
/* Tries again for the lines of the @known function. Returns whether they may yet be found. */
bool node_complete_function(struct node_process *process, const struct node_function *known);
struct node_function *node_function_of_closure(struct node_process *process, u64 closure);
/* Gives the function of @closure if it has @bytecode, and remembers that. */
struct node_function *node_confirm_bytecode(struct node_process *process, u64 closure,
					    u64 bytecode);
/* Its bytecode now, or 0. */
u64 node_bytecode_of(struct node_process *process, u64 shared);
/* Gives the last entry at or before @offset in a table of source positions, or 0. */
u64 node_search_positions(const struct node_version *version, const byte_vec *table, s64 offset);
/* The site of @offset in the bytecode of @function. At -1 the function begins. */
struct node_site node_site_in_bytecode(const struct node_process *process,
				       const struct node_function *function, s32 offset);
void node_forget_functions(struct node_process *process);

/* An entry of a table holds a position in a script and the number of an inlining, each plus one. */
static inline s32 node_script_position(u64 entry)
{
	return entry & 1 ? NODE_NO_POSITION : (s32)(entry >> 1 & 0x3fffffff) - 1;
}

static inline s32 node_inlining(u64 entry)
{
	return (s32)(entry >> 31 & 0xffff) - 1;
}

/* code.c */

/* The code that was last found at @address, which may have gone since. May be NULL. */
struct node_code *node_known_code(const struct node_process *process, u64 address);
/*
 * The code that is at @address now, or NULL. Baseline code does not say whose it is, so it is found
 * only if it is known already, or is that of @likely. Earlier results may be freed.
 */
struct node_code *node_find_code(struct node_process *process, u64 address,
				 struct node_function *likely);
/* The function that is literal @index of @code, or NULL. */
const struct node_function *node_code_literal(const struct node_code *code, s64 index);
void node_forget_code(struct node_process *process);

/* sites.c */

/* Whether code at @offset is sure to have built its frame, unless a walk saw it without one. */
bool node_code_has_frame(const struct node_code *code, u32 offset);
/* Appends the sites of @offset in @code, innermost first. Unless @is_exact, a call precedes it. */
void node_code_sites(const struct node_process *process, const struct node_code *code, u32 offset,
		     bool is_exact, node_site_vec *sites);

/* translation.c */

/* Appends the sites of one deoptimization point, innermost first, or returns false. */
MUST_CHECK bool node_translate(const struct node_process *process, const struct node_code *code,
			       u32 point, node_site_vec *sites);
