#include "tui/screens/review_export.h"

#include "core/review/export.h"
#include "core/review/flags.h"
#include "core/session/client.h"
#include "core/session/undo.h"
#include "core/util/path.h"
#include "core/util/progress.h"
#include "tui/format.h"
#include "tui/widgets/dialog.h"

static const struct choice yes_or_no[] = { { 'y', "yes" }, { 'n', "no" }, { 0 } };

/* Leaves only the marks that were shown. Returns false if any of those is not as it was. */
static bool choose_shown(struct change *change, const json_t *shown)
{
	size_t found = 0;

	for (struct hunk *hunk = change->hunks; hunk < change->hunks + change->hunk_count; hunk++) {
		if (hunk->marks && field_is(shown, hunk->id, hunk->marks))
			found++;
		else
			hunk->marks = NULL;
	}
	return found == json_object_size(shown);
}

/* `shown` has, for each path of the summary, the marks of its accepted hunks by their ids. */
static int add_shown(struct export *export, const json_t *shown, struct error *err)
{
	scoped_marks marks = { 0 };
	int result = marks_open(&marks, export->review, err);

	for (size_t i = 0; result == 0 && i < json_array_size(shown); i++) {
		const json_t *hunks = json_object_get(json_array_get(shown, i), "hunks");
		scoped_free char *path = field_bytes(json_array_get(shown, i), "path");
		struct change *change = review_find(export->review, path);

		progress_report("preparing the export", i, json_array_size(shown));
		if (change && (review_inspect(export->review, change, err) < 0 ||
			       marks_attach(&marks, change, err) < 0))
			return -1;
		if (!change || !choose_shown(change, hunks))
			return error_set(err,
					 "%s changed after you read it, so nothing was applied; "
					 "look at it again",
					 path);
		result = export_add(export, change, err);
		change_close(change);
	}
	return result;
}

static void report_failure(struct app *app, const struct export *export, const struct error *err)
{
	struct dialog dialog = { .title = "Nothing was applied" };

	if (!export->conflicts.count) {
		dialog_error(app, err);
		return;
	}
	for (size_t i = 0; i < export->conflicts.count; i++)
		page_add(&dialog.page, LOOK_WARNING, "%s", export->conflicts.items[i]);
	page_add(&dialog.page, LOOK_TEXT,
		 "Go to each file and resolve its conflict, or reject it.");
	dialog_open(app, &dialog);
}

static void show_notices(struct app *app, const struct strlist *notices)
{
	struct dialog dialog = { .title = "Not all metadata could be kept" };

	for (size_t i = 0; i < notices->count; i++)
		page_add(&dialog.page, LOOK_WARNING, "%s", notices->items[i]);
	if (notices->count)
		dialog_open(app, &dialog);
}

static void on_apply(void *owner, const json_t *shown, uint32_t key, size_t line UNUSED)
{
	struct exporter *self = owner;
	scoped_export export = EXPORT_INIT;
	struct error err;
	int result;

	if (key != 'y')
		return;
	result = export_begin(&export, self->model->session, NULL, client_record, &err) < 0 ||
				 add_shown(&export, shown, &err) < 0
			 ? -1
			 : export_commit(&export, &err);
	if (result != 0)
		report_failure(self->model->app, &export, &err);
	if (result >= 0)
		show_notices(self->model->app, &export.notices);
	if (result >= 0)
		app_say(self->model->app, LOOK_ALLOWED, "Applied %zu file%s to the workspace%s",
			export.paths.count, plural(export.paths.count),
			export.merged.count ? ", merged with your own edits" : "");
	model_rescan_now(self->model);
}

