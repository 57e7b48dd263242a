/*
 * Rules from the function table of a Go program (.gopclntab, Go 1.18 on).
 *
 * Frame pointers alone miss the caller of a leaf, and run on from a thread's
 * first function into its parent's stack. The table gives each frame's size and
 * says where stacks begin and switch, and stripping does not remove it.
 */
#pragma once

#include "span.h"

#include <sprof/object/elf.h>

struct go_table;

/* Returns NULL if @file has no such table. The result outlives the file. */
struct go_table *go_table_create(struct elf_file *file, const struct arch *arch);
/* Accepts NULL. */
void go_table_destroy(struct go_table *table);

size_t go_table_size(const struct go_table *table);
bool go_table_query(const struct go_table *table, struct rule_query *query);
/* Takes Go's code out of the range around @address. The range is empty if @address is Go's. */
void go_table_narrow_gap(const struct go_table *table, u64 address, u64 *start, u64 *end);
