/*
 * The code that a JIT compiler has announced, over time. An address can be reused,
 * and a perf map has no times, so each entry carries what is known of when it was
 * written. Where that does not settle which entry a sample ran, it gets no name.
 */
#pragma once

#include <sprof/base/cursor.h>
#include <sprof/base/strpool.h>

#define TIME_UNBOUNDED (~0ULL)

struct jit_entry {
	u64 start;
	u64 end;
	u64 earliest; /* it was announced between these two times */
	u64 latest;
	u64 from; /* its process had the pid between these two */
	u64 until;
	str_id name;
};

/* Zero-initialise. */
struct jit_table {
	VEC(struct jit_entry) entries; /* in the order of announcement */
	struct strpool names;
	VEC(struct jit_node {
		u64 start;
		u64 reach; /* the highest end in its subtree */
		u32 entry;
	}) tree; /* sorted; the root of each span is its middle */
	u32_vec matches;
};

/* Adds a copy of @entry under @name, unless it is empty or the table is at its limit. */
void jit_table_add(struct jit_table *table, const struct jit_entry *entry, const char *name,
		   size_t length);
/* The indices of the entries that hold @address, rising. Valid until the next call. */
const u32_vec *jit_table_matches(struct jit_table *table, u64 address);
/* The index of the entry that ran at @address at @time, or NO_ID. */
u32 jit_table_find(struct jit_table *table, u64 address, u64 time, bool *depends_on_time);
/* Adds the entries that hold any of @addresses to @selected. */
void jit_table_select(struct jit_table *table, const u64_vec *addresses,
		      struct jit_table *selected);
/* Leaves @table empty and usable. */
void jit_table_deinit(struct jit_table *table);

/* Adds the whole lines of a perf map, with the times of @when. Returns their length. */
size_t jit_table_parse_map(struct jit_table *table, char *text, size_t size,
			   const struct jit_entry *when);

/* A place in a jitdump file. Zero-initialise. */
struct jitdump_reader {
	u64 offset;
	bool use_times; /* samples are on CLOCK_MONOTONIC */
	struct u64_map name_by_index;
};

/* Adds the whole records of @fd from the reader's place up to @size. */
void jit_table_parse_dump(struct jit_table *table, struct jitdump_reader *reader, int fd, u64 size,
			  const struct jit_entry *when);
