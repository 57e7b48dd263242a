/* All that one object says of how to unwind its code. It keeps no file open. */
#pragma once

#include "code/code.h"
#include "frames.h"

struct rule_source;

/* Returns NULL if @object cannot be read. @object must outlive the result. */
struct rule_source *rule_source_create(struct object *object);
/* Accepts NULL. */
void rule_source_destroy(struct rule_source *source);
DEFINE_AUTO(struct rule_source, rule_source_destroy)

const struct arch *rule_source_arch(const struct rule_source *source);
const elf_segment_vec *rule_source_segments(const struct rule_source *source);
struct code *rule_source_code(const struct rule_source *source);
/* Roughly the bytes that it holds. */
size_t rule_source_size(const struct rule_source *source);

/* Where a rule came from, for the walk that tracks every register. */
struct rule_origin {
	const struct cfi_reader *row; /* valid until the next query; may be NULL */
	bool after_clone;
};

/* Answers @query, with RULE_NONE only in 32-bit code that nothing describes. */
struct rule_origin rule_source_query(struct rule_source *source, struct rule_query *query);
