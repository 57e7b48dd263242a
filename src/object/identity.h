/* Deciding whether a file is the one that a recording means. */
#pragma once

#include "elf_file.h"
#include "table.h"

/* How a file was reached, which says how much else has to agree. */
enum route {
	ROUTE_MAPPED, /* /proc/PID/map_files */
	ROUTE_PROGRAM, /* /proc/PID/exe */
	ROUTE_THEIR_ROOT, /* the path, under the process's root */
	ROUTE_OUR_ROOT, /* the path, under sprof's root */
	ROUTE_COUNT,
};

/* Returns a descriptor of a regular file, or -1. Its identity is not checked. */
int route_open(enum route route, const struct process_mapping *mapping, const char *path);

/* Returns a descriptor of a copy of the vDSO at @path, or -1. @mapping may be NULL. */
int vdso_open(const char *path, const struct process_mapping *mapping);

/* Fails, saying how, unless @file is that of @entry. */
MUST_CHECK struct error *identity_check(const struct object_entry *entry,
					const struct elf_file *file);

/*
 * Whether the mapped file was replaced at its path before the recording ended. perf reads build ids
 * from the paths when it stops, so it then lists the id of the replacement.
 */
bool identity_is_superseded(const struct object_entry *entry, const struct elf_file *file);
