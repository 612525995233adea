#include "tui/screens/review_syntax.h"

#include <sys/wait.h>

#include "core/util/loop.h"

#define SETTLE_MS 40 /* Nothing runs for a file that the user only passes. */
#define WAIT_MS 30000

static void reap(evutil_socket_t ended, short what UNUSED, void *pid)
{
	waitpid((pid_t)(intptr_t)pid, NULL, 0);
	close(ended);
}

void diff_syntax_free(struct diff_syntax *self)
{
	pid_t pid = self->highlight.pid;
	int ended = self->highlight.ended;

	loop_drop(&self->waiting);
	if (pid) {
		highlight_cancel(&self->highlight);
		event_base_once(self->model->app->loop, ended, EV_READ, reap, (void *)(intptr_t)pid,
				NULL);
	}
	buffer_free(&self->classes);
	free(self->key);
	self->key = NULL;
}

/* A failure is reported only after the user has asked for colours. */
static void report(struct diff_syntax *self, int result, const struct error *err)
{
	if (result < 0 && self->reports_failure)
		app_message(self->model->app, LOOK_WARNING, "No syntax colours: %s", err->message);
	self->reports_failure = false;
}

static void on_ended(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct diff_syntax *self = context;
	struct error err;

	loop_drop(&self->waiting);
	report(self, highlight_finish(&self->highlight, 0, &self->classes, &err), &err);
	app_redraw(self->model->app);
}

static void start(struct diff_syntax *self, const struct change *change)
{
	const struct app *app = self->model->app;
	enum highlighter chosen = app->settings->highlighter;
	const struct timeval limit = loop_duration(WAIT_MS);
	struct error err;
	int result = highlight_start(&self->highlight,
				     chosen == HIGHLIGHTER_OFF ? HIGHLIGHTER_AUTO : chosen, change,
				     self->model->session->workspace, &err);

	if (result <= 0) {
		report(self, result, &err);
		return;
	}
	self->waiting = event_new(app->loop, self->highlight.ended, EV_READ, on_ended, self);
	event_add(self->waiting, &limit);
}

/* The next draw starts the highlighter, since only then is the change known to be still open. */
static void on_settled(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct diff_syntax *self = context;

	loop_drop(&self->waiting);
	self->is_due = true;
	app_redraw(self->model->app);
}

static bool is_wanted(const struct app *app)
{
	return theme_has_syntax(&app->canvas.theme) &&
	       (app->settings->highlighter != HIGHLIGHTER_OFF) != app->is_syntax_toggled;
}

void diff_syntax_follow(struct diff_syntax *self, const struct change *change)
{
	const struct model *model = self->model;
	scoped_free char *key = NULL;

	if (change && change->edits.count && is_wanted(model->app))
		key = xasprintf("%s %s %s", change->old.state.digest.hex,
				change->new.state.digest.hex, change->path);
	if (text_equal(key, self->key)) {
		if (self->is_due)
			start(self, change);
		self->is_due = false;
		return;
	}
	diff_syntax_free(self);
	self->is_due = false;
	if (!key)
		return;
	self->key = xstrdup(key);
	self->waiting = evtimer_new(model->app->loop, on_settled, self);
	loop_soon(self->waiting, SETTLE_MS);
}

void diff_syntax_toggle(struct diff_syntax *self)
{
	struct app *app = self->model->app;

	if (!theme_has_syntax(&app->canvas.theme)) {
		app_message(app, LOOK_TEXT, "This theme or terminal has no syntax colours");
		return;
	}
	diff_syntax_free(self);
	app->is_syntax_toggled = !app->is_syntax_toggled;
	self->reports_failure = is_wanted(app);
	app_message(app, LOOK_TEXT, "Syntax colours are %s", is_wanted(app) ? "on" : "off");
}
