#include "tui/dialogs/sync.h"

#include <ctype.h>

#include "core/session/view.h"
#include "tui/model/model.h"
#include "tui/widgets/dialog.h"

#define KEY_AGAIN 'S'
#define KEY_KEEP_CONFLICTS 'M'

struct sync_task {
	enum sync_mode mode;
	struct sync_result result;
};

static void start(struct model *model, enum sync_mode mode);

static void on_choice(struct dialog *dialog, uint32_t key)
{
	start(dialog->owner, key == KEY_KEEP_CONFLICTS ? SYNC_KEEP_CONFLICTS : SYNC_EXPLICIT);
}

static void show_conflicts(struct model *model, const struct strlist *conflicts)
{
	scoped_free char *title = xasprintf("%zu conflict%s with the workspace", conflicts->count,
					    plural(conflicts->count));
	struct dialog dialog = { title,
				 .choices = { { KEY_KEEP_CONFLICTS,
						"leave markers for the assistant" },
					      { KEY_AGAIN, "try again" } },
				 .chosen = on_choice, .owner = model };

	page_add(&dialog.page, LOOK_TEXT,
		 "A sync changes nothing while there are conflicts. Resolve them in review, or "
		 "sync with conflict markers in the jail's files. Your files are not touched.");
	page_add_each(&dialog.page, LOOK_WARNING, "", conflicts);
	dialog_open(model->app, &dialog);
}

/* The user may be typing to the assistant by now, and a dialog would take those keys. */
static void report_conflicts(const struct task *task, const struct strlist *conflicts)
{
	struct model *model = task->model;
	scoped_buffer keys = { 0 };

	if (task_has_focus(task)) {
		show_conflicts(model, conflicts);
		return;
	}
	strlist_extend(&model->unseen_conflicts, conflicts);
	keymap_add_keystrokes(&keys, &model->app->settings->keymap, ACT_SYNC);
	app_message(model->app, LOOK_WARNING,
		    "%zu conflict%s, so nothing was synced. To choose: %s", conflicts->count,
		    plural(conflicts->count), buffer_text(&keys));
}

static void done(struct task *task)
{
	struct sync_task *self = task->data;
	const struct sync_status *status = &self->result.status;
	const struct strlist *notices = &self->result.notices;
	scoped_buffer text = { 0 };

	if (status->conflicts.count && self->mode != SYNC_KEEP_CONFLICTS) {
		report_conflicts(task, &status->conflicts);
	} else if (status->reason) {
		app_message(task->model->app, LOOK_WARNING, "Nothing was synced, since %s",
			    status->reason);
	} else {
		format_sync(&text, &self->result);
		*text.data = (char)toupper((unsigned char)*text.data);
		task_report(task,
			    notices->count || status->conflicts.count ? LOOK_WARNING : LOOK_ALLOWED,
			    text.data, "Left out of the sync", notices);
	}
}

static int run(struct task *task, const struct session *session, struct error *err)
{
	struct sync_task *self = task->data;
	scoped_view jail_fs = JAIL_FS_INIT;

	return view_open(&jail_fs, session, err) < 0
		       ? -1
		       : sync_run(&jail_fs, self->mode, &self->result, err);
}

static void free_sync_task(void *data)
{
	sync_result_free(&((struct sync_task *)data)->result);
	free(data);
}

static void start(struct model *model, enum sync_mode mode)
{
	static const struct task_ops ops = { "Syncing", run, done, free_sync_task };
	struct sync_task *self = xcalloc(1, sizeof(*self));

	self->mode = mode;
	task_start(model, &ops, self);
}

void sync_offer(struct model *model)
{
	scoped_sync_status status = { 0 };

	if (model->session->pack) {
		app_message(model->app, LOOK_TEXT, "A pack has no jail to sync");
		return;
	}
	sync_status_load(&status, model->session);
	if (model->unseen_conflicts.count && (status.reason || status.conflicts.count))
		show_conflicts(model, &model->unseen_conflicts);
	else if (status.conflicts.count && !model->task)
		show_conflicts(model, &status.conflicts);
	else
		start(model, SYNC_EXPLICIT);
	strlist_free(&model->unseen_conflicts);
}

bool sync_needs_attention(const struct model *model)
{
	return model_why_behind(model) || model->timeline.sync_conflicts;
}

void sync_draw_state(const struct model *model, struct row_writer *out, enum act act)
{
	const char *reason = model_why_behind(model);
	size_t conflicts = model->timeline.sync_conflicts;
	scoped_buffer keys = { 0 };

	if (reason)
		row_text(out, LOOK_WAITING, "behind");
	else
		row_printf(out, LOOK_WAITING, "%zu conflict%s", conflicts, plural(conflicts));
	if (act)
		keymap_add_keystrokes(&keys, &model->app->settings->keymap, act);
	if (keys.length) {
		row_text(out, LOOK_TEXT, " (");
		row_text(out, LOOK_KEY, keys.data);
		row_text(out, LOOK_TEXT,
			 reason		 ? " syncs)"
			 : conflicts > 1 ? " lists them)"
					 : " shows it)");
	}
	/* Omit the reason if only a word or two would fit. */
	if (out->right - out->x >= 20)
		row_printf(out, LOOK_WARNING, ": %s",
			   reason ? reason : "the jail keeps its version of what you both changed");
}
