#include "tui/widgets/dialog.h"

#include <stdarg.h>
#include <stdio.h>

#include "tui/widgets/editor.h"
#include "tui/widgets/list.h"

#define WIDTH_MIN 44
#define WIDTH_MAX 110

/* As much of a line as fits on a row. */
struct slice {
	size_t line, from, length;
};

struct dialog_view {
	struct view view;
	struct dialog dialog;
	char *title, *query;
	struct slice *slices;
	size_t slice_count;
	int width, label_width; /* For which the slices were cut. */
	struct list list;
};

void page_add(struct page *page, enum look look, const char *format, ...)
{
	struct page_line *line = array_push(page->lines, page->count);
	va_list arguments;

	line->look = look;
	va_start(arguments, format);
	line->text = xvasprintf(format, arguments);
	va_end(arguments);
}

void page_field(struct page *page, const char *label, const char *text)
{
	if (text && *text)
		*array_push(page->lines, page->count) =
			(struct page_line){ LOOK_TEXT, xstrdup(label), xstrdup(text),
					    .is_prose = true };
}

void page_free(struct page *page)
{
	for (size_t i = 0; i < page->count; i++) {
		free(page->lines[i].label);
		free(page->lines[i].text);
	}
	free(page->lines);
}

static void cut_line(struct dialog_view *self, size_t index)
{
	const struct page_line *line = &self->dialog.page.lines[index];
	const struct canvas *canvas = &self->view.app->canvas;
	bool is_code = self->dialog.is_code && !line->is_prose;
	int room = self->width - (line->label ? self->label_width : 0);
	size_t length = strlen(line->text), from = 0;

	do {
		const char *rest = line->text + from;
		size_t part = self->dialog.selectable ? length
			      : is_code ? text_fit(canvas, rest, length - from, room, true)
					: text_fit_words(canvas, rest, length - from, room);

		*array_push(self->slices, self->slice_count) = (struct slice){ index, from, part };
		from += part;
	} while (from < length);
}

static void cut(struct dialog_view *self, int room)
{
	const struct page *page = &self->dialog.page;
	int wanted = self->dialog.is_code ? room : MAX(WIDTH_MIN, (int)strlen(self->title) + 4);

	for (size_t i = 0; i < page->count; i++)
		if (page->lines[i].label)
			self->label_width =
				MAX(self->label_width, (int)strlen(page->lines[i].label) + 2);
	for (size_t i = 0; i < page->count && wanted < MIN(room, WIDTH_MAX); i++)
		wanted = MAX(wanted, MIN((int)strnlen(page->lines[i].text, WIDTH_MAX) +
						 (page->lines[i].label ? self->label_width : 0),
					 WIDTH_MAX));
	if (self->width == MIN(wanted, room))
		return;
	self->width = MIN(wanted, room);
	self->slice_count = 0;
	for (size_t i = 0; i < page->count; i++)
		cut_line(self, i);
}

static void draw_slice(const struct dialog_view *self, struct row_writer *row_out,
		       const struct slice *slice)
{
	const struct page_line *line = &self->dialog.page.lines[slice->line];
	int start = ++row_out->x;

	row_out->right--;
	if (line->label && !slice->from)
		row_writer_text(row_out, LOOK_KEY, line->label);
	row_out->x = start + (line->label ? self->label_width : 0);
	row_out->tab_origin = self->dialog.is_code && !line->is_prose ? row_out->x : 0;
	row_out->highlight = self->query;
	row_writer_bytes(row_out, line->look, line->text + slice->from, slice->length);
}

static void draw(struct view *view, struct rect area)
{
	struct dialog_view *self = (struct dialog_view *)view;
	const struct canvas *canvas = &view->app->canvas;
	struct rect box;
	struct row_writer title;

	cut(self, area.width - 4);
	box.width = self->width + 4;
	box.height = self->dialog.is_code ? area.height
					  : (int)MIN(self->slice_count + 2, (size_t)area.height);
	box.x = area.x + (area.width - box.width) / 2;
	box.y = area.y + (area.height - box.height) / 2;
	rect_clear(canvas, box);
	box = frame_draw(canvas, box, self->title, true, &title);
	list_fit(&self->list, self->slice_count, box.height);
	if (self->slice_count > (size_t)box.height)
		row_writer_right(&title, LOOK_FAINT, 0, " %zu-%zu of %zu ", self->list.top + 1,
				 self->list.top + (size_t)box.height, self->slice_count);
	for (size_t at = self->list.top;
	     at < MIN(self->slice_count, self->list.top + (size_t)box.height); at++) {
		struct row_writer row_out = row_writer_start(
			canvas, box, (int)(at - self->list.top),
			self->dialog.selectable && at == self->list.cursor ? LOOK_SELECTED
									   : LOOK_TEXT);

		draw_slice(self, &row_out, &self->slices[at]);
	}
}

