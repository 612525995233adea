#include "tui/widgets/dialog.h"

#include <stdarg.h>

#include "tui/widgets/editor.h"
#include "tui/widgets/list.h"

#define WIDTH_MIN 44
#define WIDTH_MAX 110

/* A slice is the part of a line that fits on one row. */
struct slice {
	size_t line, from, length;
};

struct dialog_view {
	struct ui_view view;
	struct dialog dialog;
	char *title, *query;
	struct slice *slices;
	size_t slice_count;
	int width, label_width; /* The slices were cut for these widths. */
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

void page_add_each(struct page *page, enum look look, const char *prefix,
		   const struct strlist *lines)
{
	for (size_t i = 0; i < lines->count; i++)
		page_add(page, look, "%s%s", prefix, lines->items[i]);
}

void page_add_gap(struct page *page)
{
	page_add(page, LOOK_TEXT, "%s", "");
}

void page_field(struct page *page, const char *label, const char *text)
{
	if (text && *text)
		page_fieldf(page, label, "%s", text);
}

void page_fieldf(struct page *page, const char *label, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	*array_push(page->lines, page->count) =
		(struct page_line){ LOOK_TEXT, xstrdup(label), xvasprintf(format, arguments),
				    .is_prose = true };
	va_end(arguments);
}

void page_free(struct page *page)
{
	for (size_t i = 0; i < page->count; i++) {
		free(page->lines[i].label);
		free(page->lines[i].text);
		free(page->lines[i].changed);
	}
	free(page->lines);
}

void dialog_free(struct dialog *dialog)
{
	page_free(&dialog->page);
	if (dialog->data)
		(dialog->free_data ?: free)(dialog->data);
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

static void draw_slice(const struct dialog_view *self, struct row_writer *out,
		       const struct slice *slice)
{
	const struct page_line *line = &self->dialog.page.lines[slice->line];
	int start = ++out->x;

	out->right--;
	if (line->label && !slice->from)
		row_text(out, LOOK_KEY, line->label);
	out->x = start + (line->label ? self->label_width : 0);
	out->tab_origin = self->dialog.is_code && !line->is_prose ? out->x : 0;
	out->highlight = self->query;
	for (size_t at = slice->from, to = at + slice->length, end; at < to; at = end) {
		enum look look = line->look;

		for (end = line->changed ? at + 1 : to;
		     end < to && line->changed[end] == line->changed[at];)
			end++;
		if (line->changed && line->changed[at])
			look = look == LOOK_ADDED ? LOOK_ADDED_WORD : LOOK_REMOVED_WORD;
		row_bytes(out, look, line->text + at, end - at);
	}
}

static void draw(struct ui_view *view, struct rect area)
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
		row_right(&title, LOOK_FAINT, 0, " %zu-%zu of %zu ", self->list.top + 1,
			  self->list.top + (size_t)box.height, self->slice_count);
	for (size_t at = self->list.top;
	     at < MIN(self->slice_count, self->list.top + (size_t)box.height); at++) {
		struct row_writer out =
			row_start(canvas, box, (int)(at - self->list.top),
				  self->dialog.selectable && at == self->list.cursor ? LOOK_SELECTED
										     : LOOK_TEXT);

		draw_slice(self, &out, &self->slices[at]);
	}
}

static void footer(struct ui_view *view, struct row_writer *out)
{
	const struct dialog_view *self = (struct dialog_view *)view;

	for (const struct choice *choice = self->dialog.choices; choice->key; choice++)
		app_hint_key(out, choice->key, choice->label);
	app_hint(view->app, out, ACT_BACK);
	if (self->slice_count > (size_t)self->list.height || self->dialog.selectable)
		app_hint(view->app, out, ACT_DOWN, ACT_UP, ACT_SEARCH,
			 self->query ? ACT_NEXT_MATCH : ACT_NONE);
}

static bool on_input(struct ui_view *view, const struct input *input)
{
	struct dialog_view *self = (struct dialog_view *)view;
	struct dialog dialog = self->dialog;

	for (const struct choice *choice = dialog.choices; input->kind == INPUT_KEY && choice->key;
	     choice++) {
		if (choice->key != input->key)
			continue;
		dialog.cursor = self->list.cursor;
		self->dialog = (struct dialog){ 0 };
		app_pop(view->app);
		dialog.chosen(&dialog, input->key);
		dialog_free(&dialog);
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
	app_message(self->view.app, LOOK_WARNING, "No further match");
}

static void on_query(struct editor *editor, const char *text)
{
	struct dialog_view *self = editor->owner;

	free(self->query);
	self->query = text && *text ? xstrdup(text) : NULL;
	if (self->query)
		find(self, 1, 0);
}

static void act(struct ui_view *view, enum act act)
{
	struct dialog_view *self = (struct dialog_view *)view;

	if (act == ACT_BACK || act == ACT_QUIT || (act == ACT_OPEN && !self->dialog.choices->key))
		app_pop(view->app);
	else if (act == ACT_SEARCH)
		editor_open(view->app,
			    &(struct editor){ "Search:", .done = on_query, .owner = self });
	else if (act == ACT_NEXT_MATCH || act == ACT_PREVIOUS_MATCH)
		find(self, act == ACT_NEXT_MATCH ? 1 : -1, act == ACT_NEXT_MATCH ? 1 : -1);
	else
		list_act(&self->list, act == ACT_FOLD ? ACT_PAGE_DOWN : act);
}

static void release(struct ui_view *view)
{
	struct dialog_view *self = (struct dialog_view *)view;

	dialog_free(&self->dialog);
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
		.input = on_input,
		.act = act,
		.free = release,
	};
	struct dialog_view *self = xcalloc(1, sizeof(*self));

	self->dialog = *dialog;
	self->title = xstrdup(dialog->title);
	self->list.scrolls = !dialog->selectable;
	app_push(app, &self->view, &ops);
	if (dialog->if_empty && !dialog->page.count) {
		app_pop(app);
		app_message(app, LOOK_TEXT, "%s", dialog->if_empty);
	}
}

void dialog_error(struct app *app, const struct error *err)
{
	struct dialog dialog = { .title = "Error" };

	page_add(&dialog.page, LOOK_WARNING, "%s", err->message);
	dialog_open(app, &dialog);
}

void dialog_warnings(struct app *app, const char *title, const struct strlist *warnings)
{
	struct dialog dialog = { .title = title };

	page_add_each(&dialog.page, LOOK_WARNING, "", warnings);
	if (warnings->count)
		dialog_open(app, &dialog);
}

static void add_help(const struct app *app, struct page *page, enum key_group group)
{
	if (page->count)
		page_add_gap(page);
	page_add(page, LOOK_STRONG, "%s",
		 group == GROUP_SESSION && !app->bottom->ops->prefixed ? "Panes"
								       : key_groups[group].title);
	for (enum act act = ACT_NONE + 1; act < ACTS; act++) {
		const struct key_names names = keymap_names(&app->settings->keymap, act);

		if (bindings[act].group == group && *names.text &&
		    (!app->top->ops->offers || app->top->ops->offers(act)))
			page_field(page, names.text, bindings[act].help);
	}
}

void dialog_help(struct app *app)
{
	enum key_group own = app->top->ops->groups[0];
	struct dialog dialog = { .title = "Keys" };

	if (app->bottom->ops->prefixed)
		page_field(&dialog.page, key_text(app->settings->keymap.prefix).text,
			   "The prefix. Other keys reach the assistant; twice sends this one");
	if (own >= GROUP_REVIEW)
		add_help(app, &dialog.page, own);
	if (own == GROUP_COMPARE)
		add_help(app, &dialog.page, GROUP_REVIEW);
	if (app->in_lesson)
		add_help(app, &dialog.page, GROUP_LESSON);
	for (enum key_group group = GROUP_PROMPT; group <= GROUP_SCROLL; group++)
		if (group == GROUP_LIST || app->bottom->ops->prefixed ||
		    (own == GROUP_REPLAY && group != GROUP_PROMPT))
			add_help(app, &dialog.page, group);
	if (app->cover)
		add_help(app, &dialog.page, GROUP_PROMPT);
	dialog_open(app, &dialog);
}
