/*
 * Names for the kernel, its modules and its BPF programs. This machine's kallsyms
 * is used only for a recording of this very boot, and is read at the first request.
 */
#pragma once

#include "symbol/elf/binary.h"

#include <sprof/base/work_queue.h>

struct kernel_symbols;

/* Fails if --kallsyms or --vmlinux cannot be read. The arguments must outlive it. */
MUST_CHECK struct error *kernel_symbols_create(const struct symbol_options *options,
					       const struct binary_options *binary_options,
					       struct notes *notes,
					       struct kernel_symbols **created);
/* Accepts NULL. */
void kernel_symbols_destroy(struct kernel_symbols *kernel);
DEFINE_AUTO(struct kernel_symbols, kernel_symbols_destroy)

void kernel_symbols_note_mapping(struct kernel_symbols *kernel, struct object *object,
				 const struct mmap_record *map);
/* While recording: reads kallsyms again if modules have come or gone. */
void kernel_symbols_refresh(struct kernel_symbols *kernel);
void kernel_symbols_resolve(struct kernel_symbols *kernel, struct object *object, u64 address,
			    struct resolution *resolution);
NEVER_NULL struct error *kernel_symbols_explain(const struct kernel_symbols *kernel,
						const struct object *object);

/*
 * Leaves reading this kernel's list of symbols, which takes tens of milliseconds, to @queue.
 * End those before destroying @kernel.
 */
void kernel_symbols_expect(struct kernel_symbols *kernel, const struct object *object,
			   struct work_queue *queue);
