#include "tui/screens/review_export.h"

#include "core/review/commit_record.h"
#include "core/review/edit.h"
#include "core/review/export.h"
#include "core/review/flags.h"
#include "core/review/merge.h"
#include "core/session/client.h"
#include "core/session/undo.h"
#include "core/session/view.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/progress.h"
#include "tui/output/format.h"
#include "tui/screens/review_try.h"
#include "tui/widgets/dialog.h"

#define METADATA_TITLE "Not all metadata could be kept"
#define EDIT_DIRECTORY "editing"

/*
 * The summary's data is what it showed: a JSON object that maps each path to an object, which maps
 * the id of each accepted hunk to its marks.
 */

/* Clears the marks that were not shown. Returns false if a mark that was shown has changed. */
static bool choose_shown(struct change *change, const json_t *shown)
{
	size_t found = 0;

	array_foreach(struct hunk, hunk, change->hunks, change->hunk_count) {
		if (text_equal(hunk->marks, json_string_value(json_object_get(shown, hunk->id))))
			found++;
		else
			hunk->marks = NULL;
	}
	return found == json_object_size(shown);
}

int review_add_shown(struct export *export, json_t *shown, struct error *err)
{
	scoped_marks marks = { 0 };
	const char *path;
	json_t *hunks;
	size_t done = 0;

	if (marks_open(&marks, export->review, err) < 0)
		return -1;
	json_object_foreach(shown, path, hunks) {
		struct change *change = review_find(export->review, path);

		progress_report("preparing the export", done++, json_object_size(shown));
		if (change && (review_inspect(export->review, change, err) < 0 ||
			       marks_attach(&marks, change, err) < 0))
			return -1;
		if (!change || !choose_shown(change, hunks))
			return error_set(err,
					 "%s changed after you read it, so nothing was applied; "
					 "look at it again",
					 path);
		if (export_add(export, change, err) < 0)
			return -1;
		change_close(change);
	}
	return 0;
}

static void report_failure(struct app *app, const struct export *export, const struct error *err)
{
	struct dialog dialog = { .title = "Nothing was applied" };

	if (!export->conflicts.count) {
		dialog_error(app, err);
		return;
	}
	page_add_each(&dialog.page, LOOK_WARNING, "", &export->conflicts);
	page_add(&dialog.page, LOOK_TEXT,
		 "Go to each file and resolve its conflict, or reject it.");
	dialog_open(app, &dialog);
}

static void on_apply(struct dialog *dialog, uint32_t key)
{
	struct model *model = dialog->owner;
	scoped_export export = EXPORT_INIT;
	struct error err;
	int result;

	if (key != 'y')
		return;
	result = export_begin(&export, model->session, NULL, client_record, &err) < 0 ||
				 review_add_shown(&export, dialog->data, &err) < 0
			 ? -1
			 : export_commit(&export, &err);
	if (result != 0)
		report_failure(model->app, &export, &err);
	if (result >= 0) {
		dialog_warnings(model->app, METADATA_TITLE, &export.notices);
		app_message(model->app, LOOK_ALLOWED, "Applied %zu file%s to the workspace%s",
			    export.paths.count, plural(export.paths.count),
			    export.merged.count ? ", merged with your own edits" : "");
	}
	model_rescan_now(model);
}

static void add_to_summary(struct dialog *dialog, const struct change *change,
			   const struct overlaps *overlaps)
{
	scoped_json *marks = json_object();
	scoped_buffer line = { 0 };
	size_t chosen = 0, partly = 0;

	array_foreach(const struct hunk, hunk, change->hunks, change->hunk_count) {
		if (!hunk_is_chosen(hunk))
			continue;
		json_object_set_new(marks, hunk->id, json_string(hunk->marks));
		chosen++;
		partly += hunk->marks[1] != '\0';
	}
	if (!chosen)
		return;
	json_object_set_nocheck(dialog->data, change->path, marks); /* A path may not be UTF-8. */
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
	buffer_truncate(&line, 0);
	if (format_overlap(&line, overlaps, change->path))
		page_add(&dialog->page, LOOK_WAITING, "    %s", line.data);
}

