/*
 * The fields of perf script's output that follow the event's name. In perf's order they are:
 *
 *	flags trace addr data_src weight cgroup, then the sampled address or the callchain,
 *	then the trailer: registers, branches, the instruction, phys_addr, page sizes and ipc.
 *
 * After a callchain, the trailer has a line of its own in place of the empty one.
 */
#pragma once

#include "words.h"

#define INLINED_MARK " (inlined)"

/* Fields that a profile has no place for. Those that are printed alike share a bit. */
enum unused_field {
	UNUSED_GUEST = 1 << 0,
	UNUSED_DATA_SOURCE = 1 << 1,
	UNUSED_WEIGHT = 1 << 2,
	UNUSED_BRANCH_TARGET = 1 << 3,
	UNUSED_REGISTERS = 1 << 4,
	UNUSED_BRANCHES = 1 << 5,
	UNUSED_BRANCH_CODE = 1 << 6,
	UNUSED_BPF_OUTPUT = 1 << 7,
	UNUSED_LENGTH = 1 << 8,
	UNUSED_INSTRUCTION = 1 << 9,
	UNUSED_DISASSEMBLY = 1 << 10,
	UNUSED_PHYSICAL_ADDRESS = 1 << 11,
	UNUSED_PAGE_SIZE = 1 << 12,
	UNUSED_IPC = 1 << 13,
	UNUSED_SOURCE_CODE = 1 << 14,
	UNUSED_METRIC = 1 << 15,
};

/* The spans point into the line, and are empty where it has no such field. */
struct fields {
	struct text_span trace; /* or flags, callindent or synth, which are free text too */
	struct text_span cgroup;
	struct text_span frame; /* the sampled address with its name and object */
	u64 data_address;
	u32 unused;
};

/* Parses the @rest of a heading. If the sample @has_stack, @rest holds no sampled address. */
MUST_CHECK struct error *fields_parse(const char *rest, bool has_stack, struct fields *fields);
/* Whether @rest holds a sampled address in perf's own columns. */
bool fields_have_address(const char *rest);

/* Returns the unused fields that @line consists of, or 0 if it is anything else. */
u32 fields_of_line(const char *line);
/*
 * Returns the length of the "  file.c:12 (inlined)" that @line begins with, or 0. Adds the fields
 * that follow it to @unused.
 */
size_t fields_source_line(const char *line, u32 *unused);

/* The names that `perf script -F` has for @unused. The caller frees the text. */
char *fields_name(u32 unused);
