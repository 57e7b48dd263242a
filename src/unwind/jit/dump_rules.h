/* The rules in the unwind records of one jitdump file, as they stand at a moment. */
#pragma once

#include "unwind/span.h"

#include <sprof/base/cleanup.h>

struct dump_rules;

/* Takes over @fd. */
struct dump_rules *dump_rules_create(int fd, const struct arch *arch);
/* Accepts NULL. */
void dump_rules_destroy(struct dump_rules *rules);

/* Reads what the runtime had written by @time. Times must not fall from one call to the next. */
void dump_rules_advance(struct dump_rules *rules, u64 time);
/* Returns false if no record describes @address. */
bool dump_rules_find(const struct dump_rules *rules, u64 address, struct unwind_rule *rule);
/* Whether any function so far keeps no frame pointer. */
bool dump_rules_are_needed(const struct dump_rules *rules);
