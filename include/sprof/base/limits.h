/* Limits on untrusted input that several modules share. docs/file-format.md states them. */
#pragma once

#include <sprof/base/types.h>

/* Addresses in one stack: more than a record of 64 KiB can hold. */
#define LIMIT_STACK_DEPTH 16384U
/* Functions inlined at one address. */
#define LIMIT_INLINE_DEPTH 256U
/* Bytes in the name of a symbol, a thread or a file. */
#define LIMIT_NAME_LENGTH (64 * KIB)
#define LIMIT_CPUS 65536U
/* Bytes in a stack copy. A record's size has 16 bits, and the kernel trims a copy to what fits. */
#define LIMIT_COPY_SIZE 65528U
