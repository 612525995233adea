/* Draws the dashboard: a table of sessions, above the selected one's details and terminal. */
#include <stdio.h>

#include "core/util/clock.h"
#include "core/util/escape.h"
#include "core/util/path.h"
#include "tui/screens/dashboard_screen.h"
#include "tui/terminal/engine.h"

#define TABLE_ROWS_MIN 3
#define DETAILS_ROWS_MIN 4
#define ROOMY_FROM 130 /* In a terminal this wide, names get more room. */

enum column_id {
	COLUMN_NAME,
	COLUMN_REPOSITORY,
	COLUMN_ASSISTANT,
	COLUMN_STATE,
	COLUMN_SINCE,
	COLUMN_CHANGES,
	COLUMN_ALERTS,
	COLUMN_TOKENS,
	COLUMN_OVERLAP,
	COLUMN_ADDRESS,
	COLUMN_TASK,
	COLUMN_COUNT
};

static const struct column {
	const char *heading;
	int width, roomy_width;
	int from; /* A narrower terminal leaves the column to the details. */
} columns[COLUMN_COUNT] = {
	[COLUMN_NAME] = { "NAME", 12, 14, 0 },
	[COLUMN_REPOSITORY] = { "REPO", 9, 10, 70 },
	[COLUMN_ASSISTANT] = { "ASSISTANT", 9, 9, 80 },
	[COLUMN_STATE] = { "STATE", 21, 21, 0 },
	[COLUMN_SINCE] = { "FOR", 4, 4, 100 },
	[COLUMN_CHANGES] = { "FILES", 5, 5, 0 },
	[COLUMN_ALERTS] = { "ALERTS", 6, 6, 0 },
	[COLUMN_TOKENS] = { "TOKENS", 6, 6, 100 },
	[COLUMN_OVERLAP] = { "OVERLAP", 8, 8, 0 },
	[COLUMN_ADDRESS] = { "ADDRESS", 15, 15, ROOMY_FROM },
	[COLUMN_TASK] = { "TASK", 999, 999, 100 },
};

const char *dashboard_state(const struct live_session *live)
{
	const struct session_status *status = &live->status;
	bool has_conflict = status->tally.conflicts > 0;

	switch (status->state) {
	case STATE_RUNNING:
		return "running";
	case STATE_WORKING:
		return has_conflict	      ? "working, conflict"
		       : status->tally.behind ? "working, behind"
					      : "working";
	case STATE_VERDICT:
		return "waiting for a verdict";
	case STATE_INPUT:
		return has_conflict	      ? "waiting, conflict"
		       : status->tally.behind ? "waiting, behind"
					      : "waiting for input";
	case STATE_PAUSED:
		return status->paused_by_alert ? "paused by an alert" : "paused";
	case STATE_NOT_RESPONDING:
		return "not responding";
	case STATE_FINISHED:
		if (live_is_unstarted(live))
			return has_conflict ? "not started, conflict" : "not started";
		return has_conflict	      ? "finished, conflict"
		       : status->tally.behind ? "finished, behind"
					      : "finished";
	case STATE_INTERRUPTED:
		break;
	}
	return "interrupted";
}

static enum look state_look(const struct session_status *status)
{
	if (status->state == STATE_NOT_RESPONDING || status->state == STATE_INTERRUPTED ||
	    status->paused_by_alert)
		return LOOK_DENIED;
	if (status_needs_user(status) || status->state == STATE_PAUSED || status->tally.conflicts)
		return LOOK_WAITING;
	return status->state == STATE_FINISHED ? LOOK_FAINT : LOOK_ALLOWED;
}

/* Without a conversation, the command says best what a session is for. */
static void add_task(struct buffer *out, const struct live_session *live)
{
	if (live->status.tally.task)
		buffer_add_text(out, live->status.tally.task);
	else
		quote_words(out, live->session->argv.items, live->session->argv.count);
}

static void add_tokens(struct buffer *out, const struct tally *tally)
{
	int64_t count = tally->input_tokens + tally->output_tokens;

	if (count >= 1000000)
		buffer_printf(out, "%.1fM", (double)count / 1e6);
	else if (count >= 1000)
		buffer_printf(out, "%.1fk", (double)count / 1e3);
	else if (count)
		buffer_printf(out, "%jd", (intmax_t)count);
}

