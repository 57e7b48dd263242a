/*
 * The layout of tracing data. A "file" is its size as a u64, and its text.
 *
 *	TRACING_MAGIC, a version string, u8 is big-endian, u8 size of a long, u32 page size
 *	"header_page", a file; "header_event", a file
 *	u32 count, that many formats of the system "ftrace", as files
 *	u32 count, that many systems: a name, u32 count, that many formats, as files
 *	u32 size, kallsyms; u32 size, printk_formats
 *	from version 0.6, saved_cmdlines, as a file
 */
#pragma once

#include <sprof/base/types.h>

#define TRACING_MAGIC "\027\010\104tracing"
#define TRACING_MAGIC_SIZE (sizeof(TRACING_MAGIC) - 1)
#define TRACING_VERSION "0.6"
#define TRACING_FILE_LIMIT (4 * MIB)
