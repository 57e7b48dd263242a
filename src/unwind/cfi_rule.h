/* Reduces a row of call frame information to the rule that both walkers use. */
#pragma once

#include "cfi.h"

#include <sprof/arch/rule.h>

/* The rule of @reader's current row: RULE_COMPLEX if it does not fit the form. */
struct unwind_rule cfi_rule(const struct cfi_reader *reader);
