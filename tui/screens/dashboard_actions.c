/* The dashboard's keys that concern a session. A question keeps the id that it was asked about. */
#include "tui/screens/dashboard_screen.h"
#include "tui/screens/route.h"
#include "tui/widgets/dialog.h"
#include "tui/widgets/editor.h"

static void start_job(struct dashboard *self, enum job_kind kind, const char *id,
		      const struct strlist *input)
{
	const struct live_session *live = sessions_find(self->sessions, id);
	struct app *app = self->view.app;
	struct error err;

	app_clear_message(app);
	if (!live)
		app_message(app, LOOK_WARNING, "Session %s has been discarded", id);
	else if (session_jobs_start(&self->memory->jobs, kind, id, dashboard_label(live), input,
				    &err) < 0)
		app_error(app, &err);
}

struct asked {
	char id[SESSION_ID_LENGTH + 1];
	struct digest losses_stamp; /* Only for a discard. */
};

static void on_confirmed(struct dialog *dialog, uint32_t key)
{
	const struct asked *asked = dialog->data;
	scoped_strlist input = { 0 };

	strlist_add(&input, asked->losses_stamp.hex);
	if (key == 'y')
		start_job(dialog->owner, (enum job_kind)dialog->id, asked->id, &input);
}

static struct dialog question(struct dashboard *self, const char *title, const char *yes,
			      enum job_kind kind, const char *id)
{
	struct asked *asked = xcalloc(1, sizeof(*asked));

	memcpy(asked->id, id, sizeof(asked->id));
	return (struct dialog){ title,
				.choices = { { 'y', yes }, { 'n', "no" } },
				.chosen = on_confirmed,
				.owner = self,
				.data = asked,
				.id = kind };
}

static void ask_to_stop(struct dashboard *self, const struct live_session *live)
{
	struct dialog dialog =
		question(self, "Stop this session?", "stop", JOB_STOP, live->session->id);

	page_add(&dialog.page, LOOK_TEXT, "Session %s will end. Its files are kept.",
		 dashboard_label(live));
	dialog_open(self->view.app, &dialog);
}

static void ask_to_continue(struct dashboard *self, const struct live_session *live)
{
	struct dialog dialog = question(self, "Continue this session?", "continue", JOB_UNPAUSE,
					live->session->id);

	page_add(&dialog.page, LOOK_WARNING, "An alert has paused session %s. Attach to read it.",
		 dashboard_label(live));
	dialog_open(self->view.app, &dialog);
}

static void ask_to_discard(struct dashboard *self, const struct session_job *job)
{
	struct dialog dialog =
		question(self, "Discard this session?", "discard", JOB_DISCARD, job->id);

	((struct asked *)dialog.data)->losses_stamp = job->losses_stamp;
	page_add(&dialog.page, LOOK_TEXT, "Session %s and its journal will be deleted permanently.",
		 job->label);
	for (size_t i = 0; i < job->lines.count; i++)
		page_add(&dialog.page, LOOK_WARNING, "It has %s.", job->lines.items[i]);
	dialog_open(self->view.app, &dialog);
}

static void on_fork_name(struct editor *editor, const char *name)
{
	scoped_strlist input = { 0 };

	if (name && *name)
		strlist_add(&input, name);
	if (name)
		start_job(editor->owner, JOB_FORK, editor->data, &input);
}

static void on_start_fork(struct dialog *dialog, uint32_t key)
{
	if (key == 'y')
		route_to_session(dialog->owner, "resume", dialog->data);
}

static void offer_fork(struct dashboard *self, const struct session_job *job)
{
	struct dialog dialog = { "Start the fork?",
				 .choices = { { 'y', "start" }, { 'n', "later" } },
				 .chosen = on_start_fork, .owner = self->view.app,
				 .data = xstrdup(job->fork_id) };

	page_add(&dialog.page, LOOK_TEXT, "Session %s is a fork of %s.",
		 job->input.count ? *job->input.items : job->fork_id, job->label);
	page_add_each(&dialog.page, LOOK_WARNING, "", &job->lines);
	memcpy(self->memory->selected, job->fork_id, sizeof(self->memory->selected));
	dialog_open(self->view.app, &dialog);
}