void review_offer_summary(struct model *model, struct marks *marks, const char *verb,
			  void (*chosen)(struct dialog *, uint32_t key))
{
	struct review *review = model->scan.review;
	struct dialog dialog = {
		.choices = CHOICES_YES_NO, .chosen = chosen, .owner = model, .free_data = free_json
	};
	scoped_free char *title = NULL, *behind = NULL;
	scoped_overlaps overlaps = { 0 };
	size_t count;
	struct error err;

	if (export_check_workspace(model->session, &err) < 0 ||
	    (review && marks_refresh(marks, review, &err) < 0)) {
		dialog_error(model->app, &err);
		return;
	}
	dialog.data = json_object();
	if ((behind = sync_why_behind(model->session)))
		page_add(&dialog.page, LOOK_WARNING,
			 "The session is behind, since %s. These changes were made without your "
			 "latest work.",
			 behind);
	if (!model->session->pack)
		overlaps_find_for(&overlaps, model->session->id);
	for (size_t i = 0; review && i < review->count; i++)
		add_to_summary(&dialog, &review->changes[i], &overlaps);
	if (!(count = json_object_size(dialog.data))) {
		dialog_free(&dialog);
		app_message(model->app, LOOK_WARNING, "Nothing is accepted yet");
		return;
	}
	review_try_add_summary(model, &dialog.page);
	page_add(&dialog.page, LOOK_FAINT, "From session %s",
		 model->session->name ?: model->session->id);
	title = xasprintf("%s %zu file%s to %s?", verb, count, plural(count),
			  path_base(model->session->workspace));
	dialog.title = title;
	dialog_open(model->app, &dialog);
}

void review_offer_apply(struct model *model, struct marks *marks)
{
	review_offer_summary(model, marks, "Apply", on_apply);
}

static void on_undo(struct dialog *dialog, uint32_t key)
{
	struct model *model = dialog->owner;
	const struct journal_event *event = dialog->data;
	scoped_strlist paths = { 0 }, notices = { 0 };
	struct error err;
	int result;

	if (key != 'y')
		return;
	if (apply_log_last_number(model->session) != dialog->id) {
		app_message(model->app, LOOK_WARNING,
			    "That is no longer the last export, so nothing was undone");
		return;
	}
	result = undo_last_export(model->session, &paths, &notices, &err);
	if (result != 0)
		dialog_error(model->app, &err);
	if (result >= 0)
		dialog_warnings(model->app, "Undone, with warnings", &notices);
	if (result >= 0 && *event->export.branch)
		app_message(model->app, LOOK_ALLOWED, "Deleted the branch %s",
			    event->export.branch);
	else if (result >= 0)
		app_message(model->app, LOOK_ALLOWED, "Restored %zu file%s %s the workspace",
			    event->export.paths.count, plural(event->export.paths.count),
			    event->export.beside ? "beside" : "in");
	model_rescan_now(model);
}

void review_offer_undo(struct model *model)
{
	struct dialog dialog = { "Undo the last export?", .choices = CHOICES_YES_NO,
				 .chosen = on_undo, .owner = model, .free_data = free_event };
	int64_t number = apply_log_last_number(model->session);
	struct error err = { .message = "Nothing has been applied from this session" };
	scoped_json *record = number ? apply_log_read(model->session, number, &err) : NULL;
	scoped_event *event = NULL;
	scoped_commit_record commit = { 0 };

	if (!record) {
		app_message(model->app, LOOK_WARNING, "%s", err.message);
		return;
	}
	event = apply_log_event(record);
	if (*event->export.branch)
		page_add(&dialog.page, LOOK_TEXT,
			 "This deletes the branch %s, at %.10s. The jail keeps its commits.",
			 event->export.branch, event->export.commit);
	if (commit_record_read(&commit, record, model->session->workspace) && commit.id)
		page_add(&dialog.page, LOOK_TEXT, "This also takes back the commit %.10s, on %s.",
			 commit.id, branch_short_name(commit.branch));
	for (size_t i = 0; i < event->export.paths.count; i++)
		page_add(&dialog.page, LOOK_TEXT, "%s%s", event->export.beside ? BESIDE_PREFIX : "",
			 event->export.paths.items[i]);
	dialog.id = number;
	dialog.data = journal_event_copy(event);
	dialog_open(model->app, &dialog);
}

/*
 * The editor gets a copy in a directory of ours, so that it cannot load configuration files from
 * the jail. Only a plain file extension is kept, for syntax highlighting.
 */
