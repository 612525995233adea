#include "tui/screens/review_work.h"

#include "core/review/branch_export.h"
#include "core/review/export.h"
#include "core/review/flags.h"
#include "core/review/marks.h"
#include "core/review/patch.h"
#include "core/review/work.h"
#include "core/session/client.h"
#include "core/util/path.h"
#include "core/util/progress.h"
#include "tui/output/format.h"
#include "tui/screens/review_commits.h"
#include "tui/widgets/dialog.h"
#include "tui/widgets/editor.h"

/*
 * An item is read twice: to show it, and after the user has confirmed, to export it. If the two
 * digests differ, nothing is written. The text is not escaped.
 */
struct work_export {
	enum work_kind kind;
	char *name, *title;
	char *tip;	  /* The last of the commits that were listed. */
	struct page page; /* Every file's flags and diff, for a directory beside the workspace. */
	struct strlist summary; /* What an export would write, except held files. */
	struct strlist held;
	struct digest digest; /* It covers everything that was shown. */
	char *branch;	      /* This is NULL for a directory beside the workspace. */
	bool skips_held, is_confirmed;
	char *result; /* The export describes what it did here. */
	struct strlist warnings;
};

static int report_change(const struct work_export *item, struct error *err)
{
	return error_set(err,
			 "%s changed after you read it, so nothing was written; look at it again",
			 item->name);
}

static int check_digest(struct work_export *item, struct digest digest, struct error *err)
{
	if (item->is_confirmed && !text_equal(item->digest.hex, digest.hex))
		return report_change(item, err);
	item->digest = digest;
	return 0;
}

/* Commit ids cover the content. The flags are hashed too, because they depend on the workspace. */
static struct digest digest_branch(const struct branch *branch, const struct strlist *held)
{
	struct hasher *hasher = hasher_new();

	for (size_t i = 0; i < branch->count; i++) {
		const struct branch_commit *commit = &branch->commits[i];

		hasher_add_text(hasher, commit->id);
		for (size_t j = 0; j < commit->count; j++)
			hasher_add(hasher, &commit->changes[j].flags,
				   sizeof(commit->changes[j].flags));
	}
	for (size_t i = 0; i < held->count; i++)
		hasher_add_text(hasher, held->items[i]);
	return hasher_finish(hasher);
}

/* The heading already names the file, so keep only the headers about modes and renames. */
static void add_patch_line(void *page, enum patch_part part, const char *text, size_t length)
{
	if (part != PATCH_HEADER || !(text_starts(text, "diff ") || text_starts(text, "index ") ||
				      text_starts(text, "--- ") || text_starts(text, "+++ ")))
		page_add(page, format_patch_look(part), "%.*s", (int)length - 1, text);
}

static void add_heading(struct page *page, const struct change *change)
{
	scoped_buffer line = { 0 };

	format_change_line(&line, change);
	page_add_gap(page);
	page_add(page, LOOK_STRONG, "%s", line.data);
	for (unsigned int bit = 0; flag_texts[bit].name; bit++) {
		unsigned int flag = change->flags & 1U << bit;
		scoped_free char *text = format_flag(change, bit);

		if (flag)
			page_add(page, flag & FLAGS_HELD ? LOOK_DENIED : LOOK_WARNING, "%s", text);
	}
}

/* The change is open. */
static int add_patch(struct page *page, const struct change *change, const struct overlay *overlay,
		     struct error *err)
{
	const struct patch_sink sink = { add_patch_line, page, .skip_binary = true };

	return patch_write(change, overlay, &sink, err);
}

static int process_branch(struct work_export *item, const struct session *session,
			  struct error *err)
{
	scoped_sync_lock lock = { 0 };
	scoped_review *review = NULL;
	scoped_work work = { 0 };
	scoped(branch_close) struct branch branch = { 0 };

