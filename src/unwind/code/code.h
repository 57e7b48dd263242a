/*
 * Analyses the machine code of one object, where its unwind information is missing or wrong. Code
 * is read when it is first queried, and no file is kept open. Not thread-safe.
 */
#pragma once

#include "unwind/cfi.h"
#include "unwind/span.h"

#include <sprof/arch/call.h>
#include <sprof/object/elf.h>

struct code;

/* @object must outlive the result. @entry_point may be 0. */
struct code *code_create(struct object *object, const struct elf_file *file,
			 const struct arch *arch, u64 entry_point);
/* Accepts NULL. */
void code_destroy(struct code *code);

/*
 * The CPU time that analysis may take, for a caller that must keep up with samples. A file with
 * hundreds of megabytes of code and no tables would otherwise take all that there is.
 */
struct code_allowance {
	u64 divisor; /* it earns this part of the time that passes; 0 for no limit */
	u64 paid_until; /* when it will have earned all that it has spent */
	u64 refusals;
};

/* A piece that @allowance, which is borrowed, cannot pay for has no rules for the moment. */
void code_set_allowance(struct code *code, struct code_allowance *allowance);

/* Once this many more bytes have been analysed, the rest is answered with RULE_COMPLEX. */
void code_set_budget(struct code *code, u64 bytes);
bool code_exceeded_budget(const struct code *code);

/*
 * Answers @query from the instructions, if it can. Its address lies in a gap of the unwind
 * information, which begins at @gap_start and ends at @gap_end.
 */
bool code_query(struct code *code, u64 gap_start, u64 gap_end, struct rule_query *query);

/* Corrects the answer to @query, which came from @row, where an exception lands (landing.h). */
void code_correct_landing(struct code *code, const struct cfi_reader *row,
			  struct rule_query *query);

/* The kind of call instruction, if any, that ends just before the file's @offset. */
enum call_kind code_call_before(struct code *code, u64 offset);