static int edit_bytes(const struct model *model, const char *path, struct buffer *bytes,
		      size_t line, struct error *err)
{
	static const char script[] =
		"cd \"$1\" || exit; editor=${VISUAL:-${EDITOR:-vi}}; case $editor in "
		"*vi | *vim | *vim.* | *nano | *emacs*) set -- \"+$3\" \"$2\" ;; *) set -- \"$2\" "
		";; esac; "
		"eval \"$editor\" '\"$@\"'";
	const char *dot = strrchr(path_base(path), '.');
	bool plain = dot && strlen(dot) < 12 &&
		     !dot[1 + strspn(dot + 1, "abcdefghijklmnopqrstuvwxyz0123456789")];
	scoped_free char *name = xasprintf("edit%s", plain ? dot : ""),
			 *number = xasprintf("%zu", line);
	scoped_free char *directory = path_join(model->session->path, EDIT_DIRECTORY);
	scoped_fd int dir = file_make_dirs(model->session->dir, EDIT_DIRECTORY, 0700);
	int status;

	if (dir < 0)
		return error_errno(err, "make %s", directory);
	if (file_replace(dir, name, buffer_text(bytes), bytes->length, err) < 0)
		return -1;
	status = app_run_program(model->app, (char *[]){ "/bin/sh", "-c", (char *)script, "sh",
							 directory, name, number, NULL });
	if (status != 0)
		return error_set(err,
				 "the editor ended with status %d, so nothing was changed; $VISUAL "
				 "or $EDITOR names it",
				 status);
	buffer_truncate(bytes, 0);
	return file_read(dir, name, bytes, TEXT_SIZE_MAX) < 0
		       ? error_errno(err, "read %s/%s", directory, name)
		       : 0;
}

void review_edit(struct model *model, const struct change *change, size_t line)
{
	scoped_view jail_fs = JAIL_FS_INIT;
	scoped_buffer bytes = { 0 };
	struct error err;

	if (!file_state_is_file(&change->new.state) || change->binary) {
		app_message(model->app, LOOK_WARNING,
			    "Only a text file that the jail still has can be edited");
		return;
	}
	buffer_add(&bytes, change->new.text.bytes.data, change->new.text.bytes.length);
	if (edit_bytes(model, change->path, &bytes, line, &err) < 0) {
		dialog_error(model->app, &err);
	} else if (view_open(&jail_fs, model->session, &err) < 0 ||
		   review_edit_file(&jail_fs, change, &bytes, &err) < 0) {
		error_hint(&err, "your edit is kept in %s/" EDIT_DIRECTORY, model->session->path);
		dialog_error(model->app, &err);
	}
	model_rescan_now(model);
}

static int resolve(const struct model *model, const struct review *review,
		   const struct change *change, uint32_t key, struct error *err)
{
	scoped_view jail_fs = JAIL_FS_INIT;
	scoped_merge merge = { 0 };
	struct buffer *bytes = key == 'e' ? &merge.result.text.bytes : NULL;

	if (bytes && merge_change(&merge, change, &review->overlay, true, FAVOUR_NONE, err) < 0)
		return -1;
	if (bytes && !bytes->length)
		return error_set(err,
				 "this conflict is not between lines of text; choose one side");
	if (bytes && edit_bytes(model, change->path, bytes, 1, err) < 0)
		return -1;
	if (bytes && (text_starts(buffer_text(bytes), "<<<<<<< ") ||
		      strstr(buffer_text(bytes), "\n<<<<<<< ")))
		return error_set(err,
				 "conflict markers are left, so nothing was changed; your edit is "
				 "kept in %s/" EDIT_DIRECTORY,
				 model->session->path);
	if (view_open(&jail_fs, model->session, err) < 0)
		return -1;
	return review_resolve_conflict(&jail_fs, &review->overlay, change,
				       key == 'm' ? FAVOUR_OURS : FAVOUR_THEIRS, bytes, err);
}

static void on_resolution(struct dialog *dialog, uint32_t key)
{
	struct model *model = dialog->owner;
	const char *path = dialog->data;
	scoped_review *review = NULL;
	struct error err = { .message = "the file has no change any more" };
	struct change *change =
		review_open(&review, model->session, &err) < 0 ? NULL : review_find(review, path);

	if (!change || review_inspect(review, change, &err) < 0 ||
	    resolve(model, review, change, key, &err) < 0)
		dialog_error(model->app, &err);
	else
		app_message(model->app, LOOK_TEXT,
			    "Resolved in the jail. The diff is now against your own file.");
	model_rescan_now(model);
}

void review_offer_resolution(struct model *model, const struct change *change)
{
	struct dialog dialog = { "Resolve the conflict",
				 .choices = { { 'j', "the jail's lines" },
					      { 'm', "my lines" },
					      { 'e', "edit the merge" } },
				 .chosen = on_resolution, .owner = model };

	if (!(change->flags & FLAG_CONFLICT)) {
		app_message(model->app, LOOK_TEXT, "This file has no conflict");
		return;
	}
	dialog.data = xstrdup(change->path);
	page_add(&dialog.page, LOOK_STRONG, "%s", change->path);
	page_add(
		&dialog.page, LOOK_TEXT,
		"You and the jail both changed it. Choose which lines to keep where they conflict. "
		"Your workspace changes only when you apply the result.");
	dialog_open(model->app, &dialog);
}
