/*
 * The unwind tables that the kernel holds for a walker. They take a fixed amount
 * of memory, and the one that was used longest ago makes way for a new one.
 * One thread at a time may call these, and it need not be the walker's.
 */
#pragma once

#include <sprof/record/bpf_walker.h>

#define BPF_TABLE_WORD_LIMIT ((size_t)BLOCK_COUNT * BLOCK_WORDS)

struct bpf_tables;

/* @walker must outlive the result. */
MUST_CHECK struct error *bpf_tables_create(struct bpf_walker *walker, struct bpf_tables **created);
void bpf_tables_destroy(struct bpf_tables *tables);

/* What a table is for. */
struct table_name {
	u64 file_key; /* as walks know the file, or VDSO_FILE_KEY */
	u64 content; /* the caller's hash of what is in it */
};

/* Gives the key by which walks know the file that is open as @fd. */
MUST_CHECK bool bpf_tables_file_key(struct bpf_tables *tables, int fd, u64 *key);

bool bpf_tables_contain(const struct bpf_tables *tables, struct table_name name);

/*
 * Loads a table, in place of any other for the same file. Returns false if there
 * is no room: tables that are in use are never evicted, nor any unless @may_evict.
 */
bool bpf_tables_add(struct bpf_tables *tables, struct table_name name,
		    const struct table_layout *layout, const u32_vec *words, bool may_evict);

/* Call it about once a second. A table is in use if a walk needed it in the last two ticks. */
void bpf_tables_tick(struct bpf_tables *tables);
