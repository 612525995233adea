/*
 * The summary's data is what it showed: a JSON object that maps each path to an object, which maps
 * the id of each hunk with a rejected line to its marks.
 */
#include "tui/screens/review_revert.h"

#include "core/review/revert.h"
#include "core/session/view.h"
#include "core/util/progress.h"
#include "tui/output/format.h"
#include "tui/widgets/dialog.h"

/* Returns 0 if a hunk that was shown, or its marks, has changed. */
static int add_change(struct revert *revert, struct change *change, const json_t *shown,
		      struct error *err)
{
	scoped_free enum revert_scope *scopes = NULL;
	size_t found = 0;

	if (revert_open_change(revert, change, err) < 0)
		return -1;
	scopes = xcalloc(change->hunk_count + 1, sizeof(*scopes));
	for (size_t i = 0; i < change->hunk_count; i++) {
		const struct hunk *hunk = &change->hunks[i];

		if (!text_equal(hunk->marks, json_string_value(json_object_get(shown, hunk->id))))
			continue;
		scopes[i] = REVERT_REJECTED;
		found++;
	}
	if (found != json_object_size(shown))
		return 0;
	return revert_add(revert, change, scopes, err) < 0 ? -1 : 1;
}

static int add_shown(struct revert *revert, json_t *shown, struct error *err)
{
	const char *path;
	json_t *hunks;
	size_t done = 0;

	json_object_foreach(shown, path, hunks) {
		struct change *change = review_find(revert->review, path);
		int is_added = change ? add_change(revert, change, hunks, err) : 0;

		progress_report("preparing the revert", done++, json_object_size(shown));
		if (is_added < 0)
			return -1;
		if (!is_added)
			return error_set(err,
					 "%s changed after you read it, so nothing was reverted; "
					 "look at it again",
					 path);
		change_close(change);
	}
	return 0;
}

static void on_revert(struct dialog *dialog, uint32_t key)
{
	struct model *model = dialog->owner;
	scoped_view jail_fs = JAIL_FS_INIT;
	scoped_revert revert = REVERT_INIT;
	struct error err;
	int result = -1;

	if (key != 'y')
		return;
	if (view_open(&jail_fs, model->session, &err) == 0 &&
	    revert_begin(&revert, &jail_fs, &err) == 0 &&
	    add_shown(&revert, dialog->data, &err) == 0)
		result = revert_commit(&revert, &err);
	if (result != 0)
		dialog_error(model->app, &err);
	if (result >= 0) {
		dialog_warnings(model->app, "The revert and git", &revert.notices);
		app_message(
			model->app, LOOK_ALLOWED,
			"Took %zu hunk%s out of the jail; rewinding to checkpoint %jd undoes that",
			revert.event.hunks.count, plural(revert.event.hunks.count),
			(intmax_t)revert.event.checkpoint);
	}
	model_rescan_now(model);
}

static void add_to_summary(struct dialog *dialog, const struct change *change)
{
	scoped_json *marks = json_object();
	scoped_buffer line = { 0 };
	bool is_partial = false;

	array_foreach(const struct hunk, hunk, change->hunks, change->hunk_count) {
		if (!hunk_is_rejected(hunk))
			continue;
		field_set_text(marks, hunk->id, hunk->marks);
		is_partial |= hunk->marks[1] != '\0';
	}
	if (!json_object_size(marks))
		return;
	json_object_set_nocheck(dialog->data, change->path, marks); /* A path may not be UTF-8. */
	format_change_path(&line, change);
	if (json_object_size(marks) < change->hunk_count || is_partial)
		buffer_printf(&line, "  %zu of %zu hunk%s%s", json_object_size(marks),
			      change->hunk_count, plural(change->hunk_count),
			      is_partial ? ", some lines only" : "");
	page_add(&dialog->page, LOOK_TEXT, "%c %s", format_status(change), line.data);
}

/* The screen's scan does not read ignored files. */
static int find_rejections(struct review *review, struct marks *marks, struct error *err)
{
	int result = marks_refresh(marks, review, err);

	for (size_t i = 0; i < review->count && result == 0; i++) {
		struct change *change = &review->changes[i];

		if (change->known || !revert_may_be_rejected(marks, change))
			continue;
		if ((result = review_inspect(review, change, err)) == 0)
			result = marks_attach(marks, change, err);
		change_close(change);
	}
	return result;
}

void review_offer_revert(struct model *model, struct marks *marks)
{
	struct review *review = model->scan.review;
	struct dialog dialog = { "Take the rejected changes out of the jail?",
				 .choices = CHOICES_YES_NO, .chosen = on_revert, .owner = model,
				 .free_data = free_json };
	struct error err;

	if (model->session->pack) {
		app_message(model->app, LOOK_WARNING, "A pack has no jail to take changes out of");
		return;
	}
	if (review && find_rejections(review, marks, &err) < 0) {
		dialog_error(model->app, &err);
		return;
	}
	dialog.data = json_object();
	for (size_t i = 0; review && i < review->count; i++)
		add_to_summary(&dialog, &review->changes[i]);
	if (!json_object_size(dialog.data)) {
		dialog_free(&dialog);
		app_message(model->app, LOOK_WARNING, "Reject a change first, to revert it");
		return;
	}
	page_add_gap(&dialog.page);
	page_add(&dialog.page, LOOK_FAINT,
		 "Your workspace is not touched, and a rewind brings the changes back.");
	dialog_open(model->app, &dialog);
}
