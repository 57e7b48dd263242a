/*
 * Corrects unwind rules while an exception lands. libgcc's _Unwind_RaiseException() and similar
 * functions overwrite their saved registers and return address with those of the catching frame,
 * and then jump to it. Their unwind information does not say so, and would give calls that were
 * never made.
 */
#pragma once

#include "derive.h"
#include "unwind/cfi.h"

/* Addresses in such a function. All zeros stand for none. */
struct landing {
	u64 start; /* of the call that overwrites the saved registers */
	u64 leaving; /* from where the frames of its callers are overwritten too */
	u64 end;
	s32 spare_return; /* where a copy of the return address is, from the CFA; 0 if unknown */
};

/* Whether @row's function saves the exception registers, as only these libgcc functions do. */
bool landing_is_possible(const struct cfi_reader *row);
struct landing landing_find(const struct code_stretch *function);
/* Removes from the query's rule whatever no longer holds at its address. */
void landing_correct(const struct landing *landing, struct rule_query *query);
