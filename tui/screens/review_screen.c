#include "tui/screens/review_screen.h"

#include "core/review/flags.h"
#include "core/util/clock.h"
#include "core/util/progress.h"

#define READING_TIME_MS 500 /* A diff cannot be accepted until it has shown this long. */

int review_screen_inspect(struct review_screen *self, struct change *change, struct error *err)
{
	/* Do not read a binary file again, because it has no text to show. */
	if (!(change->known && change->binary) && review_inspect(self->review, change, err) < 0)
		return -1;
	return marks_attach(&self->exporter.marks, change, err);
}

void review_screen_close_file(struct review_screen *self)
{
	if (self->diff.change)
		change_close(self->diff.change);
	free(self->diff.authors);
	self->diff.change = NULL;
	self->diff.authors = NULL;
	*self->problem.message = '\0';
}

/* Opens the file under the tree's cursor. */
void review_screen_open_file(struct review_screen *self)
{
	const struct tree_row *row = file_tree_row(&self->tree);
	struct change *change = row && !row->is_directory ? self->tree.files[row->first] : NULL;
	struct error ignored;

	if (change && change == self->diff.change)
		return;
	review_screen_close_file(self);
	if (change && review_screen_inspect(self, change, &self->problem) == 0) {
		self->diff.change = change;
		checkpoints_read(&self->checkpoints, self->model->session, &ignored);
		self->diff.authors =
			provenance_of(change, &self->review->overlay, &self->checkpoints,
				      &self->model->timeline, &ignored);
	}
	diff_view_build(&self->diff);
	diff_view_go(&self->diff, 0);
}

void review_screen_go_to_file(struct review_screen *self, size_t file)
{
	file_tree_reveal(&self->tree, file);
	review_screen_open_file(self);
}

bool review_screen_step_file(struct review_screen *self, int step)
{
	const struct tree_row *row = file_tree_row(&self->tree);
	size_t next =
		row ? row->first + (size_t)(step > 0 && row->is_directory ? 0 : step) : SIZE_MAX;

	if (next >= self->tree.file_count ||
	    (self->tree.files[next]->ignored &&
	     (row->is_directory || !self->tree.files[row->first]->ignored)))
		return false;
	review_screen_go_to_file(self, next);
	return true;
}

bool review_screen_step_part(struct review_screen *self, int step)
{
	const struct hunk_part *piece = diff_view_part(&self->diff);
	size_t next = piece ? (size_t)(piece - self->diff.parts + step) : SIZE_MAX;

	if (next >= self->diff.part_count) {
		if (!review_screen_step_file(self, step))
			return false;
		next = step > 0 || !self->diff.part_count ? 0 : self->diff.part_count - 1;
	}
	diff_view_go(&self->diff, next);
	return true;
}

static void keep_marks(struct review_screen *self, struct change *change)
{
	struct error err;

	if (marks_record(&self->exporter.marks, change, &err) < 0)
		app_error(self->view.app, &err);
}

/* Returns the number of held files that it skipped. Accepting in bulk also skips rejections. */
static size_t mark_files(struct review_screen *self, size_t first, size_t end, char mark,
			 bool in_bulk, bool only_undecided)
{
	bool is_bulk_accept = in_bulk && mark == 'y';
	size_t held = 0;

	for (size_t i = first; i < end; i++) {
		struct change *change = self->tree.files[i];
		/*
		 * Do not read a file again to accept it, because the user has not seen the new
		 * text.
		 */
		bool needs_text = change != self->diff.change && mark == 'n';
		struct error err;

		progress_report("marking files", i - first, end - first);
		if ((!change->known || needs_text) && review_screen_inspect(self, change, &err) < 0)
			app_message(self->view.app, LOOK_WARNING, "%s", err.message);
		held += is_bulk_accept && change->flags & FLAGS_HELD;
		for (struct hunk *hunk = change->hunks; hunk < change->hunks + change->hunk_count;
		     hunk++)
			if (!(only_undecided && hunk->marks) &&
			    !(is_bulk_accept &&
			      (change->flags & FLAGS_HELD || hunk_is_rejected(hunk))))
				marks_set(&self->exporter.marks, hunk, 0, SIZE_MAX, mark);
		keep_marks(self, change);
		if (change != self->diff.change)
			change_close(change);
	}
	return held;
}

static void toggle_line(struct review_screen *self, const struct hunk_part *piece)
{
	const struct diff_cell *cells = self->diff.rows[self->diff.list.cursor].cells;
	struct hunk *hunk = &self->diff.change->hunks[piece->hunk];
	int32_t any = MAX(cells[0].mark, cells[1].mark);
	char mark = any >= 0 && hunk_mark(hunk, (size_t)any) == 'y' ? 'n' : 'y';

	for (int side = 0; side < 2; side++)
		if (cells[side].mark >= 0)
			marks_set(&self->exporter.marks, hunk, (size_t)cells[side].mark, 1, mark);
	keep_marks(self, self->diff.change);
	if (any < 0)
		app_message(self->view.app, LOOK_TEXT, "Move to an added or removed line first");
	else
		list_move(&self->diff.list, 1);
}

static void report_next_step(struct review_screen *self, size_t held)
{
	scoped_buffer key = { 0 };

	keymap_add_names(&key, &self->view.app->settings->keymap, ACT_APPLY);
	if (held)
		app_message(self->view.app, LOOK_WARNING,
			    "%zu held file%s skipped: read and accept each one separately", held,
			    held == 1 ? " was" : "s were");
	else
		app_message(self->view.app, LOOK_TEXT, "%s applies what you have accepted",
			    buffer_text(&key));
}

void review_screen_mark(struct review_screen *self, enum act act)
{
	const struct tree_row *row = file_tree_row(&self->tree);
	const struct hunk_part *piece = self->in_tree ? NULL : diff_view_part(&self->diff);
	char letter = act == ACT_UNMARK				    ? '-'
		      : act == ACT_REJECT || act == ACT_REJECT_FILE ? 'n'
								    : 'y';
	scoped_fd int lock = -1;
	struct error err;

	if (!row)
		return;
	lock = marks_lock(self->model->session, &err);
	if (lock < 0 || marks_refresh(&self->exporter.marks, self->review, &err) < 0) {
		app_error(self->view.app, &err);
		return;
	}
	if (letter == 'y' && clock_steady_ms() - self->changed_ms < READING_TIME_MS) {
		app_message(self->view.app, LOOK_WARNING,
			    "The diff has just changed: read it, then mark it again");
	} else if (act == ACT_ACCEPT_ALL) {
		report_next_step(self,
				 mark_files(self, 0,
					    MIN(self->model->scan.files, self->tree.file_count),
					    'y', true, true));
	} else if (act == ACT_TOGGLE_LINE) {
		if (piece)
			toggle_line(self, piece);
	} else if (piece && act != ACT_ACCEPT_FILE && act != ACT_REJECT_FILE) {
		marks_set(&self->exporter.marks, &self->diff.change->hunks[piece->hunk],
			  piece->first_mark, piece->mark_count, letter);
		keep_marks(self, self->diff.change);
		if (act != ACT_UNMARK && !review_screen_step_part(self, 1))
			report_next_step(self, 0);
	} else {
		size_t held =
			mark_files(self, row->first, row->end, letter, row->is_directory, false);

		if (act != ACT_UNMARK && (row->is_directory || !review_screen_step_file(self, 1)))
			report_next_step(self, held);
	}
	if (marks_save(&self->exporter.marks, &err) < 0)
		app_error(self->view.app, &err);
}
