/* The annotation page: annotation_page.c handles its keys, and annotation_draw.c draws it. */
#pragma once

#include "list.h"
#include "page.h"

/* A source line if @instruction is NO_ID. */
struct code_row {
	u32 instruction;
	u32 source;
};

/* These two are in the order in which perf's keys go through them. */
enum code_figure {
	CODE_PERCENT,
	CODE_PERIOD,
	CODE_SAMPLES,
	CODE_FIGURE_COUNT,
};

enum code_offsets {
	OFFSETS_OF_ALL,
	OFFSETS_OF_TARGETS,
	OFFSETS_OF_TARGETS_AND_CALLS,
	OFFSETS_COUNT,
};

struct code_style {
	enum code_figure figure;
	enum code_offsets offsets;
	bool is_global; /* percentages are of the whole view, and not of the function */
	bool by_hits; /* and of the number of samples, and not of their weight */
	bool source_only;
	bool show_addresses;
	bool show_jump_counts;
	bool show_paths;
	bool hide_arrows;
	bool hide_places; /* the file and line before a source line's text */
};

struct annotation_page {
	struct page page;
	struct annotation annotation;
	u32 *jump_counts; /* by instruction: the jumps that lead to it */
	VEC(struct code_row) rows;
	struct list list;
	struct code_style style;
	bool is_placed; /* the cursor has been put on the hottest row */
	char *search;
};

static inline struct annotation_page *code_of(struct page *page)
{
	return (struct annotation_page *)page;
}

static inline const struct annotation_instruction *instruction_at(
	const struct annotation_page *code, u32 index)
{
	return &code->annotation.instructions.data[index];
}

/* NULL for a source line among instructions, which would show their weight twice. */
const struct annotation_weight *code_row_weight(const struct annotation_page *code, size_t index);
/* The row that shows @instruction, or its source line. */
size_t code_row_of(const struct annotation_page *code, u32 instruction);
/* Sets @hot to the rows that have samples, hottest first. */
void code_rank_rows(struct annotation_page *code, u32_vec *hot);

void code_draw(struct page *page, struct area area);
void code_draw_title(struct page *page, struct pen *pen);
/* Writes every row, in sight or not, as plain text. */
void code_print(struct page *page, struct output *out);
