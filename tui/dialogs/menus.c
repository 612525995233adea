#include "tui/dialogs/menus.h"

#include <ctype.h>

#include "core/policy/remembered.h"
#include "core/session/catch_up.h"
#include "core/session/client.h"
#include "core/session/publishing.h"
#include "core/session/view.h"
#include "core/workspace/checkpoints.h"
#include "core/workspace/rewind.h"
#include "tui/output/format.h"
#include "tui/widgets/dialog.h"

#define KEY_AGAIN 'S'
#define KEY_KEEP_CONFLICTS 'M'

static void report_rewind(struct app *app, const struct rewind_result *result)
{
	scoped_free char *text = xasprintf(
		"Rewound %zu file%s%s in the jail. Checkpoint %jd undoes that.", result->changed,
		plural(result->changed), result->changed_git ? " and git's state" : "",
		(intmax_t)result->undo_checkpoint);
	struct dialog dialog = { .title = result->is_behind ? "The rewind undid a sync"
							    : "The rewind left something out" };

	if (!result->is_behind && !result->notices.count) {
		app_message(app, LOOK_TEXT, "%s", text);
		return;
	}
	page_add(&dialog.page, LOOK_TEXT, "%s", text);
	page_add_each(&dialog.page, LOOK_WARNING, "", &result->notices);
	if (result->is_behind)
		page_add(&dialog.page, LOOK_WARNING,
			 "The session is behind, and does not get the files that you save, until "
			 "you sync or resume it.");
	dialog_open(app, &dialog);
}

static void warn_of_later(struct page *page, const struct all_checkpoints *all, size_t id)
{
	bool has_git = false, has_sync = false;

	for (size_t i = id; i < all->of->count; i++) {
		has_git |= checkpoints_total(all, i).git_count > 0;
		has_sync |= text_equal(all->of->items[i].author.line, LABEL_SYNC);
	}
	if (has_git)
		page_add(page, LOOK_WARNING, "The jail's commits, branches and index go back too.");
	if (has_sync)
		page_add(page, LOOK_WARNING, "This undoes a sync, and leaves the session behind.");
}

static void on_rewind(struct dialog *dialog, uint32_t key)
{
	struct model *model = dialog->owner;
	scoped_view jail_fs = JAIL_FS_INIT;
	struct rewind_result result = { 0 };
	struct error err;

	if (key != 'y')
		return;
	if (view_open(&jail_fs, model->session, &err) < 0 ||
	    rewind_to(&jail_fs, dialog->id, &result, &err) < 0)
		dialog_error(model->app, &err);
	else
		report_rewind(model->app, &result);
	strlist_free(&result.notices);
	model_rescan_now(model);
}

static void list_later(struct page *page, const struct session *directory,
		       const struct checkpoints *own, int64_t id)
{
	table_foreach(entry, &own->latest) {
		const struct saved_file *file = entry->value;
		scoped_free char *path = part_path(directory, file->path);

		if (file->checkpoint > id)
			page_add(page, LOOK_TEXT, file->author.seq ? "%s  (%.60s)" : "%s  %.60s",
				 path, file->author.line);
	}
}

static void on_checkpoint(struct dialog *list, uint32_t key UNUSED)
{
	struct model *model = list->owner;
	int64_t id = list->id - (int64_t)list->cursor;
	scoped_free char *title = xasprintf("Rewind the jail to checkpoint %jd?", (intmax_t)id);
	struct dialog dialog = { title, .choices = { { 'y', "rewind" }, { 'n', "leave it" } },
				 .chosen = on_rewind, .owner = model, .id = id };
	scoped_all_checkpoints all = { 0 };
	struct error err;

	if (checkpoints_read_all(&all, model->session, &err) < 0)
		page_add(&dialog.page, LOOK_WARNING, "%s", err.message);
	warn_of_later(&dialog.page, &all, (size_t)id);
	page_add(&dialog.page, LOOK_FAINT, "Your workspace is not touched.%s %s",
		 session_is_running(model->session)
			 ? " A command that still runs loses its writes so far, and is not ended."
			 : "",
		 (int64_t)all.of->count > id ? "What finished commands wrote since:"
					     : "No later checkpoint exists.");
	session_foreach_directory(each, model->session)
		list_later(&dialog.page, each, &all.of[each->index], id);
	dialog_open(model->app, &dialog);
}

