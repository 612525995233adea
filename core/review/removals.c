#include "core/review/removals.h"

#include "core/review/notes.h"
#include "core/review/renames.h"

/* Reads the jail's current file, which is its base if it has no change. */
static int read_current(struct side *out, const struct review *review, const char *path,
			struct error *err)
{
	const struct change *change = review_find(review, path);
	struct base base = overlay_base(&review->overlay, path);
	scoped_fd int fd = -1;

	if (change) {
		*out = (struct side){ change->new.state, .source = change->new.source };
		return side_open(out, &fd, &review->overlay, path, err) < 0
			       ? -1
			       : side_read(out, fd, path, err);
	}
	if (overlay_hash_base(&review->overlay, path, &base, err) < 0)
		return -1;
	out->state = base.state;
	return overlay_read_base(&out->text, &review->overlay, path, &base, err);
}

static size_t edits_starting_before(const struct edits *edits, size_t line)
{
	size_t low = 0, high = edits->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (edits->items[middle].old_start < line)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Returns the number that a line has after the edits. */
static size_t follow_line(const struct edits *edits, size_t line)
{
	size_t before = edits_starting_before(edits, line);
	const struct edit *edit;

	if (!before || !edits->items)
		return line;
	edit = &edits->items[before - 1];
	return edit->new_start + edit->new_count + line -
	       MIN(line, edit->old_start + edit->old_count);
}

static bool has_edit(const struct edits *since, const struct text *now, const struct edit *wanted,
		     const struct text *before)
{
	size_t index = edits_starting_before(since, wanted->old_start), length, other_length;
	const char *lines = text_lines(before, wanted->new_start, wanted->new_count, &length);
	const struct edit *edit = index < since->count ? &since->items[index] : NULL;
	const char *other;

	if (!edit || edit->old_start != wanted->old_start || edit->old_count != wanted->old_count)
		return false;
	other = text_lines(now, edit->new_start, edit->new_count, &other_length);
	return length == other_length && memcmp(lines, other, length) == 0;
}

static bool is_back(const struct change *change, const struct hunk *hunk, const struct side *now,
		    const struct edits *since)
{
	if (hunk->kind == HUNK_MODE)
		return now->state.kind == change->new.state.kind;
	if (hunk->kind != HUNK_TEXT)
		return file_state_same(&now->state, &change->new.state);
	for (size_t i = 0; i < hunk->edit_count; i++)
		if (!has_edit(since, &now->text, &change->edits.items[hunk->first_edit + i],
			      &change->new.text))
			return false;
	return true;
}

static bool is_in_jail(const struct review *review, const char *path)
{
	const struct change *change = review_find(review, path);
	const struct base base = overlay_base(&review->overlay, path);

	return file_state_has_content(change ? &change->new.state : &base.state);
}

static void visit_file(const struct review *review, const struct change *reverted,
		       removal_visit_fn *visit, void *context)
{
	bool is_moved_again = reverted->from && is_in_jail(review, reverted->path);
	const char *path = is_moved_again ? reverted->path : change_old_path(reverted);
	scoped_change change = { 0 };
	scoped_quoter quoter = { .old = &change.old.text, .new = &change.new.text };
	scoped_edits since = { 0 };
	struct side now = { 0 };
	struct error ignored;

	if (change_open_copy(&change, reverted, &review->overlay, &ignored) < 0) {
		visit(context, &(struct removal){ reverted, path, .quoter = &quoter });
		return;
	}
	/* If the file cannot be read now, the lines keep the numbers that the revert left. */
	if (read_current(&now, review, path, &ignored) >= 0 && now.text.starts && !change.whole)
		text_diff(&since, &change.old.text, &now.text, &ignored);
	array_foreach(const struct hunk, hunk, change.hunks, change.hunk_count) {
		struct removal removal = { &change, hunk->kind == HUNK_RENAME ? change.path : path,
					   &quoter, .hunk = hunk };

		if (hunk->kind == HUNK_TEXT) {
			const struct edit place = hunk_place(&change, hunk);

			removal.now.new_start = follow_line(&since, place.old_start);
			removal.now.new_count =
				follow_line(&since, place.old_start + place.old_count) -
				removal.now.new_start;
		}
		if (hunk->kind == HUNK_RENAME ? !is_moved_again
					      : !is_back(&change, hunk, &now, &since))
			visit(context, &removal);
	}
	text_free(&now.text);
}

/* A checkpoint has the two paths of a rename as separate files. The changes borrow their paths. */
static void visit_revert(const struct review *review, const struct session *directory,
			 const struct checkpoint *checkpoint, removal_visit_fn *visit,
			 void *context)
{
	scoped_free struct change *changes = xcalloc(checkpoint->count + 1, sizeof(*changes));
	struct review paired = { review->overlay, changes, checkpoint->count, .is_past = true };
	scoped_strlist paths = { 0 };
	struct error ignored;

	for (size_t i = 0; i < checkpoint->count; i++) {
		const struct saved_file *file = &checkpoint->files[i];

		strlist_adopt(&paths, changes[i].path = part_path(directory, file->path));
		if (file_state_has_content(&file->after))
			changes[i].old.state = file->after;
		if (file_state_has_content(&file->before))
			changes[i].new.state = file->before;
	}
	changes_sort(changes, checkpoint->count);
	renames_find(&paired, &ignored); /* A file whose content was not kept stays unpaired. */
	for (size_t i = 0; i < paired.count; i++)
		visit_file(review, &changes[i], visit, context);
}

int removals_visit(const struct review *review, removal_visit_fn *visit, void *context,
		   struct error *err)
{
	session_foreach_directory(each, review->overlay.session) {
		scoped_checkpoints all = { 0 };

		if (checkpoints_read(&all, each, err) < 0)
			return -1;
		array_foreach(const struct checkpoint, checkpoint, all.items, all.count)
			if (!checkpoint->author.seq &&
			    text_equal(checkpoint->author.line, LABEL_REVERT))
				visit_revert(review, each, checkpoint, visit, context);
	}
	return 0;
}