	if ((item->is_confirmed && export_lock(&lock, session, client_record, err) < 0) ||
	    review_open(&review, session, err) < 0)
		return -1;
	work_open(&work, review);
	strlist_free(&item->held);
	if (branch_open(&branch, review, &work, item->name, NULL, err) < 0 ||
	    branch_list_held(&item->held, &branch, &(struct strlist){ 0 }, err) < 0)
		return -1;
	if (!text_equal(branch.tip, item->tip))
		return report_change(item, err);
	if (!branch.count)
		return error_set(err, "the workspace has all of %s already", item->name);
	if (check_digest(item, digest_branch(&branch, &item->held), err) < 0)
		return -1;
	if (item->is_confirmed) {
		item->result = xasprintf("Made the branch %s, with %zu new commit%s", item->branch,
					 branch.count, plural(branch.count));
		return branch_export(&branch, &work, item->branch, client_record, err);
	}
	array_foreach(const struct branch_commit, commit, branch.commits, branch.count)
		strlist_adopt(&item->summary,
			      xasprintf("%.10s %s  (%zu file%s)", commit->id, commit->subject,
					commit->count, plural(commit->count)));
	return 0;
}

/* Returns 1, with the change open and in the digest, if an export would take it. */
static int open_beside_change(struct work_export *item, struct review *review,
			      struct change *change, struct marks *marks, struct hasher *hasher,
			      struct error *err)
{
	const char *path = NULL;

	if (change->ignored || review_is_in_workspace(review, change))
		return 0;
	if (review_inspect(review, change, err) < 0 ||
	    marks_reject_other(marks, change, OF_BESIDE, &path, err) < 0)
		return -1;
	if (path) {
		strlist_adopt(&item->warnings,
			      xasprintf("Left out: %s, which has what you rejected in %s",
					change->path, path));
		return 0;
	}
	review_digest_add(hasher, change);
	hasher_add(hasher, &change->flags, sizeof(change->flags));
	return change->hunk_count > 0;
}

/* Adds each change to the export, or to the item's page if `export` is NULL. */
static int add_beside_changes(struct work_export *item, struct review *review,
			      struct export *export, struct error *err)
{
	scoped_marks marks = { 0 };
	struct hasher *hasher = hasher_new();
	int result = marks_open_beside(&marks, review->overlay.session, err);
	struct digest digest;

	strlist_free(&item->warnings);
	for (size_t i = 0; i < review->count && result >= 0; i++) {
		struct change *change = &review->changes[i];
		scoped_buffer line = { 0 };

		progress_report("comparing files", i, review->count);
		result = open_beside_change(item, review, change, &marks, hasher, err);
		if (result > 0 && !export) {
			format_change_line(&line, change);
			strlist_add(change->flags & FLAGS_HELD ? &item->held : &item->summary,
				    line.data);
			add_heading(&item->page, change);
			result = add_patch(&item->page, change, &review->overlay, err);
		} else if (result > 0 && !(item->skips_held && change->flags & FLAGS_HELD)) {
			for (size_t j = 0; j < change->hunk_count; j++)
				change->hunks[j].marks = "y";
			result = export_add(export, change, err);
		}
		change_close(change);
	}
	digest = hasher_finish(hasher);
	return result < 0 ? -1 : check_digest(item, digest, err);
}

static int read_beside(struct work_export *item, const struct session *session, struct error *err)
{
	scoped_review *review = NULL;
	size_t ignored = 0;

	if (review_open_beside(&review, session, item->name + strlen(BESIDE_PREFIX), err) < 0)
		return -1;
	page_add(&item->page, LOOK_FAINT, "Paths start at the directory that holds the workspace.");
	page_add_each(&item->page, LOOK_WARNING, "warning: ", &review->warnings);
	if (add_beside_changes(item, review, NULL, err) < 0)
		return -1;
	page_add_each(&item->page, LOOK_WARNING, "", &item->warnings);
	for (size_t i = 0; i < review->count; i++)
		ignored += review->changes[i].ignored;
	if (ignored)
		page_add(&item->page, LOOK_FAINT, "Left out: %zu ignored file%s", ignored,
			 plural(ignored));
	return 0;
}

