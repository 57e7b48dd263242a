/* Rules for code that linkers and the kernel write, and often leave undescribed. */
#pragma once

#include "span.h"

#include <sprof/object/elf.h>

/* Adds the rules of PLT stubs and, in a vDSO, of the signal trampoline. They end up sorted. */
void stubs_describe(struct elf_file *file, const struct arch *arch, bool is_vdso, span_vec *spans);

/* Adds the rules of the signal trampolines among @bytes, which lie at @address, and sorts. */
void stubs_add_signal_returns(const struct arch *arch, struct cursor bytes, u64 address,
			      span_vec *spans);

struct unwind_rule stubs_x86_64_signal_rule(void);

/* The code at the entry point, where a program's first thread begins. May be empty. */
struct span stubs_entry_point(const struct elf_file *file);