static void footer(struct view *view, struct row_writer *row_out)
{
	const struct dialog_view *self = (struct dialog_view *)view;

	for (const struct choice *choice = self->dialog.choices; choice && choice->key; choice++)
		app_hint_key(row_out, choice->key, choice->label);
	app_hint(view->app, row_out, (const enum act[]){ ACT_BACK, ACT_NONE });
	if (self->slice_count > (size_t)self->list.height || self->dialog.selectable)
		app_hint(view->app, row_out,
			 (const enum act[]){ ACT_DOWN, ACT_UP, ACT_SEARCH,
					     self->query ? ACT_NEXT_MATCH : ACT_NONE, ACT_NONE });
}

static bool take_input(struct view *view, const struct input *input)
{
	struct dialog_view *self = (struct dialog_view *)view;
	const struct dialog dialog = self->dialog;
	size_t line = self->list.cursor;

	for (const struct choice *choice = dialog.choices;
	     input->kind == INPUT_KEY && choice && choice->key; choice++) {
		if (choice->key != input->key)
			continue;
		json_incref(dialog.data);
		app_pop(view->app);
		dialog.chosen(dialog.owner, dialog.data, input->key, line);
		json_decref(dialog.data);
		return true;
	}
	return list_wheel(&self->list, input);
}

static void find(struct dialog_view *self, long step, long skip)
{
	for (long at = (long)self->list.cursor + skip;
	     self->query && at >= 0 && at < (long)self->slice_count; at += step) {
		const struct slice *slice = &self->slices[at];

		if (!slice->from &&
		    strcasestr(self->dialog.page.lines[slice->line].text, self->query)) {
			list_move(&self->list, at - (long)self->list.cursor);
			return;
		}
	}
	app_say(self->view.app, LOOK_WARNING, "No further match");
}

static void on_query(void *owner, const json_t *data UNUSED, const char *text)
{
	struct dialog_view *self = owner;

	free(self->query);
	self->query = text && *text ? xstrdup(text) : NULL;
	if (self->query)
		find(self, 1, 0);
}

static void act(struct view *view, enum act act)
{
	struct dialog_view *self = (struct dialog_view *)view;

	if (act == ACT_BACK || act == ACT_QUIT || (act == ACT_OPEN && !self->dialog.choices))
		app_pop(view->app);
	else if (act == ACT_SEARCH)
		editor_open(view->app,
			    &(struct editor){ "Search:", .done = on_query, .owner = self });
	else if (act == ACT_NEXT_MATCH || act == ACT_PREVIOUS_MATCH)
		find(self, act == ACT_NEXT_MATCH ? 1 : -1, act == ACT_NEXT_MATCH ? 1 : -1);
	else
		list_act(&self->list, act == ACT_FOLD ? ACT_PAGE_DOWN : act);
}

static void release(struct view *view)
{
	struct dialog_view *self = (struct dialog_view *)view;

	page_free(&self->dialog.page);
	json_decref(self->dialog.data);
	free(self->slices);
	free(self->title);
	free(self->query);
	free(self);
}

void dialog_open(struct app *app, const struct dialog *dialog)
{
	static const struct view_ops ops = {
		.groups = { GROUP_LIST },
		.floats = true,
		.draw = draw,
		.footer = footer,
		.input = take_input,
		.act = act,
		.free = release,
	};
	struct dialog_view *self = xcalloc(1, sizeof(*self));

	self->dialog = *dialog;
	self->title = xstrdup(dialog->title);
	self->list.scrolls = !dialog->selectable;
	app_push(app, &self->view, &ops);
}

void dialog_error(struct app *app, const struct error *err)
{
	struct dialog dialog = { .title = "That did not work" };

	page_add(&dialog.page, LOOK_WARNING, "%s", err->message);
	dialog_open(app, &dialog);
}
