#include "tui/screens/switcher.h"

#include "tui/model/try_job.h"
#include "tui/screens/route.h"
#include "tui/widgets/dialog.h"

static bool is_other_waiting(const struct live_session *live, const char *own_id)
{
	return status_needs_user(&live->status) && !text_equal(live->session->id, own_id);
}

void switcher_count(struct pane_group *panes, const struct sessions *sessions)
{
	const char *own_id = panes->model->session->id;

	panes->has_others = false;
	panes->others_waiting = 0;
	for (size_t i = 0; sessions && i < sessions_count(sessions); i++) {
		const struct live_session *live = sessions_at(sessions, i);

		panes->has_others |= !text_equal(live->session->id, own_id);
		panes->others_waiting += is_other_waiting(live, own_id);
	}
}

/*
 * Lower ranks go first. Sessions that have waited longer than this one, and for the same thing,
 * follow the others of that kind, so that repeating the key visits them all.
 */
static int rank_of(const struct session_status *status, const struct live_session *own)
{
	int kind = status->state == STATE_VERDICT ? 0 : status->state == STATE_PAUSED ? 1 : 2;

	return 2 * kind +
	       (own && own->status.state == status->state && status->since < own->status.since);
}

static const struct live_session *find_next(const struct sessions *sessions, const char *own_id)
{
	const struct live_session *own = sessions_find(sessions, own_id), *best = NULL;

	for (size_t i = 0; i < sessions_count(sessions); i++) {
		const struct live_session *live = sessions_at(sessions, i);
		int order;

		if (!is_other_waiting(live, own_id))
			continue;
		order = best ? rank_of(&live->status, own) - rank_of(&best->status, own) : -1;
		if (order < 0 || (!order && live->status.since < best->status.since))
			best = live;
	}
	return best;
}

static void leave(struct app *app, const char *id)
{
	if (id)
		route_to_session(app, "attach", id);
	else
		route_to_dashboard(app);
}

static void on_confirmed(struct dialog *dialog, uint32_t key)
{
	if (key == 'y')
		leave(dialog->owner, dialog->data);
}

static void ask_to_leave(struct app *app, const char *id, const char *loss)
{
	struct dialog dialog = { "Leave this session?", .choices = CHOICES_YES_NO,
				 .chosen = on_confirmed, .owner = app,
				 .data = xstrdup_or_null(id) };

	page_add(&dialog.page, LOOK_WARNING, "The session goes on, but %s will end.", loss);
	dialog_open(app, &dialog);
}

void switcher_act(const struct pane_group *panes, const struct sessions *sessions, enum act act)
{
	const struct model *model = panes->model;
	const struct live_session *next = act == ACT_NEXT_SESSION && sessions
						  ? find_next(sessions, model->session->id)
						  : NULL;
	const char *id = next ? next->session->id : NULL;
	struct app *app = model->app;

	if (app->in_lesson || panes->is_exec)
		app_message(app, LOOK_TEXT, "%s stays in its own session",
			    app->in_lesson ? "A lesson" : "'fumehood exec'");
	else if (act == ACT_NEXT_SESSION && !next)
		app_message(app, LOOK_TEXT, "No other session needs you");
	else if (model->task)
		app_message(app, LOOK_WARNING, "%s is still in progress", model->task->ops->title);
	else if (panes->shell.attachment)
		ask_to_leave(app, id, "your shell in it");
	else if (model->try_job && model->try_job->phase != TRY_OVER)
		ask_to_leave(app, id, "the try");
	else
		leave(app, id);
}
