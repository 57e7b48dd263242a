/* Deciding whether a file is the one that a recording means. */
#pragma once

#include "elf_file.h"
#include "table.h"

/* How a file was reached, which says how much else has to agree. */
enum route {
	ROUTE_MAPPED, /* the process's link to what it maps */
	ROUTE_PROGRAM, /* its link to what it runs */
	ROUTE_THEIR_ROOT, /* the path, under its root */
	ROUTE_OUR_ROOT, /* the path, under ours */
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
 * perf lists the build ids that paths have when it stops. This is true if the file
 * at the path had by then taken the place of the one that was mapped.
 */
bool identity_is_superseded(const struct object_entry *entry, const struct elf_file *file);
