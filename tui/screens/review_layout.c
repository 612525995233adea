#include "core/review/flags.h"
#include "core/util/path.h"
#include "tui/dialogs/menus.h"
#include "tui/output/format.h"
#include "tui/screens/review_browser.h"
#include "tui/screens/review_diff_draw.h"
#include "tui/screens/review_screen.h"
#include "tui/screens/review_try.h"
#include "tui/screens/review_verdict.h"

#define WARNINGS_MAX 3
#define WORK_ROWS_MAX 3

static void draw_header(const struct review_screen *self, struct rect area)
{
	const struct change_scan *scan = &self->model->scan;
	const struct session *session = self->model->session;
	struct row_writer out = row_start(&self->view.app->canvas, area, 0, LOOK_HEADER);
	size_t accepted = 0, rejected = 0, undecided = 0;
	char progress[FORMAT_PROGRESS_MAX];

	for (size_t i = 0; self->review && i < self->review->count; i++) {
		const struct change *change = &self->review->changes[i];

		for (size_t j = 0; j < change->hunk_count; j++) {
			accepted += hunk_is_chosen(&change->hunks[j]);
			rejected += hunk_is_rejected(&change->hunks[j]);
			undecided += !change->ignored && !hunk_is_chosen(&change->hunks[j]) &&
				     !text_equal(change->hunks[j].marks, "n");
		}
	}
	if (model_progress(self->model, progress))
		row_right(&out, LOOK_WAITING, 10, " %s ", progress);
	if (self->model->go_to)
		row_right(&out, LOOK_TEXT, 10, "  up to event %jd ",
			  (intmax_t)self->model->timeline.seq);
	else if (rejected)
		row_right(&out, LOOK_TEXT, 10,
			  "  hunks: %zu accepted, %zu rejected, %zu undecided ", accepted, rejected,
			  undecided);
	else
		row_right(&out, LOOK_TEXT, 10, "  hunks: %zu accepted, %zu undecided ", accepted,
			  undecided);
	row_right(&out, LOOK_REMOVED, 20, " -%zu", scan->removed);
	row_right(&out, LOOK_ADDED, 20, " +%zu", scan->added);
	row_right(&out, LOOK_TEXT, 10, " %zu file%s", scan->files, plural(scan->files));
	row_text(&out, LOOK_FOCUS, self->model->go_to ? " Diff so far  " : " Review  ");
	row_text(&out, LOOK_STRONG, session->name ?: session->id);
	row_text(&out, LOOK_TEXT, " in ");
	row_text(&out, LOOK_TEXT, path_base(session->workspace));
}

static void draw_diff(struct review_screen *self, struct rect box)
{
	const struct canvas *canvas = &self->view.app->canvas;
	const struct tree_row *row = file_tree_row(&self->tree);
	const struct hunk_part *part = diff_view_part(&self->diff);
	scoped_buffer name = { 0 };
	struct rect inside;
	struct row_writer out;

	if (self->diff.change)
		format_change_path(&name, self->diff.change);
	inside = frame_draw(canvas, box, name.length ? name.data : "Diff", !self->in_tree, &out);
	if (part)
		row_right(&out, LOOK_FAINT, 0, " hunk %zu of %zu ",
			  (size_t)(part - self->diff.parts) + 1, self->diff.part_count);
	diff_view_draw(&self->diff, inside, !self->in_tree, self->query);
	if (self->diff.row_count)
		return;
	out = row_start(canvas, inside, 0, LOOK_TEXT);
	if (*self->problem.message)
		row_printf(&out, LOOK_WARNING, " %s", self->problem.message);
	else if (row && row->is_directory)
		row_printf(&out, LOOK_FAINT,
			   " %zu file%s. A mark here applies to all but the held ones.",
			   row->end - row->first, plural(row->end - row->first));
	else
		row_text(&out, LOOK_FAINT,
			 !self->review		 ? " Looking for changes."
			 : self->rounds.only_new ? " Nothing is new since your last look."
			 : self->model->go_to	 ? " Nothing has changed yet."
			 : self->model->scan.work_count
				 ? " No changed file is left to apply, but there is other work."
				 : " Nothing is left to apply.");
}