void menu_checkpoints(struct model *model)
{
	struct dialog dialog = { "Checkpoints, newest first",
				 .choices = { { K_ENTER, "rewind the jail to just after this" } },
				 .selectable = true, .chosen = on_checkpoint, .owner = model };
	scoped_all_checkpoints all = { 0 };
	struct error err;

	if (checkpoints_read_all(&all, model->session, &err) < 0) {
		dialog_error(model->app, &err);
		return;
	}
	for (size_t i = all.of->count; i--;) {
		const struct checkpoint total = checkpoints_total(&all, i);
		scoped_buffer row = { 0 };

		format_checkpoint(&row, &total);
		page_add(&dialog.page,
			 !total.count || text_equal(total.author.line, LABEL_SYNC) ? LOOK_FAINT
										   : LOOK_TEXT,
			 "%s", row.data);
	}
	page_add(&dialog.page, LOOK_TEXT, "  0  the start of the session");
	dialog.id = (int64_t)all.of->count;
	dialog_open(model->app, &dialog);
}

static void on_rule(struct dialog *dialog, uint32_t key UNUSED)
{
	struct model *model = dialog->owner;
	json_t *rules = dialog->data, *rule = json_array_get(rules, dialog->cursor);
	struct error err;

	if (client_revoke(model->session, rule, &err) < 0) {
		dialog_error(model->app, &err);
		return;
	}
	if (json_array_size(rules) > 1)
		menu_rules(model);
	app_message(model->app, LOOK_TEXT, "Revoked %s", field_text(rule, "match"));
}

void menu_rules(struct model *model)
{
	struct dialog dialog = { "Remembered answers",
				 .choices = { { 'x', "revoke" } },
				 .selectable = true,
				 .chosen = on_rule,
				 .owner = model,
				 .free_data = free_json,
				 .if_empty = "No answer is remembered" };
	struct error err;
	json_t *rules = dialog.data = remembered_list(model->session, &err);

	if (!rules) {
		app_error(model->app, &err);
		return;
	}
	for (size_t i = 0; i < json_array_size(rules); i++) {
		scoped_buffer row = { 0 };

		format_rule(&row, json_array_get(rules, i));
		page_add(&dialog.page, LOOK_TEXT, "%s", row.data);
	}
	dialog_open(model->app, &dialog);
}

/* The dialog's data is a copy of the ports, so that the key does what its row showed. */
static void on_port(struct dialog *dialog, uint32_t key UNUSED)
{
	struct model *model = dialog->owner;
	const struct open_port *shown = (struct open_port *)dialog->data + dialog->cursor;
	const struct port_mapping mapping = { .jail = shown->port };
	struct error err;
	scoped_free char *where =
		shown->published ? NULL : publishing_start(model->session, mapping, &err);

	if (where) {
		app_message(model->app, LOOK_TEXT, "%s", where);
		model->app->message_wraps = true;
	} else if (shown->published && publishing_stop(model->session, mapping, &err) == 0) {
		app_message(model->app, LOOK_TEXT, "localhost:%d is closed again",
			    shown->host_port);
	} else {
		dialog_error(model->app, &err);
	}
}

