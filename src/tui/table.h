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
};

void table_draw(struct page *page, struct area area);
