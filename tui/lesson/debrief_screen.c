#include "tui/lesson/debrief_screen.h"

#include "core/util/clock.h"
#include "tui/lesson/debrief.h"
#include "tui/screens/presenter.h"

#define COLUMNS_MAX 100
#define CHANGE_OF_SCREEN_MS 400

struct debrief_screen {
	struct ui_view view;
	const struct lesson *lesson;
	struct debrief text;
	size_t page, pages;
	int height, status;
};

/* Returns the line after the page that starts at `first`. A paragraph stays whole if it can. */
static size_t page_end(const struct debrief_screen *self, size_t first)
{
	size_t limit = first + (size_t)self->height;

	if (limit >= self->text.count)
		return self->text.count;
	for (size_t end = limit; end > first; end--)
		if (self->text.lines[end].may_start_page)
			return end;
	return limit;
}

static void update(struct ui_view *view)
{
	struct debrief_screen *self = (struct debrief_screen *)view;

	debrief_free(&self->text);
	debrief_compose(&self->text, self->lesson,
			(size_t)MIN(MAX(view->app->width, APP_COLUMNS_MIN), COLUMNS_MAX) - 1);
	self->height = MAX(view->app->height, APP_ROWS_MIN) - 2;
	self->pages = 0;
	for (size_t first = 0; first < self->text.count; first = page_end(self, first))
		self->pages++;
	self->page = MIN(self->page, self->pages - 1);
}

static void draw(struct ui_view *view, struct rect area UNUSED)
{
	const struct debrief_screen *self = (struct debrief_screen *)view;
	size_t first = 0;

	for (size_t page = 0; page < self->page; page++)
		first = page_end(self, first);
	for (size_t at = first, end = page_end(self, first); at < end; at++) {
		struct row_writer out = app_row(view->app, (int)(at - first));

		row_text(&out, self->text.lines[at].is_heading ? LOOK_FOCUS : LOOK_TEXT,
			 self->text.lines[at].text);
	}
}

static void footer(struct ui_view *view, struct row_writer *out)
{
	const struct debrief_screen *self = (struct debrief_screen *)view;
	const struct keymap *keymap = &view->app->settings->keymap;

	row_right(out, LOOK_STRONG, 0, " page %zu of %zu ", self->page + 1, self->pages);
	if (self->page + 1 < self->pages)
		app_hint_key(out, keymap->keys[ACT_OPEN][0], "next");
	if (self->page)
		app_hint_key(out, keymap->keys[ACT_UP][0], "back");
	app_hint(view->app, out, ACT_LESSON_RESTART, ACT_QUIT);
}

static void act(struct ui_view *view, enum act act)
{
	struct debrief_screen *self = (struct debrief_screen *)view;

	if (act == ACT_LESSON_RESTART)
		self->status = EXIT_RESTART;
	if (act == ACT_LESSON_RESTART || act == ACT_QUIT)
		app_quit(view->app);
	else if (act == ACT_UP || act == ACT_PAGE_UP)
		self->page -= self->page > 0;
	else if (act == ACT_OPEN || act == ACT_DOWN || act == ACT_PAGE_DOWN ||
		 act == ACT_LESSON_STEP)
		self->page += self->page + 1 < self->pages;
}

static void release(struct ui_view *view)
{
	debrief_free(&((struct debrief_screen *)view)->text);
}

int debrief_show(const struct lesson *lesson, const struct settings *settings, struct error *err)
{
	/* The prefix is no key here, so a lesson's keys work with it and without it. */
	static const struct view_ops ops = {
		.groups = { GROUP_LESSON, GROUP_LIST },
		.draw = draw,
		.footer = footer,
		.act = act,
		.update = update,
		.free = release,
	};
	struct debrief_screen self = { .lesson = lesson };
	scoped_app app = { 0 };

	if (app_open(&app, settings, err) < 0)
		return -1;
	app_push(&app, &self.view, &ops);
	app.ignore_keys_until_ms = clock_steady_ms() + CHANGE_OF_SCREEN_MS;
	app_run(&app);
	return self.status;
}
