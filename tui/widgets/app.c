#include "tui/widgets/app.h"

#include <signal.h>
#include <stdarg.h>
#include <sys/wait.h>

#include "core/util/clock.h"
#include "core/util/loop.h"
#include "core/util/process.h"
#include "core/util/progress.h"
#include "tui/output/format.h"

#define ESCAPE_MS 15
#define FRAME_MS 25
#define ECHO_MS 50 /* Output that follows a key this closely is drawn at once. */
#define MESSAGE_MS 6000
#define PASTE_BYTES_MAX (16 << 20)

static bool is_too_small(const struct app *app)
{
	return app->width < APP_COLUMNS_MIN || app->height < APP_ROWS_MIN;
}

static void draw_view(struct ui_view *view, struct rect area)
{
	if (view->ops->floats && view->below)
		draw_view(view->below, area);
	if (view->ops->floats)
		screen_place_cursor(-1, 0, 0);
	if (view->ops->draw)
		view->ops->draw(view, area);
}

struct row_writer app_row(const struct app *app, int y)
{
	struct row_writer out =
		row_start(&app->canvas, (struct rect){ .width = app->width }, y, LOOK_TEXT);

	out.x++;
	return out;
}

static void draw_all(struct app *app)
{
	const struct rect screen = { 0, 0, app->width, app->height };
	struct row_writer out;

	rect_clear(&app->canvas, screen);
	screen_place_cursor(-1, 0, 0);
	if (is_too_small(app)) {
		out = row_start(&app->canvas, screen, 0, LOOK_TEXT);
		row_printf(&out, LOOK_WARNING, "Needs %dx%d", APP_COLUMNS_MIN, APP_ROWS_MIN);
		out = row_start(&app->canvas, screen, 1, LOOK_TEXT);
		row_printf(&out, LOOK_TEXT, "This terminal is %dx%d.", app->width, app->height);
		return;
	}
	draw_view(app->top, (struct rect){ 0, 0, app->width,
					   MAX(app->height - app->cover_rows, APP_ROWS_MIN) - 2 });
	out = app_row(app, app->height - 2);
	if (app->message)
		row_text(&out, app->message_look, app->message);
	else if (app->bottom->ops->status)
		app->bottom->ops->status(app->bottom, &out);
	out = app_row(app, app->height - 1);
	if (app->top->ops->footer)
		app->top->ops->footer(app->top, &out);
	if (app->bottom->ops->overlay)
		app->bottom->ops->overlay(app->bottom, screen);
	if (app->cover)
		app->cover->ops->overlay(app->cover, screen);
}

static void on_draw(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct app *app = context;
	int64_t wait_ms = app->hold_until_ms - clock_steady_ms();

	if (wait_ms > 0) {
		loop_soon(app->draw_timer, (int)wait_ms);
		return;
	}
	if (!app->top)
		return;
	if (app->stale || app->top != app->bottom || app->cover || is_too_small(app) ||
	    !app->top->ops->draw_output)
		draw_all(app);
	else
		app->top->ops->draw_output(app->top);
	app->stale = false;
	screen_show();
	app->drawn_ms = clock_steady_ms();
}

void app_redraw_output(struct app *app)
{
	int64_t now = clock_steady_ms(), wait_ms = app->drawn_ms + FRAME_MS - now;

	if (wait_ms <= 0 || now - app->typed_ms < ECHO_MS)
		event_active(app->draw_timer, EV_TIMEOUT, 0);
	else
		loop_soon(app->draw_timer, (int)wait_ms);
}

void app_redraw(struct app *app)
{
	app->stale = true;
	app_redraw_output(app);
}

void app_update(struct app *app)
{
	for (struct ui_view *view = app->top; view; view = view->below)
		if (view->ops->update)
			view->ops->update(view);
	app_redraw(app);
}

void app_clear_message(struct app *app)
{
	free(app->message);
	app->message = NULL;
	app_redraw(app);
}

static void on_message_expired(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	app_clear_message(context);
}

void app_message(struct app *app, enum look look, const char *format, ...)
{
	const struct timeval lifetime = loop_duration(MESSAGE_MS);
	va_list arguments;

	free(app->message);
	va_start(arguments, format);
	app->message = xvasprintf(format, arguments);
	va_end(arguments);
	app->message_look = look;
	/* A room cannot look up the rest of an alert, so a lesson shows long messages whole. */
	app->message_wraps = app->in_lesson && look != LOOK_TEXT;
	event_add(app->message_timer, &lifetime);
	app_redraw(app);
}