static int export_beside(struct work_export *item, const struct session *session, struct error *err)
{
	scoped_export export = EXPORT_INIT;
	int result;

	if (export_begin(&export, session, item->name + strlen(BESIDE_PREFIX), client_record, err) <
		    0 ||
	    add_beside_changes(item, export.review, &export, err) < 0)
		return -1;
	if (export.conflicts.count)
		return error_set(err, "nothing was applied, because of a conflict in %s",
				 export.conflicts.items[0]);
	if ((result = export_commit(&export, err)) < 0)
		return -1;
	item->result = xasprintf("Applied %zu file%s to %s", export.paths.count,
				 plural(export.paths.count), item->name);
	if (result > 0)
		strlist_add(&item->warnings, err->message);
	strlist_extend(&item->warnings, &export.notices);
	return 0;
}

/* Each dialog and task hands the item on to the next, and the last one frees it. */
static struct work_export *take_item(void **data)
{
	struct work_export *item = *data;

	*data = NULL;
	return item;
}

static void free_item(void *data)
{
	struct work_export *item = data;

	page_free(&item->page);
	strlist_free(&item->summary);
	strlist_free(&item->held);
	strlist_free(&item->warnings);
	free(item->name);
	free(item->title);
	free(item->tip);
	free(item->branch);
	free(item->result);
	free(item);
}

static int process_item(struct task *task, const struct session *session, struct error *err)
{
	struct work_export *item = task->data;

	if (item->kind != WORK_BESIDE)
		return process_branch(item, session, err);
	return (item->is_confirmed ? export_beside : read_beside)(item, session, err);
}

static void on_exported(struct task *task)
{
	const struct work_export *item = task->data;

	if (task_has_focus(task) && review_commits_is_open(task->model->app->top))
		app_pop(task->model->app);
	task_report(task, LOOK_ALLOWED, item->result, "Applied, with warnings", &item->warnings);
}

static void on_confirmed(struct dialog *dialog, uint32_t key)
{
	static const struct task_ops ops = { "Exporting", process_item, on_exported, free_item };

	((struct work_export *)dialog->data)->is_confirmed = key == 'y';
	if (key == 'y')
		task_start(dialog->owner, &ops, take_item(&dialog->data));
}

static void show_summary(struct model *model, struct work_export *item)
{
	const char *workspace = path_base(model->session->workspace);
	scoped_free char *title =
		item->branch ? xasprintf("Make the branch %s in %s?", item->branch, workspace)
			     : xasprintf("Write %s beside %s?", item->name, workspace);
	struct dialog dialog = {
		title,	      .choices = CHOICES_YES_NO, .chosen = on_confirmed, .owner = model,
		.data = item, .free_data = free_item
	};

	if (item->branch)
		page_add(&dialog.page, LOOK_FAINT,
			 "Your files and your current branch stay as they are.");
	if (!item->skips_held)
		page_add_each(&dialog.page, LOOK_DENIED, item->branch ? "held: " : "", &item->held);
	page_add_each(&dialog.page, LOOK_TEXT, "", &item->summary);
	dialog_open(model->app, &dialog);
}

static void on_held(struct dialog *dialog, uint32_t key)
{
	((struct work_export *)dialog->data)->skips_held = key == 'd';
	if (key != 'n')
		show_summary(dialog->owner, take_item(&dialog->data));
}

