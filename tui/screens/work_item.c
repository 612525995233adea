#include "tui/screens/work_item.h"

#include "core/review/branch_export.h"
#include "core/review/export.h"
#include "core/review/flags.h"
#include "core/review/marks.h"
#include "core/review/patch.h"
#include "core/session/client.h"
#include "core/util/progress.h"
#include "tui/format.h"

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

/* The ids fix the content. The flags also depend on the workspace. */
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
		       const struct work_order *order, struct error *err)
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

/* The line above a patch names its file, so only the headers about modes and renames remain. */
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
	page_add(page, LOOK_TEXT, "%s", "");
	page_add(page, LOOK_STRONG, "%s", line.data);
	for (unsigned int bit = 0; flag_texts[bit].name; bit++) {
		unsigned int flag = change->flags & 1U << bit;
		bool has_detail = flag == FLAG_SECRET && change->secret;

		if (flag)
			page_add(page, flag & FLAGS_HELD ? LOOK_DENIED : LOOK_WARNING,
				 "%s%s: %s%s%s", flag & FLAGS_HELD ? "held, " : "",
				 flag_texts[bit].name, flag_texts[bit].meaning,
				 has_detail ? ": " : "", has_detail ? change->secret : "");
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
		page_add(&out->page, LOOK_TEXT, "%s", "");
	page_add(&out->page, LOOK_FOCUS, "commit %zu of %zu: %.10s %s", index + 1, branch->count,
		 commit->id, commit->subject);
	strlist_adopt(&out->summary,
		      xasprintf("%.10s %s  (%zu file%s)", commit->id, commit->subject,
				commit->count, plural(commit->count)));
	for (size_t i = 0; i < commit->submodules.count; i++)
		page_add(&out->page, LOOK_WARNING, "submodule %s", commit->submodules.items[i]);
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
		       const struct work_order *order, struct error *err)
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
		       const struct work_order *order, struct error *err)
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
	for (size_t i = 0; i < review->warnings.count; i++)
		page_add(&out->page, LOOK_WARNING, "warning: %s", review->warnings.items[i]);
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
	for (size_t i = 0; i < marks.left_out.count; i++)
		page_add(&out->page, LOOK_WARNING, "%s", marks.left_out.items[i]);
	if (ignored)
		page_add(&out->page, LOOK_FAINT, "Left out: %zu ignored file%s", ignored,
			 plural(ignored));
	return MIN(result, 0);
}

int work_item_read(struct work_reading *out, const struct session *session,
		   const struct work_order *order, struct error *err)
{
	return (order->kind == WORK_BESIDE ? read_beside : read_branch)(out, session, order, err);
}

static int check_unchanged(const struct work_order *order, const struct digest *now,
			   struct error *err)
{
	return text_equal(order->digest.hex, now->hex)
		       ? 0
		       : error_set(err,
				   "%s changed after you read it, so nothing was written; look at "
				   "it again",
				   order->name);
}

static int export_branch(struct strlist *outcome, const struct session *session,
			 const struct work_order *order, struct error *err)
{
	scoped_fd int lock = export_lock(session, client_record, err);
	scoped(opened_branch_close) struct opened_branch opened = { 0 };

	if (lock < 0 || open_branch(&opened, session, order, err) < 0 ||
	    check_unchanged(order, &opened.digest, err) < 0 ||
	    branch_export(&opened.branch, &opened.work, order->branch, client_record, err) < 0)
		return -1;
	strlist_adopt(outcome, xasprintf("Made the branch %s, with %zu new commit%s", order->branch,
					 opened.branch.count, plural(opened.branch.count)));
	return 0;
}

static int add_beside_changes(struct export *export, struct beside_marks *marks,
			      const struct work_order *order, struct error *err)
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

static int export_beside(struct strlist *outcome, const struct session *session,
			 const struct work_order *order, struct error *err)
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
	strlist_adopt(outcome, xasprintf("Applied %zu file%s to %s", export.paths.count,
					 plural(export.paths.count), order->name));
	if (result > 0)
		strlist_add(outcome, err->message);
	strlist_extend(outcome, &marks.left_out);
	strlist_extend(outcome, &export.notices);
	return 0;
}

int work_item_export(struct strlist *outcome, const struct session *session,
		     const struct work_order *order, struct error *err)
{
	return (order->kind == WORK_BESIDE ? export_beside : export_branch)(outcome, session, order,
									    err);
}

void work_reading_free(struct work_reading *reading)
{
	page_free(&reading->page);
	strlist_free(&reading->summary);
	strlist_free(&reading->held);
}