/* Returns the next free row. */
static int draw_work(const struct model *model, struct rect area, int row)
{
	size_t count = model->scan.work_count;
	size_t shown = MIN(count, area.height < 20 ? 1 : WORK_ROWS_MAX);
	const struct key_names key = keymap_keystrokes(&model->app->settings->keymap, ACT_WORK);

	for (size_t i = 0; i < shown; i++) {
		struct row_writer out = row_start(&model->app->canvas, area, row++, LOOK_TEXT);

		if (!i && *key.text) {
			row_right(&out, LOOK_TEXT, 0, " opens ");
			row_right(&out, LOOK_KEY, 0, "  %s", key.text);
		}
		if (i + 1 == shown && count > shown)
			row_right(&out, LOOK_FAINT, 0, "  and %zu more ", count - shown);
		row_printf(&out, LOOK_STRONG, " %-12s", i ? "" : "other work:");
		row_text(&out, LOOK_TEXT, model->scan.work[i].line);
	}
	return row;
}

void review_screen_draw(struct ui_view *view, struct rect area)
{
	struct review_screen *self = (struct review_screen *)view;
	size_t warnings = self->review ? self->review->warnings.count : 0;
	int top = 1 + (int)MIN(warnings, WARNINGS_MAX);
	struct rect tree, diff;

	draw_header(self, area);
	for (int i = 1; i < top; i++) {
		struct row_writer out = row_start(&view->app->canvas, area, i, LOOK_TEXT);

		if (i == WARNINGS_MAX && warnings > WARNINGS_MAX)
			row_right(&out, LOOK_FAINT, 0, " and %zu more in 'fumehood changes' ",
				  warnings - WARNINGS_MAX);
		row_printf(&out, LOOK_WARNING, " warning: %s", self->review->warnings.items[i - 1]);
	}
	if (sync_needs_attention(self->model)) {
		struct row_writer out = app_row(view->app, top++);

		sync_draw_state(self->model, &out, self->model->go_to ? ACT_NONE : ACT_REVIEW_SYNC);
	}
	top = review_try_draw_state(self->model, top);
	top = review_draw_verdicts(self->model, area, top);
	top = draw_work(self->model, area, top);
	top = rounds_draw(self, area, top);
	browser_divide((struct rect){ 0, top, area.width, area.height - top }, &self->tree,
		       self->in_tree, &tree, &diff);
	self->tree_box = tree;
	file_tree_draw(&self->tree, &view->app->canvas, tree, self->in_tree);
	draw_diff(self, diff);
}

void review_screen_footer(struct ui_view *view, struct row_writer *out)
{
	const struct review_screen *self = (struct review_screen *)view;
	const struct change *change = self->diff.change;
	bool has_feedback = self->notes.count || self->marks.rejections.count;

	if (self->diff.selection.is_active && !self->model->go_to) {
		app_hint(view->app, out, ACT_HELP, ACT_NOTE_HUNK, ACT_ACCEPT, ACT_REJECT,
			 ACT_REJECT_WITH_NOTE, ACT_UNMARK, ACT_BACK);
		return;
	}
	if (self->model->go_to) {
		app_hint(view->app, out, ACT_HELP, ACT_BACK, ACT_WHEN, ACT_NOTE_HUNK, ACT_NEXT_HUNK,
			 ACT_SWITCH, ACT_SIDE_BY_SIDE, ACT_SEARCH);
		return;
	}
	if (!self->tree.file_count && self->model->scan.work_count) {
		app_hint(view->app, out, ACT_HELP, ACT_WORK, ACT_COMMITS, ACT_QUIT, ACT_UNDO,
			 ACT_REVIEW_SYNC, ACT_REWIND);
		return;
	}
	if (change && change->flags & FLAG_CONFLICT)
		app_hint(view->app, out, ACT_RESOLVE);
	/* At 80 columns, the keys for feedback take the place of those that accept in bulk. */
	app_hint(view->app, out, ACT_HELP, ACT_ACCEPT, ACT_REJECT,
		 has_feedback ? ACT_NOTE_HUNK : ACT_ACCEPT_FILE,
		 self->model->session->pack ? ACT_VERDICT
		 : has_feedback		    ? ACT_FEEDBACK
					    : ACT_ACCEPT_ALL,
		 ACT_APPLY, ACT_SWITCH, ACT_QUIT, ACT_REJECT_WITH_NOTE, ACT_ONLY_NEW, ACT_NEXT_HUNK,
		 ACT_TOGGLE_LINE, ACT_SPLIT, ACT_TRY, ACT_EDIT, ACT_SIDE_BY_SIDE, ACT_SEARCH,
		 ACT_UNDO, ACT_REVIEW_SYNC, ACT_SELECT_LINES,
		 has_feedback ? ACT_ACCEPT_FILE : ACT_NOTE_HUNK);
}
