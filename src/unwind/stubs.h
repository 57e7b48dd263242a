/* Rules for code that linkers and the kernel write, and often leave undescribed. */
#pragma once

#include "span.h"

#include <sprof/object/elf.h>

/* Adds the rules of PLT stubs and, in a vDSO, of the signal trampoline. They end up sorted. */
void stubs_describe(struct elf_file *file, const struct arch *arch, bool is_vdso, span_vec *spans);

/* The code at the entry point, where a program's first thread begins. May be empty. */
struct span stubs_entry_point(const struct elf_file *file);