static enum look add_cell(struct buffer *out, const struct dashboard *self,
			  const struct live_session *live, enum column_id column)
{
	const struct session_status *status = &live->status;
	const struct session *session = live->session;
	char age[16];

	switch (column) {
	case COLUMN_NAME:
		buffer_add_text(out, dashboard_label(live));
		return text_equal(session->id, self->compared) ? LOOK_MATCH : LOOK_STRONG;
	case COLUMN_REPOSITORY:
		buffer_add_text(out, path_base(session->workspace));
		return text_equal(session->workspace, self->workspace) ? LOOK_TEXT : LOOK_FAINT;
	case COLUMN_ASSISTANT:
		buffer_add_text(out, session->argv.count ? path_base(*session->argv.items) : "");
		break;
	case COLUMN_STATE:
		buffer_add_text(out, dashboard_state(live));
		return state_look(status);
	case COLUMN_SINCE:
		if (status->since)
			buffer_add_text(out, format_age(age, MAX(clock_now() - status->since, 0)));
		return LOOK_FAINT;
	case COLUMN_CHANGES:
		if (live->has_details && !live->changes.is_known)
			buffer_add_text(out, "?");
		else if (live->has_details)
			buffer_printf(out, "%jd", (intmax_t)live->changes.files);
		break;
	case COLUMN_ALERTS:
		if (status->tally.alerts)
			buffer_printf(out, "%jd", (intmax_t)status->tally.alerts);
		return LOOK_DENIED;
	case COLUMN_TOKENS:
		add_tokens(out, &status->tally);
		break;
	case COLUMN_OVERLAP:
		if (strlist_has(&self->overlaps.conflicting, session->id)) {
			buffer_add_text(out, "conflict");
			return LOOK_DENIED;
		}
		if (strlist_has(&self->overlaps.merging, session->id))
			buffer_add_text(out, "merges");
		return LOOK_WARNING;
	case COLUMN_ADDRESS:
		for (size_t i = 0; i < status->ports.count; i++)
			buffer_printf(out, "%s%s", i ? " " : "", status->ports.items[i].address);
		break;
	case COLUMN_TASK:
		add_task(out, live);
		return status->tally.task ? LOOK_TEXT : LOOK_FAINT;
	case COLUMN_COUNT:
		break;
	}
	return LOOK_TEXT;
}

static void write_cut(struct row_writer out, enum look look, const struct buffer *text)
{
	size_t length = text->length;

	if (out.x >= out.right)
		return;
	if (text_columns(out.canvas, buffer_text(text), length) > out.right - out.x)
		length = text_fit(out.canvas, text->data, length, out.right - out.x - 1, false);
	row_bytes(&out, look, buffer_text(text), length);
	if (length < text->length)
		row_text(&out, LOOK_FAINT, glyph(out.canvas, GLYPH_BUSY));
}

/* Without a session, it draws the headings. */
static void draw_row(const struct dashboard *self, struct row_writer out,
		     const struct live_session *live)
{
	int screen = self->view.app->width, right = out.right;

	out.x++;
	for (enum column_id id = 0; id < COLUMN_COUNT; id++) {
		int width = screen < ROOMY_FROM ? columns[id].width : columns[id].roomy_width;
		scoped_buffer text = { 0 };
		enum look look = LOOK_FAINT;

		if (screen < columns[id].from)
			continue;
		if (live)
			look = add_cell(&text, self, live, id);
		else
			buffer_add_text(&text, columns[id].heading);
		out.right = MIN(out.x + width, right);
		write_cut(out, look, &text);
		out.x += width + 1;
	}
}

static void draw_table(struct dashboard *self, struct rect box)
{
	const struct canvas *canvas = &self->view.app->canvas;
	struct row_writer title;
	struct rect inside = frame_draw(canvas, box, "Sessions", true, &title);
	struct list *list = &self->list;

	self->list_box = (struct rect){ inside.x, inside.y + 1, inside.width, inside.height - 1 };
	list_fit(list, list->count, self->list_box.height);
	if (self->memory->filter)
		row_printf(&title, LOOK_WARNING, " /%s  %zu of %zu ", self->memory->filter,
			   list->count, sessions_count(self->sessions));
	if (list->count > (size_t)list->height)
		row_right(&title, LOOK_FAINT, 0, " %zu-%zu of %zu ", list->top + 1,
			  list->top + (size_t)list->height, list->count);
	draw_row(self, row_start(canvas, inside, 0, LOOK_TEXT), NULL);
	for (size_t at = list->top; at < MIN(list->count, list->top + (size_t)list->height); at++) {
		struct row_writer out = row_start(canvas, self->list_box, (int)(at - list->top),
						  at == list->cursor ? LOOK_SELECTED : LOOK_TEXT);

		sessions_want_details(self->sessions, self->rows[at]);
		draw_row(self, out, self->rows[at]);
		if (at == list->cursor)
			row_text(&out, LOOK_FOCUS, glyph(canvas, GLYPH_CURSOR));
	}
}

