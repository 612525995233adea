#include "tui/screens/joining.h"

#include "core/util/clock.h"
#include "core/util/loop.h"
#include "tui/output/format.h"
#include "tui/widgets/app.h"

#define UNSEEN_MS 200 /* After a shorter wait, the next screen replaces the last one directly. */

struct joining {
	struct ui_view view;
	struct wire *wire;
	struct event *readable;
	struct ipc_notice *attached;
	struct error *err;
	char progress[FORMAT_PROGRESS_MAX];
};

static void draw(struct ui_view *view, struct rect area)
{
	const struct joining *self = (struct joining *)view;
	struct row_writer out = row_start(&view->app->canvas, area, 0, LOOK_HEADER);

	row_text(&out, LOOK_FOCUS, " fumehood");
	out = app_row(view->app, 2);
	row_printf(&out, LOOK_WAITING, "Waiting for the session... %s", self->progress);
}

static void footer(struct ui_view *view, struct row_writer *out)
{
	app_hint(view->app, out, ACT_BACK);
}

static void act(struct ui_view *view, enum act act)
{
	if (act == ACT_BACK)
		app_quit(view->app);
}

/* Returns whether the wait is over. */
static bool on_message(struct joining *self, const struct frame *frame)
{
	scoped_ipc_reply reply = ipc_read_reply(frame);
	scoped_ipc_notice notice = ipc_read_notice(frame);

	if (reply.error)
		error_describe(self->err, EIO, "%s", reply.error);
	if (notice.type == NOTICE_PROGRESS)
		format_progress(self->progress, notice.progress.what,
				(uint64_t)notice.progress.done, (uint64_t)notice.progress.total);
	if (notice.type == NOTICE_ATTACHED)
		*self->attached = ipc_notice_take(&notice);
	return reply.error || self->attached->type == NOTICE_ATTACHED;
}

static void on_readable(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct joining *self = context;
	bool is_open = wire_fill(self->wire) == 0, is_over = false;
	struct frame frame;

	while (!is_over && wire_next(self->wire, &frame) > 0)
		is_over = on_message(self, &frame);
	if (!is_over && !is_open)
		error_describe(self->err, ESRCH, "the session's supervisor has exited");
	if (is_over || !is_open)
		app_quit(self->view.app);
	else
		app_redraw(self->view.app);
}

static void release(struct ui_view *view)
{
	loop_drop(&((struct joining *)view)->readable);
}

int joining_run(const struct settings *settings, struct wire *wire, struct ipc_notice *attached,
		struct error *err)
{
	static const struct view_ops ops = { .groups = { GROUP_LIST },
					     .draw = draw,
					     .footer = footer,
					     .act = act,
					     .free = release };
	struct joining self = { .wire = wire, .attached = attached, .err = err };
	bool was_kept = screen_keep(true);
	struct app app;

	if (app_open(&app, settings, err) == 0) {
		error_describe(err, ECANCELED, "stopped waiting for the session");
		app.hold_until_ms = clock_steady_ms() + UNSEEN_MS;
		app_push(&app, &self.view, &ops);
		self.readable = loop_on_readable(app.loop, wire->fd, on_readable, &self);
		wire_flush(wire);
		app_run(&app);
	}
	app_close(&app);
	screen_keep(was_kept);
	return attached->type == NOTICE_ATTACHED && screen_is_open() ? 0 : -1;
}