void app_error(struct app *app, const struct error *err)
{
	app_message(app, LOOK_DENIED, "%s", err->message);
}

void app_notify(const struct app *app, const char *text)
{
	if (app->settings->bell)
		screen_ring();
	if (app->settings->notify)
		screen_notify(text);
}

static void dispatch_key(struct app *app, uint32_t key)
{
	struct ui_view *view = app->top;
	enum act act = ACT_NONE;

	for (size_t i = 0; !act && i < ARRAY_SIZE(view->ops->groups); i++)
		act = keymap_find(&app->settings->keymap, view->ops->groups[i], key);
	if (act == ACT_HELP && view->ops->help)
		view->ops->help(view->app);
	else if (act)
		view->ops->act(view, act);
	app_redraw(app);
}

static void dispatch(struct app *app, const struct input *input)
{
	bool was_prefixed = app->prefixed, is_key = input->kind == INPUT_KEY;
	struct ui_view *view = app->top, *prefix_owner = app->cover ?: app->bottom;

	if (input->kind == INPUT_IGNORED || is_too_small(app) ||
	    clock_steady_ms() < app->ignore_keys_until_ms)
		return;
	if (is_key || input->kind == INPUT_PASTE)
		app->prefixed = !was_prefixed && is_key &&
				input->key == app->settings->keymap.prefix &&
				prefix_owner->ops->prefixed;
	/* A key that goes to the assistant needs no redraw until the assistant echoes it. */
	if (app->prefixed || was_prefixed || view != app->bottom)
		app_redraw(app);
	if (is_key && was_prefixed)
		prefix_owner->ops->prefixed(prefix_owner, input->key);
	else if (!(is_key && app->prefixed) &&
		 !(view->ops->input && view->ops->input(view, input)) && is_key)
		dispatch_key(app, input->key);
}

static void decode_typed(struct app *app, bool settled)
{
	size_t at = 0, size;
	struct input input;

	app->typed_ms = clock_steady_ms();
	while (app->top && at < app->typed.length && !event_base_got_break(app->loop) &&
	       (size = input_decode(&input, app->typed.data + at, app->typed.length - at,
				    settled))) {
		at += size;
		dispatch(app, &input);
	}
	buffer_consume(&app->typed, at);
	event_del(app->keys_timer);
	if (app->typed.length && !settled)
		loop_soon(app->keys_timer, ESCAPE_MS);
	/* An oversized paste loses its middle but stays open, so its rest cannot arrive as keys. */
	if (app->typed.length > PASTE_BYTES_MAX) {
		memmove(app->typed.data + PASTE_BYTES_MAX / 2,
			app->typed.data + app->typed.length - 8, 8);
		buffer_truncate(&app->typed, PASTE_BYTES_MAX / 2 + 8);
		app_message(app, LOOK_WARNING, "The paste is over 16 MiB, and was cut");
	}
}

static void on_keys(evutil_socket_t fd, short what, void *context)
{
	struct app *app = context;
	char chunk[64 << 10];
	ssize_t got = what & EV_READ ? read(fd, chunk, sizeof(chunk)) : 0;

	if (what & EV_READ && (got == 0 || (got < 0 && errno != EINTR && errno != EAGAIN))) {
		app->hung_up = true;
		app_quit(app);
		return;
	}
	buffer_add(&app->typed, chunk, (size_t)MAX(got, 0));
	decode_typed(app, !(what & EV_READ));
}

static void measure(struct app *app)
{
	const struct winsize size = screen_size();

	app->width = size.ws_col;
	app->height = size.ws_row;
}

static void on_signal(evutil_socket_t number, short what UNUSED, void *context)
{
	struct app *app = context;

	if (number != SIGWINCH) {
		app->hung_up = true;
		app_quit(app);
		return;
	}
	screen_fit();
	measure(app);
	app_update(app);
}

/* Draws the progress of work that blocks the event loop, such as an export. */
static void on_progress(void *context, const char *what, uint64_t done, uint64_t total)
{
	const struct app *app = context;
	struct row_writer out = app_row(app, app->height - 2);
	char text[FORMAT_PROGRESS_MAX];

	row_text(&out, LOOK_WAITING, format_progress(text, what, done, total));
	screen_show();
}

