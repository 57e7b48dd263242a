/* The table page: table_page.c handles its keys, and table_draw.c draws it. */
#pragma once

#include "list.h"
#include "outline.h"

struct table_page {
	struct page page;
	struct outline outline;
	struct list list;
	char *search; /* NULL for all rows */
	bool show_objects; /* of the frames in trees */
	bool hide_heading;
	u32 hidden_columns; /* scrolled out of sight on the left */
};

u32 table_count_columns(const struct table_page *table);
void table_draw(struct page *page, struct area area);
/* Writes every line, in sight or not, as plain text. */
void table_print(struct page *page, struct output *out);