static void add_to_summary(struct dialog *dialog, const struct change *change)
{
	scoped_json *item = json_pack("{s{}}", "hunks");
	scoped_buffer line = { 0 };
	size_t chosen = 0, partly = 0;

	for (const struct hunk *hunk = change->hunks; hunk < change->hunks + change->hunk_count;
	     hunk++) {
		if (!hunk_is_chosen(hunk))
			continue;
		field_set_text(json_object_get(item, "hunks"), hunk->id, hunk->marks);
		chosen++;
		partly += hunk->marks[1] != '\0';
	}
	if (!chosen)
		return;
	field_set_text(item, "path", change->path);
	json_array_append(dialog->data, item);
	format_change_path(&line, change);
	if (chosen < change->hunk_count || partly)
		buffer_printf(&line, "  %zu of %zu hunk%s%s", chosen, change->hunk_count,
			      plural(change->hunk_count), partly ? ", some lines only" : "");
	if (change->flags) {
		buffer_add_text(&line, "  [");
		flags_add_names(&line, change->flags);
		buffer_add_byte(&line, ']');
	}
	page_add(&dialog->page,
		 change->flags & (FLAGS_HELD | FLAG_CONFLICT) ? LOOK_DENIED : LOOK_TEXT, "%c %s",
		 format_status(change), line.data);
}

void exporter_offer_apply(struct exporter *self)
{
	struct review *review = self->model->rescan.review;
	struct dialog dialog = {
		.choices = yes_or_no, .chosen = on_apply, .owner = self, .data = json_array()
	};
	scoped_free char *title = NULL, *behind = NULL;
	size_t count;
	struct error err;

	if (export_check_workspace(self->model->session, &err) < 0 ||
	    (review && marks_refresh(&self->marks, review, &err) < 0)) {
		json_decref(dialog.data);
		dialog_error(self->model->app, &err);
		return;
	}
	if ((behind = sync_why_behind(self->model->session)))
		page_add(&dialog.page, LOOK_WARNING,
			 "The session is behind, since %s. These changes were made without your "
			 "latest work.",
			 behind);
	for (size_t i = 0; review && i < review->count; i++)
		add_to_summary(&dialog, &review->changes[i]);
	if (!(count = json_array_size(dialog.data))) {
		page_free(&dialog.page);
		json_decref(dialog.data);
		app_say(self->model->app, LOOK_WARNING, "Nothing is accepted yet");
		return;
	}
	title = xasprintf("Apply %zu file%s to %s?", count, plural(count),
			  path_base(self->model->session->workspace));
	dialog.title = title;
	dialog_open(self->model->app, &dialog);
}

static void on_undo(void *owner, const json_t *shown, uint32_t key, size_t line UNUSED)
{
	struct exporter *self = owner;
	scoped_event *event = apply_log_event(shown);
	scoped_strlist paths = { 0 }, notices = { 0 };
	struct error err;
	int result;

	if (key != 'y')
		return;
	if (apply_log_last_number(self->model->session) != field_number(shown, "number")) {
		app_say(self->model->app, LOOK_WARNING,
			"That is no longer the last export, so nothing was undone");
		return;
	}
	result = undo_last_export(self->model->session, &paths, &notices, &err);
	if (result != 0)
		dialog_error(self->model->app, &err);
	if (result >= 0)
		show_notices(self->model->app, &notices);
	if (result >= 0 && *event->export.branch)
		app_say(self->model->app, LOOK_ALLOWED, "Deleted the branch %s",
			event->export.branch);
	else if (result >= 0)
		app_say(self->model->app, LOOK_ALLOWED, "Restored %zu file%s %s the workspace",
			paths.count, plural(paths.count), event->export.beside ? "beside" : "in");
	model_rescan_now(self->model);
}

void exporter_offer_undo(struct exporter *self)
{
	struct dialog dialog = { "Take the last export back?", .choices = yes_or_no,
				 .chosen = on_undo, .owner = self };
	int64_t number = apply_log_last_number(self->model->session);
	struct error err = { .message = "Nothing has been applied from this session" };
	scoped_json *record = number ? apply_log_read(self->model->session, number, &err) : NULL;
	scoped_event *event = NULL;

	if (!record) {
		app_say(self->model->app, LOOK_WARNING, "%s", err.message);
		return;
	}
	event = apply_log_event(record);
	if (*event->export.branch)
		page_add(&dialog.page, LOOK_TEXT,
			 "This deletes the branch %s, at %.10s. The jail keeps its commits.",
			 event->export.branch, event->export.commit);
	for (size_t i = 0; i < event->export.paths.count; i++)
		page_add(&dialog.page, LOOK_TEXT, "%s%s", event->export.beside ? BESIDE_PREFIX : "",
			 event->export.paths.items[i]);
	field_set_number(record, "number", number);
	dialog.data = json_incref(record);
	dialog_open(self->model->app, &dialog);
}