static int load_theme(struct app *app, struct error *err)
{
	const char *name = app->settings->theme	      ? app->settings->theme
			   : app->canvas.traits.light ? "light"
						      : "dark";

	if (theme_load(&app->canvas.theme, name, err) < 0)
		return -1;
	return app->canvas.traits.colours ? 0 : theme_load(&app->canvas.theme, "monochrome", err);
}

int app_open(struct app *app, const struct settings *settings, struct error *err)
{
	static const int signals[] = { SIGWINCH, SIGHUP, SIGTERM, SIGINT, SIGQUIT };

	*app = (struct app){ .settings = settings, .loop = event_base_new() };
	if (!app->loop)
		return error_errno(err, "start the interface's event loop");
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		app->signals[i] = loop_on_signal(app->loop, signals[i], on_signal, app);
	app->keys = loop_on_readable(app->loop, STDIN_FILENO, on_keys, app);
	app->keys_timer = evtimer_new(app->loop, on_keys, app);
	app->draw_timer = evtimer_new(app->loop, on_draw, app);
	app->message_timer = evtimer_new(app->loop, on_message_expired, app);
	measure(app);
	if (screen_open(&app->canvas.traits, settings->mouse, &app->typed, err) < 0)
		return -1;
	progress_listen(on_progress, app);
	return load_theme(app, err);
}

void app_run(struct app *app)
{
	app_update(app);
	loop_soon(app->keys_timer, ESCAPE_MS);
	event_base_dispatch(app->loop);
}

void app_quit(struct app *app)
{
	event_base_loopbreak(app->loop);
}

void app_close(struct app *app)
{
	if (!app->loop)
		return;
	progress_listen(NULL, NULL);
	if (app->hung_up)
		screen_keep(false);
	screen_close();
	while (app->top)
		app_pop(app);
	if (app->cover)
		app->cover->ops->free(app->cover);
	for (size_t i = 0; i < ARRAY_SIZE(app->signals); i++)
		loop_drop(&app->signals[i]);
	loop_drop(&app->keys);
	loop_drop(&app->keys_timer);
	loop_drop(&app->draw_timer);
	loop_drop(&app->message_timer);
	event_base_free(app->loop);
	buffer_free(&app->typed);
	free(app->message);
	app->loop = NULL;
}

void app_push(struct app *app, struct ui_view *view, const struct view_ops *ops)
{
	*view = (struct ui_view){ ops, app, app->top, ++app->views_made };
	app->bottom = app->top ? app->bottom : view;
	app->top = view;
	app_redraw(app);
}

void app_pop(struct app *app)
{
	struct ui_view *view = app->top;

	app->top = view->below;
	view->ops->free(view);
	app_redraw(app);
}

void app_suspend(struct app *app UNUSED)
{
	progress_listen(NULL, NULL);
	screen_suspend();
}

void app_resume(struct app *app)
{
	screen_resume();
	progress_listen(on_progress, app);
	measure(app);
	app_redraw(app);
}

int app_run_program(struct app *app, char *const *argv)
{
	const struct sigaction ignore = { .sa_handler = SIG_IGN };
	struct sigaction interrupt, quit;
	int status = 0;
	pid_t child;

	app_suspend(app);
	/* Ctrl-C and Ctrl-\ are meant for the child, so ignore their signals while it runs. */
	sigaction(SIGINT, &ignore, &interrupt);
	sigaction(SIGQUIT, &ignore, &quit);
	child = fork();
	if (child == 0) {
		process_reset_signals();
		execv(argv[0], argv);
		_exit(127);
	}
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	sigaction(SIGINT, &interrupt, NULL);
	sigaction(SIGQUIT, &quit, NULL);
	app_resume(app);
	return child < 0 ? 127 : process_exit_code(status);
}

void app_hint_key(struct row_writer *out, uint32_t key, const char *label)
{
	if (!key || out->x + (int)(strlen(key_text(key).text) + 1 + strlen(label)) > out->right)
		return;
	row_text(out, LOOK_KEY, key_text(key).text);
	row_printf(out, LOOK_TEXT, " %s", label);
	out->x += 2;
}

void app_hint_list(const struct app *app, struct row_writer *out, const enum act *acts)
{
	for (; *acts; acts++) {
		uint32_t key = app->settings->keymap.keys[*acts][0];

		if (*acts != ACT_HELP) {
			app_hint_key(out, key, bindings[*acts].label);
		} else if (key) {
			row_right(out, LOOK_TEXT, 0, " help ");
			row_right(out, LOOK_KEY, 0, " %s", key_text(key).text);
		}
	}
}
