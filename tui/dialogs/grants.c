#include "tui/dialogs/grants.h"

#include "core/session/granting.h"
#include "core/util/clock.h"
#include "tui/widgets/dialog.h"
#include "tui/widgets/editor.h"

#define SETTLE_MS 400 /* A key that was meant for the previous screen must not grant. */
#define NEWS_NS (10 * NS_PER_SECOND)

struct grant_task {
	struct session_grant grant;
	struct strlist warnings;
};

static void free_grant_task(void *data)
{
	struct grant_task *self = data;

	schema_free(session_grant_schema(), &self->grant);
	strlist_free(&self->warnings);
	free(self);
}

static int run_grant(struct task *task, const struct session *session, struct error *err)
{
	struct grant_task *self = task->data;

	return grant_give(session, &self->grant, &self->warnings, err);
}

static void on_granted(struct task *task)
{
	const struct grant_task *self = task->data;
	scoped_free char *line = grant_profile_line(&self->grant);
	scoped_free char *text = xasprintf("Granted. For every session: %s", line);

	task_report(task, LOOK_ALLOWED, text, "Granted, with a warning", &self->warnings);
	task->model->app->message_wraps = true;
}

static void on_confirmed(struct dialog *dialog, uint32_t key)
{
	static const struct task_ops ops = { "Granting", run_grant, on_granted, free_grant_task };

	if (key != 'y')
		return;
	task_start(dialog->owner, &ops, dialog->data);
	dialog->data = NULL;
}

static void confirm(struct model *model, enum grant_kind kind, const char *what)
{
	const struct session_grant grant = { kind, .what = what };
	struct grant_task *task = xcalloc(1, sizeof(*task));
	struct dialog dialog = {
		"Widen this session?",	.choices = { { 'y', "grant" }, { 'n', "leave it" } },
		.chosen = on_confirmed, .owner = model,
		.data = task,		.free_data = free_grant_task
	};
	scoped_free char *effect = grant_effect(&grant);
	scoped_free char *line = grant_profile_line(&grant);

	schema_copy(session_grant_schema(), &task->grant, &grant);
	page_add(&dialog.page, LOOK_WARNING, "The jail will be able to %s.", effect);
	page_add(&dialog.page, LOOK_TEXT,
		 "This lasts for the whole session. For every session, add this to a profile:");
	page_add(&dialog.page, LOOK_FAINT, "%s", line);
	dialog_open(model->app, &dialog);
	model->app->ignore_keys_until_ms = clock_steady_ms() + SETTLE_MS;
}

static void on_typed(struct editor *editor, const char *text)
{
	struct model *model = editor->owner;
	scoped_free char *word = NULL, *what = NULL;
	struct error err;
	int kind;

	if (!text)
		return;
	text += strspn(text, " -");
	word = xstrndup(text, strcspn(text, " "));
	kind = text_index(grant_kind_names, word);
	text += strlen(word);
	if (kind < 0)
		error_set(&err, "start with read, forward or reveal, as in: forward 5432");
	else
		what = grant_parse(model->session, (enum grant_kind)kind, text + strspn(text, " "),
				   model->session->workspace, &err);
	if (what)
		confirm(model, (enum grant_kind)kind, what);
	else
		app_error(model->app, &err);
}

static void on_row(struct dialog *dialog, uint32_t key UNUSED)
{
	struct model *model = dialog->owner;
	const struct session_grant_list *all = dialog->data;
	const struct session_grant *grant;
	scoped_free char *line = NULL;

	if (dialog->cursor >= all->count) {
		editor_open(model->app,
			    &(struct editor){ "read PATH, forward PORT or reveal PATH: ", "",
					      on_typed, .owner = model });
		return;
	}
	grant = &all->items[all->count - 1 - dialog->cursor];
	line = grant_profile_line(grant);
	if (grant->is_offer) {
		confirm(model, grant->kind, grant->what);
		return;
	}
	app_message(model->app, LOOK_TEXT, "For every session: %s", line);
	model->app->message_wraps = true;
}

static void free_grants(void *list)
{
	grant_list_free(list);
	free(list);
}

void menu_grants(struct model *model)
{
	struct session_grant_list *all = xcalloc(1, sizeof(*all));
	struct dialog dialog = { "Offers and grants, newest first",
				 .choices = { { K_ENTER, "see what it grants" } },
				 .selectable = true,
				 .chosen = on_row,
				 .owner = model,
				 .data = all,
				 .free_data = free_grants };
	struct error err;

	if (grant_log_read(all, model->session, &err) < 0) {
		free_grants(all);
		app_error(model->app, &err);
		return;
	}
	for (size_t i = all->count; i--;)
		page_add(&dialog.page, all->items[i].is_offer ? LOOK_TEXT : LOOK_ALLOWED,
			 "%-7s  %-7s  %s", all->items[i].is_offer ? "offered" : "granted",
			 grant_kind_names[all->items[i].kind], all->items[i].what);
	page_add(&dialog.page, LOOK_FAINT, "Type a grant");
	dialog_open(model->app, &dialog);
}

/* The jail decides when there is an offer, so one must not replace the message of an alert. */
void menu_tell_offer(struct model *model, const struct moment *offer)
{
	struct app *app = model->app;
	const char *text = offer->subject + strlen("offer  ");

	if (clock_now() - offer->time > NEWS_NS ||
	    (app->message && app->message_look == LOOK_DENIED))
		return;
	app_message(app, LOOK_WAITING, "Offer (%s): %s",
		    keymap_keystrokes(&app->settings->keymap, ACT_GRANTS).text, text);
	app_notify(app, text);
}
