#include "core/review/flags.h"
#include "core/util/clock.h"
#include "core/util/progress.h"
#include "tui/format.h"
#include "tui/screens/review_screen.h"

#define SETTLE_MS 500 /* A hunk this new cannot have been read. */

static void keep_marks(struct review_screen *self, struct change *change)
{
	struct error err;

	if (marks_record(&self->exporter.marks, change, &err) < 0)
		app_say(self->view.app, LOOK_DENIED, "%s", err.message);
}

/* Returns how many held files it passed over. Accepting in bulk also passes over rejections. */
static size_t mark_files(struct review_screen *self, size_t first, size_t end, char mark,
			 bool in_bulk, bool only_undecided)
{
	bool is_sweeping = in_bulk && mark == 'y';
	size_t held = 0;

	for (size_t i = first; i < end; i++) {
		struct change *change = self->tree.files[i];
		/* Reading it again to accept it would accept what the user has not seen. */
		bool needs_text = change != self->diff.change && mark == 'n';
		struct error err;

		progress_report("marking files", i - first, end - first);
		if ((!change->known || needs_text) && review_screen_inspect(self, change, &err) < 0)
			app_say(self->view.app, LOOK_WARNING, "%s", err.message);
		held += is_sweeping && change->flags & FLAGS_HELD;
		for (struct hunk *hunk = change->hunks; hunk < change->hunks + change->hunk_count;
		     hunk++)
			if (!(only_undecided && hunk->marks) &&
			    !(is_sweeping &&
			      (change->flags & FLAGS_HELD || hunk_is_rejected(hunk))))
				marks_set(&self->exporter.marks, hunk, 0, SIZE_MAX, mark);
		keep_marks(self, change);
		if (change != self->diff.change)
			change_close(change);
	}
	return held;
}

static void toggle_line(struct review_screen *self, const struct piece *piece)
{
	const struct half *halves = self->diff.rows[self->diff.list.cursor].halves;
	struct hunk *hunk = &self->diff.change->hunks[piece->hunk];
	int32_t any = MAX(halves[0].mark, halves[1].mark);
	char mark = any >= 0 && hunk_mark(hunk, (size_t)any) == 'y' ? 'n' : 'y';

	for (int side = 0; side < 2; side++)
		if (halves[side].mark >= 0)
			marks_set(&self->exporter.marks, hunk, (size_t)halves[side].mark, 1, mark);
	keep_marks(self, self->diff.change);
	if (any < 0)
		app_say(self->view.app, LOOK_TEXT, "Move to an added or removed line first");
	else
		list_move(&self->diff.list, 1);
}

static void tell_next_step(struct review_screen *self, size_t held)
{
	scoped_buffer key = { 0 };

	keymap_add_names(&key, &self->view.app->settings->keymap, ACT_APPLY);
	if (held)
		app_say(self->view.app, LOOK_WARNING,
			"%zu held file%s passed over: read and accept each by itself", held,
			held == 1 ? " was" : "s were");
	else
		app_say(self->view.app, LOOK_TEXT, "%s applies what you have accepted",
			buffer_text(&key));
}

void review_screen_mark(struct review_screen *self, enum act act)
{
	const struct tree_row *row = file_tree_row(&self->tree);
	const struct piece *piece = self->in_tree ? NULL : diff_view_piece(&self->diff);
	char letter = act == ACT_UNMARK				    ? '-'
		      : act == ACT_REJECT || act == ACT_REJECT_FILE ? 'n'
								    : 'y';
	scoped_fd int lock = -1;
	struct error err;

	if (!row)
		return;
	lock = marks_lock(self->model->session, &err);
	if (lock < 0 || marks_refresh(&self->exporter.marks, self->review, &err) < 0) {
		app_say(self->view.app, LOOK_DENIED, "%s", err.message);
		return;
	}
	if (letter == 'y' && clock_steady_ms() - self->changed_ms < SETTLE_MS) {
		app_say(self->view.app, LOOK_WARNING,
			"The diff has just changed: read it, then mark it again");
	} else if (act == ACT_ACCEPT_ALL) {
		tell_next_step(self,
			       mark_files(self, 0,
					  MIN(self->model->rescan.files, self->tree.file_count),
					  'y', true, true));
	} else if (act == ACT_TOGGLE_LINE) {
		if (piece)
			toggle_line(self, piece);
	} else if (piece && act != ACT_ACCEPT_FILE && act != ACT_REJECT_FILE) {
		marks_set(&self->exporter.marks, &self->diff.change->hunks[piece->hunk],
			  piece->first_mark, piece->mark_count, letter);
		keep_marks(self, self->diff.change);
		if (act != ACT_UNMARK && !review_screen_step_piece(self, 1))
			tell_next_step(self, 0);
	} else {
		size_t held =
			mark_files(self, row->first, row->end, letter, row->is_directory, false);

		if (act != ACT_UNMARK && (row->is_directory || !review_screen_step_file(self, 1)))
			tell_next_step(self, held);
	}
	if (marks_save(&self->exporter.marks, &err) < 0)
		app_say(self->view.app, LOOK_DENIED, "%s", err.message);
}
