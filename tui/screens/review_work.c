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
#include "tui/model/model.h"
#include "tui/output/format.h"
#include "tui/widgets/dialog.h"
#include "tui/widgets/editor.h"

/* What the user is shown of an item. The text is not escaped. */
struct work_reading {
	struct page page;	/* Every commit, and every file's flags and diff. */
	struct strlist summary; /* What an export would write, except held files. */
	struct strlist held;
	struct digest digest; /* It covers everything above. */
};

struct work_export {
	enum work_kind kind;
	char *name, *title;
	struct work_reading reading; /* If the item no longer has its digest, nothing is written. */
	char *branch;		     /* This is NULL for a directory beside the workspace. */
	bool skips_held;
	char *result; /* The export describes what it did here. */
	struct strlist warnings;
};

struct opened_branch {
	struct review *review;
	struct work work;
	struct branch branch;
	struct strlist held;
	struct digest digest;
};

static void opened_branch_close(struct opened_branch *self)
{
	strlist_free(&self->held);
	branch_close(&self->branch);
	work_close(&self->work);
	review_free(self->review);
}

/* Commit ids cover the content. The flags are hashed too, because they depend on the workspace. */
static struct digest digest_branch(const struct opened_branch *self)
{
	const struct branch *branch = &self->branch;
	struct hasher *hasher = hasher_new();

	for (size_t i = 0; i < branch->count; i++) {
		const struct branch_commit *commit = &branch->commits[i];

		hasher_add_text(hasher, commit->id);
		for (size_t j = 0; j < commit->count; j++)
			hasher_add(hasher, &commit->changes[j].flags,
				   sizeof(commit->changes[j].flags));
	}
	for (size_t i = 0; i < self->held.count; i++)
		hasher_add_text(hasher, self->held.items[i]);
	return hasher_finish(hasher);
}

