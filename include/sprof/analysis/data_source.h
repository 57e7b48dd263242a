/* Spells the parts of a sample's data source, a union perf_mem_data_src, in the words of perf 6.1. */
#pragma once

#include <sprof/base/output.h>

enum source_part {
	SOURCE_OPERATION, /* "LOAD" */
	SOURCE_LEVEL, /* "L3 miss" */
	SOURCE_SNOOP,
	SOURCE_TLB,
	SOURCE_LOCK,
	SOURCE_BLOCK,
	SOURCE_PART_COUNT,
};

/* The bits of @source that belong to @part. */
u64 data_source_part(u64 source, enum source_part part);
void data_source_write_part(struct output *out, u64 source, enum source_part part);
/* Every part after its label: "|OP LOAD|LVL L3 miss|SNP None|...". */
void data_source_write(struct output *out, u64 source);

/* "4K", "2M", or "N/A" for 0. */
void page_size_write(struct output *out, u64 size);
