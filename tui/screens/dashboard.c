#include "tui/screens/dashboard.h"

#include "core/event/receipts.h"
#include "core/util/clock.h"
#include "core/util/escape.h"
#include "core/util/loop.h"
#include "tui/dialogs/new_session.h"
#include "tui/output/output.h"
#include "tui/screens/dashboard_screen.h"
#include "tui/screens/prompts_cover.h"
#include "tui/screens/route.h"
#include "tui/widgets/dialog.h"
#include "tui/widgets/editor.h"

#define TICK_MS 200
#define CLOCK_MS 3000	 /* Drawing this often updates the times, and probes the supervisors. */
#define OVERLAP_SHARE 10 /* Finding overlaps takes a tenth of the time at most. */

static bool passes_filter(const struct dashboard *self, const struct live_session *live)
{
	const struct session *session = live->session;
	scoped_buffer text = { 0 };

	if (!self->memory->filter)
		return true;
	sessions_want_details(self->sessions, live);
	buffer_printf(&text, "%s %s %s %s %s ", session->name ?: "", session->id,
		      session->workspace, dashboard_state(live), live->status.tally.task ?: "");
	quote_words(&text, session->argv.items, session->argv.count);
	return strcasestr(text.data, self->memory->filter) != NULL;
}

enum { RANKS = 4 };

/* Running sessions come first, and among equals those of this workspace. */
static int rank_of(struct dashboard *self, const struct live_session *live)
{
	if (status_is_running(&live->status))
		table_put(&self->seen_running, live->session->id, self);
	return 2 * !table_get(&self->seen_running, live->session->id) +
	       !text_equal(live->session->workspace, self->workspace);
}

static void remember_cursor(struct dashboard *self)
{
	if (self->list.count)
		memcpy(self->memory->selected, dashboard_selected(self)->session->id,
		       sizeof(self->memory->selected));
}

static void collect(struct dashboard *self)
{
	size_t total = sessions_count(self->sessions), count = 0;

	free(self->rows);
	self->rows = xcalloc(total + 1, sizeof(struct live_session *));
	for (int rank = 0; rank < RANKS; rank++) {
		for (size_t i = 0; i < total; i++) {
			const struct live_session *live = sessions_at(self->sessions, i);

			if (rank_of(self, live) != rank || !passes_filter(self, live))
				continue;
			if (text_equal(live->session->id, self->memory->selected))
				self->list.cursor = count;
			self->rows[count++] = live;
		}
	}
	list_fit(&self->list, count, self->list.height);
	remember_cursor(self);
}

static void follow_preview(struct dashboard *self)
{
	const struct live_session *live = sessions_find(self->sessions, self->memory->selected);

	preview_follow(self->preview, live);
}

static void draw(struct ui_view *view, struct rect area)
{
	struct dashboard *self = (struct dashboard *)view;

	collect(self);
	follow_preview(self);
	dashboard_draw(self, area);
}

/*
 * Only sessions that run or have been on screen need a flag. Those that they are compared with
 * change only by an export, or by being made or discarded.
 */
static void request_overlaps(struct dashboard *self)
{
	scoped_strlist ids = { 0 };
	scoped_buffer basis = { 0 };
	struct error ignored;

	for (size_t i = 0; i < sessions_count(self->sessions); i++) {
		const struct live_session *live = sessions_at(self->sessions, i);

		if (status_is_running(&live->status) && !live->has_details)
			sessions_want_details(self->sessions, live);
		if (!live->has_details || !live->changes.files)
			continue;
		strlist_add(&ids, live->session->id);
		buffer_printf(&basis, "%s %jd %jd %jd %zu\n", live->session->id,
			      (intmax_t)live->status.tally.files_changed,
			      (intmax_t)live->changes.files,
			      (intmax_t)receipts_last_written(live->session->workspace),
			      sessions_count(self->sessions));
	}
	if (text_equal(buffer_text(&basis), self->overlaps_basis ?: "") ||
	    session_jobs_start(&self->memory->jobs, JOB_FLAG_OVERLAPS, "", NULL, &ids, &ignored) <
		    0)
		return;
	free(self->overlaps_basis);
	self->overlaps_basis = buffer_take(&basis);
}

static void on_tick(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct dashboard *self = context;
	struct app *app = self->view.app;
	int64_t now = clock_steady_ms();
	struct session_job *job;

	if (self->memory->jobs.first || now - app->drawn_ms > CLOCK_MS)
		app_redraw(app);
	/* A result may open a dialog, which must not interrupt another. */
	while (app->top == &self->view && (job = session_jobs_take_done(&self->memory->jobs))) {
		if (job->kind == JOB_FLAG_OVERLAPS) {
			overlap_flags_free(&self->overlaps);
			self->overlaps = job->flags;
			job->flags = (struct overlap_flags){ 0 };
			self->overlaps_due_ms = now + OVERLAP_SHARE * job->took_ms;
		} else {
			dashboard_report_job(self, job);
		}
		session_job_free(job);
	}
	if (now >= self->overlaps_due_ms)
		request_overlaps(self);
	follow_preview(self);
}

