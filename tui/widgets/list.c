#include "tui/widgets/list.h"

void list_fit(struct list *list, size_t count, int height)
{
	size_t window = (size_t)MAX(height, 1), last_top = count > window ? count - window : 0;

	list->count = count;
	list->height = (int)window;
	list->cursor = list->follow || list->cursor >= count ? count - (count > 0) : list->cursor;
	if (list->scrolls)
		list->top = list->cursor = MIN(list->cursor, last_top);
	if (list->cursor >= list->top + window)
		list->top = list->cursor - window + 1;
	list->top = MIN(MIN(list->top, list->cursor), last_top);
}

void list_move(struct list *list, long rows)
{
	list->cursor = (size_t)MAX((long)list->cursor + rows, 0);
	list->follow = false;
	list_fit(list, list->count, list->height);
}

bool list_act(struct list *list, enum act act)
{
	long distance = act <= ACT_UP	     ? 1
			: act <= ACT_PAGE_UP ? MAX(list->height - 1, 1)
					     : (long)list->count;

	if (act < ACT_DOWN || act > ACT_LAST)
		return false;
	list_move(list, act == ACT_DOWN || act == ACT_PAGE_DOWN || act == ACT_LAST ? distance
										   : -distance);
	return true;
}

bool list_wheel(struct list *list, const struct input *input)
{
	if (input->kind != INPUT_MOUSE ||
	    (input->button != MOUSE_WHEEL_UP && input->button != MOUSE_WHEEL_DOWN))
		return false;
	list_move(list, input->button == MOUSE_WHEEL_UP ? -WHEEL_ROWS : WHEEL_ROWS);
	return true;
}
