/*
 * The cache of unwind tables in a walker's BPF maps. It grows up to a limit, and then evicts the
 * least recently used table. Any one thread at a time may call these functions.
 */
#pragma once

#include <sprof/record/bpf_walker.h>

#define BPF_TABLE_WORD_LIMIT (32 * MIB / sizeof(u32))

struct bpf_tables;

/* @walker must outlive the result. */
MUST_CHECK struct error *bpf_tables_create(struct bpf_walker *walker, struct bpf_tables **created);
void bpf_tables_destroy(struct bpf_tables *tables);

/* The identity of a table. */
struct table_name {
	u64 file_key; /* the key under which BPF looks the file up, or VDSO_FILE_KEY */
	u64 content; /* the caller's hash of what is in it */
};

/* Gives the key by which walks know the file that is open as @fd. */
MUST_CHECK bool bpf_tables_file_key(struct bpf_tables *tables, int fd, u64 *key);

bool bpf_tables_contain(const struct bpf_tables *tables, struct table_name name);

/*
 * Loads a table, in place of any other for the same file. Returns false if there is no room: only
 * idle tables are evicted, and only if @may_evict.
 */
bool bpf_tables_add(struct bpf_tables *tables, struct table_name name,
		    const struct table_layout *layout, const u32_vec *words, bool may_evict);

/* Call it about once a second. A table is in use if a walk needed it in the last two ticks. */
void bpf_tables_tick(struct bpf_tables *tables);
