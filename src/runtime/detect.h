/* Which runtime a file holds, and the life of a process that has mapped one. */
#pragma once

#include "runtime.h"

/* A file that holds a runtime, as the processes that map it share it. */
struct detected_file {
	struct runtime_file *file;
	char *path;
	u32 holders;
};

/* Returns NULL if @elf holds no runtime. Otherwise the caller is the one holder. */
struct detected_file *detect_file(struct elf_file *elf, const char *path);
/* Accepts NULL. */
void detected_file_release(struct detected_file *detected);

/* For a process that has the code at @file_offset of @file mapped at @start. */
NEVER_NULL struct runtime_process *runtime_process_create(const struct runtime_file *file, s32 pid,
							  u64 start, u64 file_offset);
void runtime_process_destroy(struct runtime_process *process);
DEFINE_AUTO(struct runtime_process, runtime_process_destroy)
/* One try. The process is ready if this leaves its description attached. */
MUST_CHECK struct error *runtime_process_attach(struct runtime_process *process);

/* Says that the kernel does not let this user read the memory of @process. */
MUST_CHECK struct error *runtime_process_denied(const struct runtime_process *process);
