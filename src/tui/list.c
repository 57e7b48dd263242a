#include "list.h"

#define SHIFT_STEP 8

static size_t step_back(size_t row, size_t count)
{
	return row > count ? row - count : 0;
}

void list_move(struct list *list, int key)
{
	size_t page = MAX(list->height, 1);

	switch (key) {
	case PRESS_UP:
		list->cursor = step_back(list->cursor, 1);
		break;
	case PRESS_DOWN:
		list->cursor++;
		break;
	case PRESS_PAGE_UP:
		list->cursor = step_back(list->cursor, page);
		list->top = step_back(list->top, page);
		break;
	case PRESS_PAGE_DOWN:
	case ' ':
		list->cursor += page;
		list->top += page;
		break;
	case PRESS_HOME:
		list->cursor = 0;
		list->shift = 0;
		break;
	case PRESS_END:
		list->cursor = list->count;
		break;
	case PRESS_LEFT:
		list->shift = MAX(list->shift - SHIFT_STEP, 0);
		break;
	case PRESS_RIGHT:
		list->shift += list->is_cut ? SHIFT_STEP : 0;
		break;
	default:
		break;
	}
	list->cursor = MIN(list->cursor, step_back(list->count, 1));
}

void list_jump(struct list *list, size_t row)
{
	list->cursor = row;
	if (row < list->top || row >= list->top + list->height)
		list->top = step_back(row, list->height / 2);
}

size_t list_fit(struct list *list, int height)
{
	list->height = (size_t)MAX(height, 0);
	list->cursor = MIN(list->cursor, step_back(list->count, 1));
	list->top = MIN(list->top, step_back(list->count, list->height));
	list->top = MAX(list->top, step_back(list->cursor + 1, list->height));
	list->top = MIN(list->top, list->cursor);
	return MIN(list->top + list->height, list->count);
}
