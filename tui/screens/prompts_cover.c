#include "tui/screens/prompts_cover.h"

#include "tui/screens/prompts_draw.h"

struct cover {
	struct ui_view view;
	struct prompt_bar bar;
};

static void overlay(struct ui_view *view, struct rect screen)
{
	struct prompt_bar *bar = &((struct cover *)view)->bar;
	struct app *app = view->app;
	struct rect above_messages = screen;
	struct row_writer out;
	int rows = 0;

	above_messages.height--;
	if (bar->shown.id)
		rows = above_messages.height - 1 -
		       prompts_draw(bar, above_messages, PAUSE_BAR_NONE);
	if (rows != app->cover_rows)
		app_redraw(app);
	app->cover_rows = rows;
	if (!rows || (!app->prefixed && !prompts_show_details(bar)))
		return;
	out = app_row(app, screen.height - 1);
	prompts_hint_prefix(bar, &out);
	prompts_hint(bar, &out);
}

static void prefixed(struct ui_view *view, uint32_t key)
{
	const struct keymap *keymap = &view->app->settings->keymap;
	const enum act answer = keymap_find(keymap, GROUP_PROMPT, key);

	if (answer)
		prompts_act(&((struct cover *)view)->bar, answer);
	else if (keymap_find(keymap, GROUP_LIST, key) == ACT_HELP && view->app->top->ops->help)
		view->app->top->ops->help(view->app);
}

static void release(struct ui_view *view)
{
	prompts_close(&((struct cover *)view)->bar);
	free(view);
}

void prompts_cover(struct app *app)
{
	static const struct view_ops ops = { .free = release,
					     .prefixed = prefixed,
					     .overlay = overlay };
	struct cover *self = xcalloc(1, sizeof(*self));

	self->view = (struct ui_view){ &ops, .app = app };
	self->bar.queue.app = app;
	prompts_watch_others(&self->bar);
	app->cover = &self->view;
}
