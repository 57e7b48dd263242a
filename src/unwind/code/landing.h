/*
 * The moment at which an exception lands. libgcc's _Unwind_RaiseException() and its kin overwrite
 * their own saved registers and return address with those of the frame that catches, and then leave
 * for it. Their unwind information does not say so, and would give calls that were never made.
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

/* Whether @row's function saves the registers that carry an exception, as only those do. */
bool landing_is_possible(const struct cfi_reader *row);
struct landing landing_find(const struct code_stretch *function);
/* Takes out of the query's rule what no longer holds at its address. */
void landing_correct(const struct landing *landing, struct rule_query *query);