void menu_ports(struct model *model)
{
	struct dialog dialog = { "Ports in the jail",
				 .choices = { { K_ENTER, "publish on your loopback, or stop" } },
				 .selectable = true,
				 .chosen = on_port,
				 .owner = model,
				 .if_empty = "Nothing in the jail has listened on a port" };
	struct open_port *shown = dialog.data =
		xcalloc(model->timeline.port_count + 1, sizeof(*shown));

	for (size_t i = model->timeline.port_count; i--;) {
		const struct open_port *port = &model->timeline.ports[i];
		scoped_free char *address =
			port->published ? xasprintf("localhost:%d", port->host_port) : NULL;

		page_add(&dialog.page, port->published ? LOOK_ALLOWED : LOOK_TEXT,
			 "%5d  %-15s  %.80s", port->port, address ?: "private",
			 port->author ? execution_author(port->author)->line : "");
		*shown++ = *port;
	}
	dialog_open(model->app, &dialog);
}

void menu_offer_port(struct model *model, int port)
{
	const struct keymap *keymap = &model->app->settings->keymap;

	app_message(model->app, LOOK_STRONG,
		    "The jail listens on port %d. To publish it: %s then %s", port,
		    key_text(keymap->prefix).text, keymap_names(keymap, ACT_PORTS).text);
}

struct sync_task {
	enum sync_mode mode;
	struct sync_result result;
};

static void start_sync(struct model *model, enum sync_mode mode);

static void on_conflict_choice(struct dialog *dialog, uint32_t key)
{
	start_sync(dialog->owner, key == KEY_KEEP_CONFLICTS ? SYNC_KEEP_CONFLICTS : SYNC_EXPLICIT);
}

static void show_conflicts(struct model *model, const struct strlist *conflicts)
{
	scoped_free char *title = xasprintf("%zu conflict%s with the workspace", conflicts->count,
					    plural(conflicts->count));
	struct dialog dialog = { title,
				 .choices = { { KEY_KEEP_CONFLICTS,
						"leave markers for the assistant" },
					      { KEY_AGAIN, "try again" } },
				 .chosen = on_conflict_choice, .owner = model };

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

	if (task_has_focus(task)) {
		show_conflicts(model, conflicts);
		return;
	}
	strlist_extend(&model->unseen_conflicts, conflicts);
	app_message(model->app, LOOK_WARNING,
		    "%zu conflict%s, so nothing was synced. To choose: %s", conflicts->count,
		    plural(conflicts->count),
		    keymap_keystrokes(&model->app->settings->keymap, ACT_SYNC).text);
}

static void on_synced(struct task *task)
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

static int sync_jail(struct sync_task *self, const struct session *session, struct error *err)
{
	scoped_view jail_fs = JAIL_FS_INIT;

	return view_open(&jail_fs, session, err) < 0
		       ? -1
		       : sync_run(&jail_fs, self->mode, &self->result, err);
}

static int run_sync(struct task *task, const struct session *session, struct error *err)
{
	struct sync_task *self = task->data;

	if (sync_jail(self, session, err) < 0)
		return -1;
	/* A sync that had nothing to do leaves no record that it has seen the others' exports. */
	if (!self->result.status.reason && !self->result.status.conflicts.count)
		catch_up_with_others(session, true, &self->result.notices);
	return 0;
}

static void free_sync_task(void *data)
{
	sync_result_free(&((struct sync_task *)data)->result);
	free(data);
}

static void start_sync(struct model *model, enum sync_mode mode)
{
	static const struct task_ops ops = { "Syncing", run_sync, on_synced, free_sync_task };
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
	sync_status_load_all(&status, model->session);
	if (model->unseen_conflicts.count && (status.reason || status.conflicts.count))
		show_conflicts(model, &model->unseen_conflicts);
	else if (status.conflicts.count && !model->task)
		show_conflicts(model, &status.conflicts);
	else
		start_sync(model, SYNC_EXPLICIT);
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
	const struct key_names keys = keymap_keystrokes(&model->app->settings->keymap, act);

	if (reason)
		row_text(out, LOOK_WAITING, "behind");
	else
		row_printf(out, LOOK_WAITING, "%zu conflict%s", conflicts, plural(conflicts));
	if (*keys.text) {
		row_text(out, LOOK_TEXT, " (");
		row_text(out, LOOK_KEY, keys.text);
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
