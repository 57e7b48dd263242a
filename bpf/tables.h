/* The unwind tables that the recorder loads (src/record/bpf/tables.c), and the search of one. */
#pragma once

#include "kernel.h"

#include <sprof/arch/table_search.h>

struct block {
	u32 words[BLOCK_WORDS];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, FIRST_ARRAY_BLOCKS);
	__type(key, u32);
	__type(value, struct block);
} first_blocks SEC(".maps");

struct later_array {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE | BPF_F_INNER_MAP);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(u32));
	__uint(value_size, sizeof(struct block));
};

/* By the array's number, so the first entry stays empty. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, BLOCK_ARRAYS);
	__type(key, u32);
	__array(values, struct later_array);
} later_blocks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, TABLE_COUNT);
	__type(key, u64);
	__type(value, struct table_entry);
} tables SEC(".maps");

struct table_memory {
	void *blocks;
	u32 first_block;
};

INLINE struct block *table_block(const struct table_memory *memory, u32 position)
{
	u32 number = memory->first_block + position / BLOCK_WORDS;

	return bpf_map_lookup_elem(memory->blocks, &number);
}

INLINE u32 table_word(struct table_memory *memory, u32 position)
{
	const struct block *block = table_block(memory, position);

	return block ? block->words[position % BLOCK_WORDS] : 0;
}

INLINE void table_search_array(void *blocks, const struct table_entry *table, u64 offset,
			       struct unwind_rule *rule)
{
	struct table_memory memory = { blocks, table->first_block };
	u32 position = table_search(&memory, &table->layout, offset);
	const struct block *block = table_block(&memory, position);

	if (position && block)
		*rule = *(const struct unwind_rule *)&block
				 ->words[position & (BLOCK_WORDS - TABLE_RULE_WORDS)];
}

/* Sets @rule if @table has one for the file offset @offset. */
INLINE void table_find_rule(const struct table_entry *table, u64 offset, struct unwind_rule *rule)
{
	u32 array = table->array;
	void *blocks;

	/* The kernel inlines a look-up only where it is always of the same map. */
	if (!array) {
		table_search_array(&first_blocks, table, offset, rule);
		return;
	}
	blocks = bpf_map_lookup_elem(&later_blocks, &array);
	if (blocks)
		table_search_array(blocks, table, offset, rule);
}
