#include "tui/screens/review_commit.h"

#include <stdio.h>

#include "core/session/client.h"
#include "tui/output/committing.h"
#include "tui/output/output.h"
#include "tui/screens/review_export.h"
#include "tui/widgets/editor.h"

/* Keeps what git and its hooks printed in view. */
static void wait_for_enter(void)
{
	char reply[64];

	fputs("Press Enter to go back to the review. ", stderr);
	if (!fgets(reply, sizeof(reply), stdin))
		clearerr(stdin);
}

static void resume(struct model *model, const struct commit *commit, int result,
		   const struct error *err)
{
	if (result < 0)
		say("%s", err->message);
	if (result < 0 && commit->options.message)
		say("your message was: %s", commit->options.message);
	if (result < 0 || commit->notices.count)
		wait_for_enter();
	app_resume(model->app);
	if (result == 0)
		app_message(model->app, LOOK_ALLOWED, "Committed %.10s on %s", commit->record.id,
			    branch_short_name(commit->record.branch));
	else if (commit_is_pending(model->session))
		app_message(model->app, LOOK_WARNING, "Applied but not committed; %s tries again",
			    keymap_names(&model->app->settings->keymap, ACT_COMMIT).text);
	else
		app_message(model->app, LOOK_WARNING, "%s", err->message);
	model_rescan_now(model);
}

static int apply_and_commit(struct commit *commit, const struct session *session, json_t *shown,
			    struct error *err)
{
	scoped_export export = EXPORT_INIT;

	if (export_begin(&export, session, NULL, client_record, err) < 0 ||
	    review_add_shown(&export, shown, err) < 0)
		return -1;
	say_each("conflict: ", &export.conflicts);
	if (committing_plan(commit, &export, err) < 0 || export_commit(&export, err) != 0 ||
	    committing_run(commit, session, &export.lock, err) < 0)
		return -1;
	say_each("", &export.notices);
	strlist_extend(&commit->notices, &export.notices);
	return 0;
}

static void on_message(struct editor *editor, const char *text)
{
	struct model *model = editor->owner;
	scoped_commit commit = committing_new(text && *text ? text : NULL, HOOKS_UNDECIDED, false);
	struct error err;

	if (!text)
		return;
	app_suspend(model->app);
	resume(model, &commit, apply_and_commit(&commit, model->session, editor->data, &err), &err);
}

static void on_summary(struct dialog *dialog, uint32_t key)
{
	struct model *model = dialog->owner;
	const struct editor editor = { "Message (empty opens your editor):", .done = on_message,
				       .owner = model, .data = dialog->data,
				       .free_data = dialog->free_data };

	if (key != 'y')
		return;
	dialog->data = NULL;
	editor_open(model->app, &editor);
}

static void on_retry(struct dialog *dialog, uint32_t key)
{
	struct model *model = dialog->owner;
	scoped_commit commit =
		committing_new(NULL, key == 's' ? HOOKS_SKIP : HOOKS_UNDECIDED, key == 'e');
	struct error err;

	if (key == 'a')
		review_offer_summary(model, dialog->data, "Commit", on_summary);
	if (key != 'y' && key != 'e' && key != 's')
		return;
	app_suspend(model->app);
	resume(model, &commit, committing_retry(&commit, model->session, &err), &err);
}

static void keep(void *borrowed UNUSED)
{
}

void review_offer_commit(struct model *model, struct marks *marks)
{
	struct dialog dialog = { "Try the commit again?",
				 .choices = { { 'y', "yes" },
					      { 'e', "with edits" },
					      { 's', "skip hooks" },
					      { 'a', "accepted instead" },
					      { 'n', "no" } },
				 .chosen = on_retry,
				 .owner = model,
				 .data = marks,
				 .free_data = keep };

	if (!commit_is_pending(model->session)) {
		review_offer_summary(model, marks, "Commit", on_summary);
		return;
	}
	page_add(&dialog.page, LOOK_TEXT,
		 "The last export was applied, but its commit failed. You can commit it as it was "
		 "applied, or with the edits that you or a hook have made to its files since.");
	dialog_open(model->app, &dialog);
}