static void draw_totals(struct row_writer *out, const struct live_session *live)
{
	scoped_buffer tokens = { 0 };

	add_tokens(&tokens, &live->status.tally);
	if (tokens.length)
		row_right(out, LOOK_TEXT, 0, " %s tokens ", tokens.data);
	if (live->changes.files) {
		row_right(out, LOOK_REMOVED, 0, " -%jd ", (intmax_t)live->changes.removed);
		row_right(out, LOOK_ADDED, 0, " +%jd", (intmax_t)live->changes.added);
	}
	if (live->status.state == STATE_FINISHED && live->has_details && !live_is_unstarted(live))
		row_right(out, LOOK_TEXT, 0, " exit %d ", live->session->status);
}

/* Takes the first row of the area, and writes a label there. */
static struct row_writer start_detail(const struct canvas *canvas, struct rect *area,
				      const char *label)
{
	struct row_writer out = row_start(canvas, *area, 0, LOOK_TEXT);

	area->y++;
	area->height--;
	row_printf(&out, LOOK_KEY, " %-8s", label);
	return out;
}

static void draw_details(const struct canvas *canvas, struct rect *area,
			 const struct live_session *live)
{
	const struct session_status *status = &live->status;
	scoped_free char *place = format_home_path(live->session->workspace);
	struct row_writer out = start_detail(canvas, area, "Task");
	scoped_buffer task = { 0 };

	add_task(&task, live);
	write_cut(out, LOOK_TEXT, &task);
	out = start_detail(canvas, area, "In");
	row_right(&out, LOOK_FAINT, 20, "  session %s ", live->session->id);
	row_path(&out, LOOK_TEXT, place);
	for (size_t i = 0; i < status->ports.count && area->height > 1; i++) {
		const struct published_port *port = &status->ports.items[i];

		if (!i || out.right - out.x < (int)strlen(port->address) + 14)
			out = start_detail(canvas, area, i ? "" : "Serves");
		row_text(&out, LOOK_ALLOWED, port->address);
		row_printf(&out, LOOK_FAINT, " (jail %d)  ", port->port);
	}
	if (status->tally.conflicts && area->height > 0) {
		out = start_detail(canvas, area, "Sync");
		row_printf(&out, LOOK_WARNING, "%jd conflict%s with your workspace",
			   (intmax_t)status->tally.conflicts,
			   plural((size_t)status->tally.conflicts));
	}
	if (status->tally.behind && area->height > 0) {
		out = start_detail(canvas, area, "Behind");
		row_text(&out, LOOK_WARNING, status->tally.behind);
	}
}

/* Shows the rows around the cursor, and as few blank ones as possible. */
static void draw_picture(const struct canvas *canvas, struct rect area,
			 const struct picture *picture)
{
	const struct style plain = canvas->theme.looks[LOOK_TEXT];
	int end = MIN(picture->rows, picture->cursor_row + 1 + area.height / 2);
	int first = MAX(end - area.height, 0);

	for (int y = 0; y < MIN(area.height, picture->rows - first); y++) {
		for (int x = 0; x < MIN(area.width, picture->columns); x++) {
			const struct picture_cell *cell =
				&picture->cells[(first + y) * picture->columns + x];
			const struct style style = { cell->style.foreground ?: plain.foreground,
						     cell->style.background ?: plain.background,
						     cell->style.attributes };

			if (*cell->cluster &&
			    x + character_width((uint32_t)*cell->cluster) <= area.width)
				screen_put(area.x + x, area.y + y, cell->cluster, style);
		}
	}
}

static void draw_selected(const struct dashboard *self, struct rect box,
			  const struct live_session *live)
{
	const struct canvas *canvas = &self->view.app->canvas;
	const struct picture *picture = preview_picture(self->preview, live->session);
	struct row_writer title;
	struct rect area = frame_draw(canvas, box, dashboard_label(live), false, &title);

	draw_totals(&title, live);
	draw_details(canvas, &area, live);
	if (area.height < 2)
		return;
	for (int x = 1; x < area.width - 1; x++)
		screen_put(area.x + x, area.y, L"─", canvas_style(canvas, LOOK_BORDER, LOOK_TEXT));
	if (picture)
		draw_picture(
			canvas,
			(struct rect){ area.x + 1, area.y + 1, area.width - 1, area.height - 1 },
			picture);
}

