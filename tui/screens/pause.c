#include "tui/screens/pause.h"

#include "core/util/clock.h"
#include "tui/screens/prompts.h"

#define REASON_ROWS_MAX 3
#define TITLE " PAUSED  "

void pause_update(struct pause_bar *bar)
{
	size_t count;
	const struct raised_alert *alert = timeline_pausing_alert(&bar->model->timeline, &count);
	int64_t cause = alert ? alert->seq : 0;

	if (!bar->model->caught_up || (cause == bar->cause && count == bar->alerts))
		return;
	if (alert && cause != bar->cause) {
		scoped_free char *text = xasprintf("paused: %s", alert->message);

		app_notify(bar->model->app, text);
	}
	*bar = (struct pause_bar){ bar->model, count, cause, .shown_ms = 0 };
}

static void draw_keys(const struct pause_bar *bar, struct row_writer *out, bool brief)
{
	const struct keymap *keymap = &bar->model->app->settings->keymap;
	const struct {
		const char *label;
		enum act act;
		bool applies;
	} keys[] = {
		{ "continue", ACT_PAUSE, true },
		{ "stop", ACT_STOP, true },
		{ "alerts", ACT_ALERTS, !brief },
		{ "rewind", ACT_CHECKPOINTS, !brief },
		{ "relax", ACT_RELAX, !brief && bar->model->timeline.tightened },
	};
	scoped_buffer text = { 0 };

	key_add_name(&text, keymap->prefix);
	buffer_add_text(&text, " then: ");
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (!keys[i].applies || !keymap->keys[keys[i].act][0])
			continue;
		key_add_name(&text, keymap->keys[keys[i].act][0]);
		buffer_printf(&text, " %s  ", keys[i].label);
	}
	if (brief)
		row_right(out, LOOK_STRONG, 0, "  %s", text.data);
	else
		row_text(out, LOOK_STRONG, text.data);
}

static char *describe_cause(const struct raised_alert *alert, size_t count)
{
	if (!alert)
		return xstrdup("by you");
	return count > 1 ? xasprintf("by %zu alerts, such as: %s", count, alert->message)
			 : xasprintf("by a %s alert: %s", severity_names[alert->severity],
				     alert->message);
}

/* Returns the top row. A long reason is cut here, and shown in full in the Alerts pane. */
static int draw_full(const struct pause_bar *bar, struct rect screen, int bottom, const char *why)
{
	const struct canvas *canvas = &bar->model->app->canvas;
	const int indent = (int)strlen(TITLE);
	size_t lengths[REASON_ROWS_MAX];
	int rows = 0;
	struct row_writer out;

	for (const char *at = why; *at && rows < REASON_ROWS_MAX; at += lengths[rows++])
		lengths[rows] =
			rows + 1 == REASON_ROWS_MAX
				? strlen(at)
				: text_fit_words(canvas, at, strlen(at), screen.width - indent - 1);
	for (int row = 0; row < rows; why += lengths[row++]) {
		out = row_start(canvas, screen, bottom - rows + row, LOOK_PROMPT);
		row_printf(&out, LOOK_STRONG, "%*s", indent, row ? "" : TITLE);
		row_bytes(&out, LOOK_TEXT, why, lengths[row]);
	}
	out = row_start(canvas, screen, bottom, LOOK_PROMPT);
	out.x += indent;
	draw_keys(bar, &out, false);
	return bottom - rows;
}

void pause_draw(struct pause_bar *bar, struct rect screen, int bottom, bool brief)
{
	const struct app *app = bar->model->app;
	size_t count;
	const struct raised_alert *alert = timeline_pausing_alert(&bar->model->timeline, &count);
	scoped_free char *why = NULL;
	struct row_writer out;
	int top = bottom;

	if (!bar->model->timeline.paused)
		return;
	why = describe_cause(alert, count);
	bar->shown_ms = bar->shown_ms ? bar->shown_ms : clock_steady_ms();
	if (brief || !alert) {
		out = row_start(&app->canvas, screen, bottom, LOOK_PROMPT);
		row_text(&out, LOOK_STRONG, TITLE);
		draw_keys(bar, &out, true);
		row_text(&out, LOOK_TEXT, why);
	} else {
		top = draw_full(bar, screen, bottom, why);
	}
	if (app->message) {
		out = row_start(&app->canvas, screen, top - 1, LOOK_TEXT);
		row_printf(&out, app->message_look, " %s", app->message);
	}
}

bool pause_may_resume(const struct pause_bar *bar)
{
	if (!bar->cause || prompts_had_reading_time(bar->shown_ms))
		return true;
	app_message(bar->model->app, LOOK_WARNING,
		    "This alert is new: read it, then press the key again");
	return false;
}