static void list_overlaps(struct dashboard *self, const struct session_job *job)
{
	static const char *const outcomes[] = { [OVERLAP_SAME] = "is the same in",
						[OVERLAP_MERGES] = "would merge with",
						[OVERLAP_CONFLICTS] = "would conflict with" };
	scoped_free char *title = xasprintf("Files of %s that others have changed", job->label);
	struct dialog dialog = { title, .if_empty = "No other session has changed its files" };

	array_foreach(const struct overlap, item, job->overlaps.items, job->overlaps.count)
		page_add(&dialog.page, item->kind == OVERLAP_CONFLICTS ? LOOK_DENIED : LOOK_TEXT,
			 "%s %s %s", item->path, outcomes[item->kind], item->other_name);
	dialog_open(self->view.app, &dialog);
}

void dashboard_report_job(struct dashboard *self, const struct session_job *job)
{
	if (job->result < 0)
		dialog_error(self->view.app, &job->error);
	else if (job->kind == JOB_LIST_LOSSES)
		ask_to_discard(self, job);
	else if (job->kind == JOB_LIST_OVERLAPS)
		list_overlaps(self, job);
	else if (job->kind == JOB_FORK)
		offer_fork(self, job);
	else if (job->kind == JOB_DISCARD)
		app_message(self->view.app, LOOK_TEXT, "Discarded %s", job->label);
}

static void compare(struct dashboard *self, const char *id)
{
	if (!*self->compared)
		memcpy(self->compared, id, sizeof(self->compared));
	else if (text_equal(self->compared, id))
		*self->compared = '\0';
	else
		route_to_command(self->view.app, (const char *[]){ "review", "-s", self->compared,
								   "--compare", id, NULL });
}

/* Returns why the session's state rules the action out, or NULL. */
static const char *obstacle(const struct live_session *live, enum act act)
{
	if (!status_is_running(&live->status))
		return act == ACT_PAUSE_SESSION || act == ACT_STOP_SESSION ? "is not running"
									   : NULL;
	if (act == ACT_DISCARD || act == ACT_REPLAY)
		return "is still running";
	if (live->status.state == STATE_NOT_RESPONDING &&
	    (act == ACT_OPEN || act == ACT_RESUME || act == ACT_PAUSE_SESSION || act == ACT_FORK))
		return "is not responding";
	return NULL;
}

static void toggle_pause(struct dashboard *self, const struct live_session *live)
{
	if (live->status.state != STATE_PAUSED)
		start_job(self, JOB_PAUSE, live->session->id, NULL);
	else if (live->status.paused_by_alert)
		ask_to_continue(self, live);
	else
		start_job(self, JOB_UNPAUSE, live->session->id, NULL);
}

void dashboard_act_on(struct dashboard *self, const struct live_session *live, enum act act)
{
	const char *id = live->session->id, *why_not = obstacle(live, act);
	bool is_running = status_is_running(&live->status);
	struct app *app = self->view.app;

	if (why_not && is_running)
		app_message(app, LOOK_WARNING, "%s %s; %s stops it", dashboard_label(live), why_not,
			    keymap_names(&app->settings->keymap, ACT_STOP_SESSION).text);
	else if (why_not)
		app_message(app, LOOK_WARNING, "%s %s", dashboard_label(live), why_not);
	else if ((act == ACT_OPEN || act == ACT_RESUME) && is_running)
		route_to_session(app, "attach", id);
	else if (act == ACT_OPEN || act == ACT_REVIEW_SESSION)
		route_to_session(app, "review", id);
	else if (act == ACT_RESUME || act == ACT_REPLAY)
		route_to_session(app, act == ACT_RESUME ? "resume" : "replay", id);
	else if (act == ACT_COMPARE)
		compare(self, id);
	else if (act == ACT_PAUSE_SESSION)
		toggle_pause(self, live);
	else if (act == ACT_STOP_SESSION)
		ask_to_stop(self, live);
	else if (act == ACT_DISCARD || act == ACT_OVERLAP)
		start_job(self, act == ACT_DISCARD ? JOB_LIST_LOSSES : JOB_LIST_OVERLAPS, id, NULL);
	else if (act == ACT_FORK)
		editor_open(app, &(struct editor){ "Name of the fork, or Enter for none:",
						   .done = on_fork_name, .owner = self,
						   .data = xstrdup(id), .free_data = free });
}