static void on_sessions(void *context)
{
	app_redraw(((struct dashboard *)context)->view.app);
}

static void on_filter(struct editor *editor, const char *text)
{
	struct dashboard_memory *memory = editor->owner;

	free(memory->filter);
	memory->filter = text && *text ? xstrdup(text) : NULL;
}

static void act(struct ui_view *view, enum act act)
{
	struct dashboard *self = (struct dashboard *)view;
	struct dashboard_memory *memory = self->memory;
	const struct live_session *live;

	collect(self);
	live = dashboard_selected(self);
	if (act == ACT_BACK && *self->compared)
		*self->compared = '\0';
	else if (act == ACT_BACK && memory->filter)
		on_filter(&(struct editor){ .owner = memory }, NULL);
	else if (act == ACT_QUIT || act == ACT_BACK)
		app_quit(view->app);
	else if (act == ACT_NEW || (act == ACT_OPEN && !live))
		new_session_offer(view->app, self->workspace,
				  live ? live->session->workspace : NULL, route_to_command);
	else if (act == ACT_SEARCH)
		editor_open(view->app, &(struct editor){ "Filter:", memory->filter, on_filter,
							 .live = true, .owner = memory });
	else if (list_act(&self->list, act))
		remember_cursor(self);
	else if (live)
		dashboard_act_on(self, live, act);
}

static bool on_input(struct ui_view *view, const struct input *input)
{
	struct dashboard *self = (struct dashboard *)view;

	if (input->kind != INPUT_MOUSE)
		return false;
	collect(self);
	if (!list_wheel(&self->list, input) && input->button == 0 && input->on &&
	    rect_holds(self->list_box, input->x, input->y))
		list_move(&self->list, (long)self->list.top + input->y - self->list_box.y -
					       (long)self->list.cursor);
	remember_cursor(self);
	app_redraw(view->app);
	return true;
}

static void release(struct ui_view *view)
{
	struct dashboard *self = (struct dashboard *)view;

	loop_drop(&self->tick);
	session_jobs_leave(&self->memory->jobs);
	preview_free(self->preview);
	sessions_close(self->sessions);
	table_free(&self->seen_running, NULL);
	overlap_flags_free(&self->overlaps);
	free(self->overlaps_basis);
	free(self->rows);
	free(self);
}

/* Shows what the last visit had to say. */
static void greet(struct dashboard *self)
{
	const struct strlist *unreadable = sessions_unreadable(self->sessions);
	struct dashboard_memory *memory = self->memory;
	struct app *app = self->view.app;
	scoped_strlist notes = { 0 };

	output_take_notes(&notes);
	if (notes.count == 1 && strlen(*notes.items) + 2 < (size_t)app->width)
		app_message(app, LOOK_STRONG, "%s", *notes.items);
	else
		dialog_warnings(app, "From the last session", &notes);
	if (!notes.count && unreadable->count)
		app_message(app, LOOK_WARNING, "%s", *unreadable->items);
	if (*memory->failure.message)
		dialog_error(app, &memory->failure);
	if (memory->is_unexpected)
		app->ignore_keys_until_ms = clock_steady_ms() + APP_CHANGE_OF_SCREEN_MS;
	memory->failure = (struct error){ 0 };
	memory->is_unexpected = false;
}

int dashboard_run(const struct settings *settings, const char *workspace,
		  struct dashboard_memory *memory, struct error *err)
{
	static const struct view_ops ops = {
		.groups = { GROUP_PICKER, GROUP_LIST },
		.draw = draw,
		.footer = dashboard_footer,
		.input = on_input,
		.act = act,
		.help = dialog_help,
		.free = release,
		.status = dashboard_status,
	};
	scoped_app app = { 0 };
	struct dashboard *self;

	if (app_open(&app, settings, err) < 0)
		return -1;
	self = xcalloc(1, sizeof(*self));
	*self = (struct dashboard){ .workspace = workspace, .memory = memory };
	app_push(&app, &self->view, &ops);
	if (sessions_open(&self->sessions, app.loop, SESSIONS_ALL, on_sessions, self, err) < 0 ||
	    preview_new(&self->preview, &app, err) < 0)
		return -1;
	self->tick = loop_every(app.loop, TICK_MS, on_tick, self);
	prompts_cover(&app);
	greet(self);
	app_run(&app);
	return 0;
}

void dashboard_memory_free(struct dashboard_memory *memory)
{
	scoped_buffer unfinished = { 0 };
	struct session_job *job;

	session_jobs_describe(&memory->jobs, &unfinished);
	if (unfinished.length)
		say("%s", unfinished.data);
	session_jobs_wait(&memory->jobs);
	while ((job = session_jobs_take_done(&memory->jobs))) {
		if (job->result < 0)
			say("%s", job->error.message);
		else if (job->kind == JOB_FORK)
			say("forked %s as session %s", job->label, job->fork_id);
		session_job_free(job);
	}
	free(memory->filter);
}
