#include "core/review/removals.h"

#include "core/review/notes.h"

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

/* Returns the number that a line has after the edits. */
static size_t follow_line(const struct edits *edits, size_t line)
{
	size_t moved = line;

	array_foreach(const struct edit, edit, edits->items, edits->count)
		if (edit->old_start < line)
			moved = edit->new_start + edit->new_count + line -
				MIN(line, edit->old_start + edit->old_count);
	return moved;
}

static bool has_edit(const struct edits *since, const struct text *now, const struct edit *wanted,
		     const struct text *before)
{
	size_t length, other_length;
	const char *lines = text_lines(before, wanted->new_start, wanted->new_count, &length);

	array_foreach(const struct edit, edit, since->items, since->count) {
		const char *other;

		if (edit->old_start != wanted->old_start || edit->old_count != wanted->old_count)
			continue;
		other = text_lines(now, edit->new_start, edit->new_count, &other_length);
		return length == other_length && memcmp(lines, other, length) == 0;
	}
	return false;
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

static void visit_file(const struct review *review, const struct saved_file *file,
		       removal_visit_fn *visit, void *context)
{
	scoped_change change = { .path = xstrdup(file->path) };
	scoped_quoter quoter = { .old = &change.old.text, .new = &change.new.text };
	scoped_edits since = { 0 };
	struct side now = { 0 };
	struct error ignored;

	if (file_state_has_content(&file->after))
		change.old.state = file->after;
	if (file_state_has_content(&file->before))
		change.new.state = file->before;
	if (change_open(&change, &review->overlay, &ignored) < 0) {
		visit(context, &(struct removal){ &change, .quoter = &quoter });
		return;
	}
	/* If the file cannot be read now, the lines keep the numbers that the revert left. */
	if (read_current(&now, review, file->path, &ignored) >= 0 && now.text.starts &&
	    !change.whole)
		text_diff(&since, &change.old.text, &now.text, &ignored);
	array_foreach(const struct hunk, hunk, change.hunks, change.hunk_count) {
		struct removal removal = { &change, &quoter, .hunk = hunk };

		if (hunk->kind == HUNK_TEXT) {
			const struct edit place = hunk_place(&change, hunk);

			removal.now.new_start = follow_line(&since, place.old_start);
			removal.now.new_count =
				follow_line(&since, place.old_start + place.old_count) -
				removal.now.new_start;
		}
		if (!is_back(&change, hunk, &now, &since))
			visit(context, &removal);
	}
	text_free(&now.text);
}

int removals_visit(const struct review *review, removal_visit_fn *visit, void *context,
		   struct error *err)
{
	scoped_checkpoints all = { 0 };

	if (checkpoints_read(&all, review->overlay.session, err) < 0)
		return -1;
	array_foreach(const struct checkpoint, checkpoint, all.items, all.count) {
		if (checkpoint->author.seq || !text_equal(checkpoint->author.line, LABEL_REVERT))
			continue;
		array_foreach(const struct saved_file, file, checkpoint->files, checkpoint->count)
			visit_file(review, file, visit, context);
	}
	return 0;
}