static int open_branch(struct opened_branch *self, const struct session *session,
		       const struct work_export *order, struct error *err)
{
	if (review_open(&self->review, session, err) < 0)
		return -1;
	work_open(&self->work, self->review);
	if (branch_open(&self->branch, self->review, &self->work, order->name, NULL, err) < 0 ||
	    branch_list_held(&self->held, &self->branch, &(struct strlist){ 0 }, err) < 0)
		return -1;
	self->digest = digest_branch(self);
	return self->branch.count
		       ? 0
		       : error_set(err, "the workspace has all of %s already", order->name);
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

static int add_commit(struct work_reading *out, const struct branch *branch, size_t index,
		      struct error *err)
{
	const struct branch_commit *commit = &branch->commits[index];
	const struct overlay *overlay = &branch->review->overlay;
	int result = 0;

	if (index)
		page_add_gap(&out->page);
	page_add(&out->page, LOOK_FOCUS, "commit %zu of %zu: %.10s %s", index + 1, branch->count,
		 commit->id, commit->subject);
	strlist_adopt(&out->summary,
		      xasprintf("%.10s %s  (%zu file%s)", commit->id, commit->subject,
				commit->count, plural(commit->count)));
	page_add_each(&out->page, LOOK_WARNING, "submodule ", &commit->submodules);
	for (size_t i = 0; i < commit->count && result == 0; i++) {
		struct change *change = &commit->changes[i];

		/* Opening a change clears its flags. */
		add_heading(&out->page, change);
		result = change_open(change, overlay, err) < 0
				 ? -1
				 : add_patch(&out->page, change, overlay, err);
		change_close(change);
	}
	return result;
}

static int read_branch(struct work_reading *out, const struct session *session,
		       const struct work_export *order, struct error *err)
{
	scoped(opened_branch_close) struct opened_branch opened = { 0 };

	if (open_branch(&opened, session, order, err) < 0)
		return -1;
	out->digest = opened.digest;
	strlist_extend(&out->held, &opened.held);
	for (size_t i = 0; i < opened.branch.count; i++) {
		progress_report("comparing commits", i, opened.branch.count);
		if (add_commit(out, &opened.branch, i, err) < 0)
			return -1;
	}
	return 0;
}

struct beside_marks {
	struct marks marks;
	struct strlist left_out; /* A line about each file that has something rejected. */
};

static void beside_marks_free(struct beside_marks *self)
{
	marks_free(&self->marks);
	strlist_free(&self->left_out);
}

/* Returns 1, with the change open and in the digest, if an export would take it. */
static int open_beside_change(struct review *review, size_t index, struct beside_marks *marks,
			      struct hasher *hasher, struct error *err)
{
	struct change *change = &review->changes[index];
	const char *path = NULL;

	progress_report("comparing files", index, review->count);
	if (change->ignored || review_is_in_workspace(review, change))
		return 0;
	if (review_inspect(review, change, err) < 0 ||
	    marks_reject_other(&marks->marks, change, OF_BESIDE, &path, err) < 0)
		return -1;
	if (path) {
		strlist_adopt(&marks->left_out,
			      xasprintf("Left out: %s, which has what you rejected in %s",
					change->path, path));
		return 0;
	}
	review_digest_add(hasher, change);
	hasher_add(hasher, &change->flags, sizeof(change->flags));
	return change->hunk_count > 0;
}

static int read_beside(struct work_reading *out, const struct session *session,
		       const struct work_export *order, struct error *err)
{
	scoped_review *review = NULL;
	scoped(beside_marks_free) struct beside_marks marks = { 0 };
	struct hasher *hasher;
	size_t ignored = 0;
	int result = 0;

	if (review_open_beside(&review, session, order->name + strlen(BESIDE_PREFIX), err) < 0 ||
	    marks_open_beside(&marks.marks, session, err) < 0)
		return -1;
	page_add(&out->page, LOOK_FAINT, "Paths start at the directory that holds the workspace.");
	page_add_each(&out->page, LOOK_WARNING, "warning: ", &review->warnings);
	hasher = hasher_new();
	for (size_t i = 0; i < review->count && result >= 0; i++) {
		struct change *change = &review->changes[i];
		scoped_buffer line = { 0 };

		ignored += change->ignored;
		if ((result = open_beside_change(review, i, &marks, hasher, err)) > 0) {
			format_change_line(&line, change);
			strlist_add(change->flags & FLAGS_HELD ? &out->held : &out->summary,
				    line.data);
			add_heading(&out->page, change);
			result = add_patch(&out->page, change, &review->overlay, err);
		}
		change_close(change);
	}
	out->digest = hasher_finish(hasher);
	page_add_each(&out->page, LOOK_WARNING, "", &marks.left_out);
	if (ignored)
		page_add(&out->page, LOOK_FAINT, "Left out: %zu ignored file%s", ignored,
			 plural(ignored));
	return MIN(result, 0);
}

static int check_unchanged(const struct work_export *order, const struct digest *now,
			   struct error *err)
{
	return text_equal(order->reading.digest.hex, now->hex)
		       ? 0
		       : error_set(err,
				   "%s changed after you read it, so nothing was written; look at "
				   "it again",
				   order->name);
}

static int export_branch(const struct session *session, struct work_export *order,
			 struct error *err)
{
	scoped_fd int lock = export_lock(session, client_record, err);
	scoped(opened_branch_close) struct opened_branch opened = { 0 };

	if (lock < 0 || open_branch(&opened, session, order, err) < 0 ||
	    check_unchanged(order, &opened.digest, err) < 0 ||
	    branch_export(&opened.branch, &opened.work, order->branch, client_record, err) < 0)
		return -1;
	order->result = xasprintf("Made the branch %s, with %zu new commit%s", order->branch,
				  opened.branch.count, plural(opened.branch.count));
	return 0;
}

static int add_beside_changes(struct export *export, struct beside_marks *marks,
			      const struct work_export *order, struct error *err)
{
	struct hasher *hasher = hasher_new();
	struct digest digest;
	int result = 0;

	for (size_t i = 0; i < export->review->count && result >= 0; i++) {
		struct change *change = &export->review->changes[i];

		if ((result = open_beside_change(export->review, i, marks, hasher, err)) > 0 &&
		    !(order->skips_held && change->flags & FLAGS_HELD)) {
			for (size_t j = 0; j < change->hunk_count; j++)
				change->hunks[j].marks = "y";
			result = export_add(export, change, err);
		}
		change_close(change);
	}
	digest = hasher_finish(hasher);
	return result < 0 ? -1 : check_unchanged(order, &digest, err);
}

static int export_beside(const struct session *session, struct work_export *order,
			 struct error *err)
{
	scoped_export export = EXPORT_INIT;
	scoped(beside_marks_free) struct beside_marks marks = { 0 };
	int result;

	if (export_begin(&export, session, order->name + strlen(BESIDE_PREFIX), client_record,
			 err) < 0 ||
	    marks_open_beside(&marks.marks, session, err) < 0 ||
	    add_beside_changes(&export, &marks, order, err) < 0)
		return -1;
	if (export.conflicts.count)
		return error_set(err, "nothing was applied, because of a conflict in %s",
				 export.conflicts.items[0]);
	if ((result = export_commit(&export, err)) < 0)
		return -1;
	order->result = xasprintf("Applied %zu file%s to %s", export.paths.count,
				  plural(export.paths.count), order->name);
	if (result > 0)
		strlist_add(&order->warnings, err->message);
	strlist_extend(&order->warnings, &marks.left_out);
	strlist_extend(&order->warnings, &export.notices);
	return 0;
}

/* Each dialog and task hands the order on to the next, and the last one frees it. */
static struct work_export *take_order(void **data)
{
	struct work_export *order = *data;

	*data = NULL;
	return order;
}

static void free_order(void *data)
{
	struct work_export *order = data;

	page_free(&order->reading.page);
	strlist_free(&order->reading.summary);
	strlist_free(&order->reading.held);
	strlist_free(&order->warnings);
	free(order->name);
	free(order->title);
	free(order->branch);
	free(order->result);
	free(order);
}

static int run_export(struct task *task, const struct session *session, struct error *err)
{
	struct work_export *order = task->data;

	return (order->kind == WORK_BESIDE ? export_beside : export_branch)(session, order, err);
}

static void on_exported(struct task *task)
{
	const struct work_export *order = task->data;

	task_report(task, LOOK_ALLOWED, order->result, "Applied, with warnings", &order->warnings);
}

static void on_confirmed(struct dialog *dialog, uint32_t key)
{
	static const struct task_ops ops = { "Exporting", run_export, on_exported, free_order };

	if (key == 'y')
		task_start(dialog->owner, &ops, take_order(&dialog->data));
}

static void show_summary(struct model *model, struct work_export *order)
{
	const char *workspace = path_base(model->session->workspace);
	scoped_free char *title =
		order->branch ? xasprintf("Make the branch %s in %s?", order->branch, workspace)
			      : xasprintf("Write %s beside %s?", order->name, workspace);
	struct dialog dialog = {
		title,	       .choices = CHOICES_YES_NO, .chosen = on_confirmed, .owner = model,
		.data = order, .free_data = free_order
	};

	if (order->branch)
		page_add(&dialog.page, LOOK_FAINT,
			 "Your files and your current branch stay as they are.");
	if (!order->skips_held)
		page_add_each(&dialog.page, LOOK_DENIED, order->branch ? "held: " : "",
			      &order->reading.held);
	page_add_each(&dialog.page, LOOK_TEXT, "", &order->reading.summary);
	dialog_open(model->app, &dialog);
}

static void on_held(struct dialog *dialog, uint32_t key)
{
	((struct work_export *)dialog->data)->skips_held = key == 'd';
	if (key != 'n')
		show_summary(dialog->owner, take_order(&dialog->data));
}

/* The key that accepts differs from the summary's, so that a key that repeats exports nothing. */
static void confirm_held(struct model *model, struct work_export *order)
{
	bool can_skip = order->kind == WORK_BESIDE && order->reading.summary.count;
	struct dialog dialog = { "Held changes need separate approval",
				 .choices = { { 'a', "accept them" }, { 'd', "leave them out" } },
				 .chosen = on_held,
				 .owner = model,
				 .data = order,
				 .free_data = free_order };

	dialog.choices[1 + can_skip] = (struct choice){ 'n', "cancel" };
	page_add_each(&dialog.page, LOOK_DENIED, "", &order->reading.held);
	if (dialog.page.count)
		dialog_open(model->app, &dialog);
	else
		show_summary(model, order);
}

static void on_named(struct editor *editor, const char *name)
{
	if (!name || !*name)
		return;
	((struct work_export *)editor->data)->branch = xstrdup(name);
	confirm_held(editor->owner, take_order(&editor->data));
}

static void on_export_key(struct dialog *dialog, uint32_t key UNUSED)
{
	struct work_export *order = take_order(&dialog->data);
	struct model *model = dialog->owner;

	if (order->kind == WORK_BESIDE)
		confirm_held(model, order);
	else
		editor_open(model->app, &(struct editor){ "Name of the new branch:",
							  .done = on_named, .owner = model,
							  .data = order, .free_data = free_order });
}

static int run_reading(struct task *task, const struct session *session, struct error *err)
{
	struct work_export *order = task->data;

	return (order->kind == WORK_BESIDE ? read_beside : read_branch)(&order->reading, session,
									order, err);
}

static void on_read(struct task *task)
{
	struct work_export *order = task->data;
	struct dialog dialog = { order->title,		 order->reading.page,
				 .is_code = true,	 .chosen = on_export_key,
				 .owner = task->model,	 .data = order,
				 .free_data = free_order };

	if (!task_has_focus(task))
		return;
	if (order->reading.summary.count + order->reading.held.count)
		*dialog.choices =
			(struct choice){ 'w', order->kind == WORK_BESIDE ? "apply"
									 : "export as a branch" };
	order->reading.page = (struct page){ 0 };
	task->data = NULL;
	dialog_open(task->model->app, &dialog);
}

/* A rescan may have reordered the items since the list opened, so the row's text selects one. */
static void on_item(struct dialog *list, uint32_t key UNUSED)
{
	static const struct task_ops ops = { "Reading", run_reading, on_read, free_order };
	struct model *model = list->owner;
	const struct listed_work *item = model->scan.work, *end = item + model->scan.work_count;
	struct dialog dialog = { .title = "This cannot be exported" };

	while (item < end && !text_equal(item->line, list->page.lines[list->cursor].text))
		item++;
	if (item == end) {
		app_message(model->app, LOOK_WARNING, "That item has changed; open the list again");
	} else if (item->is_exportable) {
		struct work_export *order = xcalloc(1, sizeof(*order));

		*order = (struct work_export){ item->kind, xstrdup(item->name),
					       .title = xstrdup(item->phrase) };
		task_start(model, &ops, order);
	} else {
		page_add(&dialog.page, LOOK_WARNING, "The session has %s.", item->line);
		page_add(&dialog.page, LOOK_TEXT,
			 "It stays in the session. To look at it, open a shell in the jail.");
		dialog_open(model->app, &dialog);
	}
}

void review_offer_work(struct model *model)
{
	struct dialog dialog = { "Other work", .choices = { { K_ENTER, "read, then export" } },
				 .selectable = true, .chosen = on_item, .owner = model };

	for (size_t i = 0; i < model->scan.work_count; i++)
		page_add(&dialog.page, LOOK_TEXT, "%s", model->scan.work[i].line);
	if (dialog.page.count)
		dialog_open(model->app, &dialog);
	else
		app_message(model->app, LOOK_TEXT, "%s",
			    model->scan.includes_work
				    ? "The jail has no commits or other work that you lack"
				    : "Still looking for other work");
}