/* The key that accepts differs from the summary's, so that a key that repeats exports nothing. */
static void confirm_held(struct model *model, struct work_export *item)
{
	bool can_skip = item->kind == WORK_BESIDE && item->summary.count;
	struct dialog dialog = { "Held changes need separate approval",
				 .choices = { { 'a', "accept them" }, { 'd', "leave them out" } },
				 .chosen = on_held,
				 .owner = model,
				 .data = item,
				 .free_data = free_item };

	dialog.choices[1 + can_skip] = (struct choice){ 'n', "cancel" };
	page_add_each(&dialog.page, LOOK_DENIED, "", &item->held);
	if (dialog.page.count)
		dialog_open(model->app, &dialog);
	else
		show_summary(model, item);
}

static void on_checked(struct task *task)
{
	if (task_has_focus(task))
		confirm_held(task->model, take_item(&task->data));
}

static void on_named(struct editor *editor, const char *name)
{
	static const struct task_ops ops = { "Checking the commits", process_item, on_checked,
					     free_item };

	if (!name || !*name)
		return;
	((struct work_export *)editor->data)->branch = xstrdup(name);
	task_start(editor->owner, &ops, take_item(&editor->data));
}

static void export_commits(struct model *model, const char *from, const char *tip)
{
	struct work_export *item = xcalloc(1, sizeof(*item));
	const struct editor editor = { "Name of the new branch:", .done = on_named, .owner = model,
				       .data = item, .free_data = free_item };

	*item = (struct work_export){ WORK_COMMITS, xstrdup(from), .tip = xstrdup(tip) };
	editor_open(model->app, &editor);
}

void review_offer_commits(struct model *model)
{
	review_commits_show(model, NULL, export_commits);
}

static void on_export_key(struct dialog *dialog, uint32_t key UNUSED)
{
	confirm_held(dialog->owner, take_item(&dialog->data));
}

static void on_read(struct task *task)
{
	struct work_export *item = task->data;
	struct dialog dialog = { item->title,		item->page,
				 .is_code = true,	.chosen = on_export_key,
				 .owner = task->model,	.data = item,
				 .free_data = free_item };

	if (!task_has_focus(task))
		return;
	if (item->summary.count + item->held.count)
		*dialog.choices = (struct choice){ 'w', "apply" };
	item->page = (struct page){ 0 };
	task->data = NULL;
	dialog_open(task->model->app, &dialog);
}

/* A rescan may have reordered the items since the list opened, so the row's text selects one. */
static void on_item(struct dialog *list, uint32_t key UNUSED)
{
	static const struct task_ops ops = { "Reading", process_item, on_read, free_item };
	struct model *model = list->owner;
	const struct listed_work *row = model->scan.work, *end = row + model->scan.work_count;
	struct dialog dialog = { .title = "This cannot be exported" };

	while (row < end && !text_equal(row->line, list->page.lines[list->cursor].text))
		row++;
	if (row == end) {
		app_message(model->app, LOOK_WARNING, "That item has changed; open the list again");
	} else if (row->is_exportable && row->kind != WORK_BESIDE) {
		review_commits_show(model, row->name, export_commits);
	} else if (row->is_exportable) {
		struct work_export *item = xcalloc(1, sizeof(*item));

		*item = (struct work_export){ row->kind, xstrdup(row->name),
					      .title = xstrdup(row->phrase) };
		task_start(model, &ops, item);
	} else {
		page_add(&dialog.page, LOOK_WARNING, "The session has %s.", row->line);
		page_add(&dialog.page, LOOK_TEXT,
			 "It stays in the session. To look at it, open a shell in the jail.");
		dialog_open(model->app, &dialog);
	}
}

void review_offer_work(struct model *model)
{
	struct dialog dialog = {
		"Other work",
		.choices = { { K_ENTER, "read, then export" } },
		.selectable = true,
		.chosen = on_item,
		.owner = model,
		.if_empty = model->scan.includes_work
				    ? "The jail has no commits or other work that you lack"
				    : "Still looking for other work"
	};

	for (size_t i = 0; i < model->scan.work_count; i++)
		page_add(&dialog.page, LOOK_TEXT, "%s", model->scan.work[i].line);
	dialog_open(model->app, &dialog);
}