static void draw_header(const struct dashboard *self, struct rect area)
{
	struct row_writer out = row_start(&self->view.app->canvas, area, 0, LOOK_HEADER);
	scoped_free char *place = format_home_path(self->workspace);
	size_t running = 0, waiting = 0;

	for (size_t i = 0; i < sessions_count(self->sessions); i++) {
		running += status_is_running(&sessions_at(self->sessions, i)->status);
		waiting += status_needs_user(&sessions_at(self->sessions, i)->status);
	}
	if (waiting)
		row_right(&out, LOOK_WAITING, 0, " %zu need%s you ", waiting,
			  waiting == 1 ? "s" : "");
	row_right(&out, LOOK_TEXT, 0, " %zu running ", running);
	row_text(&out, LOOK_FOCUS, " fumehood  ");
	row_path(&out, LOOK_STRONG, place);
}

static void draw_welcome(const struct dashboard *self)
{
	const struct app *app = self->view.app;
	struct row_writer out = row_start(&app->canvas, self->list_box, 1, LOOK_TEXT);

	if (self->memory->filter)
		row_text(&out, LOOK_FAINT, " No session matches.");
	else
		row_printf(&out, LOOK_TEXT, " There are none. Press %s to start an assistant.",
			   keymap_names(&app->settings->keymap, ACT_OPEN).text);
}

/* A prompt's bar takes its rows from the preview, so that the table stays as it is. */
void dashboard_draw(struct dashboard *self, struct rect area)
{
	const struct live_session *live = dashboard_selected(self);
	const struct app *app = self->view.app;
	int bottom = area.height;
	int rows = (int)MIN(sessions_count(self->sessions), (size_t)((app->height - 3) / 2 - 3));
	struct rect table = { 0, 1, area.width, MAX(rows, TABLE_ROWS_MIN) + 3 };
	struct rect below = { 0, 1 + table.height, area.width, bottom - 1 - table.height };

	if (!live)
		table.height = MAX(table.height, bottom - 1);
	draw_header(self, area);
	draw_table(self, table);
	if (!live)
		draw_welcome(self);
	else if (below.height >= DETAILS_ROWS_MIN)
		draw_selected(self, below, live);
}

/* The rows are current, because the dashboard has just been drawn. */
void dashboard_footer(struct ui_view *view, struct row_writer *out)
{
	const struct live_session *live = dashboard_selected((struct dashboard *)view);
	const struct keymap *keymap = &view->app->settings->keymap;
	bool is_running = live && status_is_running(&live->status);

	app_hint(view->app, out, ACT_HELP);
	app_hint_key(out, keymap->keys[ACT_OPEN][0],
		     !live	  ? "start"
		     : is_running ? "attach"
				  : "review");
	if (!live)
		app_hint(view->app, out, ACT_SEARCH, ACT_QUIT);
	else if (is_running)
		app_hint(view->app, out, ACT_NEW, ACT_REVIEW_SESSION, ACT_FORK, ACT_PAUSE_SESSION,
			 ACT_STOP_SESSION, ACT_COMPARE, ACT_OVERLAP, ACT_SEARCH, ACT_QUIT);
	else
		app_hint(view->app, out, ACT_NEW, ACT_RESUME, ACT_REPLAY, ACT_FORK, ACT_DISCARD,
			 ACT_COMPARE, ACT_OVERLAP, ACT_SEARCH, ACT_QUIT);
}

void dashboard_status(struct ui_view *view, struct row_writer *out)
{
	const struct dashboard *self = (struct dashboard *)view;
	const struct live_session *live = dashboard_selected(self);
	const struct live_session *first = sessions_find(self->sessions, self->compared);
	int days = view->app->settings->prune_after_days;
	scoped_buffer jobs = { 0 };

	session_jobs_describe(&self->memory->jobs, &jobs);
	if (jobs.length)
		row_text(out, LOOK_WAITING, jobs.data);
	else if (first)
		row_printf(out, LOOK_WAITING,
			   "To compare with %s, select another session and press %s",
			   dashboard_label(first),
			   keymap_names(&view->app->settings->keymap, ACT_COMPARE).text);
	else if (days && live && !status_is_running(&live->status))
		row_printf(out, LOOK_FAINT,
			   "Sessions with nothing left to apply are deleted after %d day%s unused.",
			   days, plural((size_t)days));
}
