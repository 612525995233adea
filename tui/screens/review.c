#include "tui/screens/review.h"

#include "core/review/flags.h"
#include "core/util/clock.h"
#include "core/util/progress.h"
#include "tui/dialogs/details.h"
#include "tui/dialogs/menus.h"
#include "tui/screens/review_commit.h"
#include "tui/screens/review_compare.h"
#include "tui/screens/review_export.h"
#include "tui/screens/review_notes.h"
#include "tui/screens/review_revert.h"
#include "tui/screens/review_screen.h"
#include "tui/screens/review_ssh.h"
#include "tui/screens/review_try.h"
#include "tui/screens/review_verdict.h"
#include "tui/screens/review_work.h"
#include "tui/widgets/dialog.h"
#include "tui/widgets/editor.h"

static int inspect(struct review_screen *self, struct change *change, struct error *err)
{
	/* Do not read a binary file again, because it has no text to show. */
	if (!(change->known && change->binary) && review_inspect(self->review, change, err) < 0)
		return -1;
	return marks_attach(&self->marks, change, err);
}

static void close_file(struct review_screen *self)
{
	if (self->diff.change)
		change_close(self->diff.change);
	free(self->diff.authors);
	self->diff.change = NULL;
	self->diff.news = NULL;
	self->diff.authors = NULL;
	*self->problem.message = '\0';
}

/* Opens the file under the tree's cursor. */
static void open_file(struct review_screen *self)
{
	const struct tree_row *row = file_tree_row(&self->tree);
	struct change *change = row && !row->is_directory ? self->tree.files[row->first] : NULL;
	struct error ignored;

	if (change && change == self->diff.change)
		return;
	close_file(self);
	if (change && inspect(self, change, &self->problem) == 0) {
		self->diff.change = change;
		self->diff.news = rounds_news(self, change);
		checkpoints_read_all(&self->provenance, self->model->session, &ignored);
		self->diff.authors =
			provenance_of(change, &self->review->overlay, &self->provenance,
				      &self->model->timeline, &ignored);
	}
	diff_view_build(&self->diff);
	diff_view_go(&self->diff, 0);
}

static void go_to_file(struct review_screen *self, size_t file)
{
	file_tree_reveal(&self->tree, file);
	open_file(self);
}

/* This does not enter ignored files. */
static bool step_file(struct review_screen *self, int step)
{
	const struct tree_row *row = file_tree_row(&self->tree);
	size_t next =
		row ? row->first + (size_t)(step > 0 && row->is_directory ? 0 : step) : SIZE_MAX;

	if (next >= self->tree.file_count ||
	    (self->tree.files[next]->ignored &&
	     (row->is_directory || !self->tree.files[row->first]->ignored)))
		return false;
	go_to_file(self, next);
	return true;
}

static bool step_part(struct review_screen *self, int step)
{
	const struct hunk_part *part = diff_view_part(&self->diff);
	size_t next = part ? (size_t)(part - self->diff.parts + step) : SIZE_MAX;

	if (next >= self->diff.part_count) {
		if (!step_file(self, step))
			return false;
		next = step > 0 || !self->diff.part_count ? 0 : self->diff.part_count - 1;
	}
	diff_view_go(&self->diff, next);
	return true;
}

static void keep_marks(struct review_screen *self, struct change *change)
{
	struct error err;

	rounds_record_marks(self, change);
	if (marks_record(&self->marks, change, &err) < 0)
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
		/* Accepting must not reread a file, because the user has not seen any new text. */
		bool needs_text = change != self->diff.change && mark == 'n';
		struct error err;

		progress_report("marking files", i - first, end - first);
		if ((!change->known || needs_text) && inspect(self, change, &err) < 0)
			app_message(self->view.app, LOOK_WARNING, "%s", err.message);
		held += is_bulk_accept && change->flags & FLAGS_HELD;
		array_foreach(struct hunk, hunk, change->hunks, change->hunk_count)
			if (!(only_undecided && hunk->marks) && !rounds_hides(self, change, hunk) &&
			    !(is_bulk_accept &&
			      (change->flags & FLAGS_HELD || hunk_is_rejected(hunk))))
				marks_set(&self->marks, hunk, 0, SIZE_MAX, mark);
		keep_marks(self, change);
		if (change != self->diff.change)
			change_close(change);
	}
	return held;
}

static void toggle_line(struct review_screen *self, const struct hunk_part *part)
{
	const struct diff_cell *cells = self->diff.rows[self->diff.list.cursor].cells;
	struct hunk *hunk = &self->diff.change->hunks[part->hunk];
	int32_t any = MAX(cells[0].mark, cells[1].mark);
	char mark = any >= 0 && hunk_mark(hunk, (size_t)any) == 'y' ? 'n' : 'y';

	for (int side = 0; side < 2; side++)
		if (cells[side].mark >= 0)
			marks_set(&self->marks, hunk, (size_t)cells[side].mark, 1, mark);
	keep_marks(self, self->diff.change);
	if (any < 0)
		app_message(self->view.app, LOOK_TEXT, "Move to an added or removed line first");
	else
		list_move(&self->diff.list, 1);
}

static void report_next_step(struct review_screen *self, size_t held)
{
	if (held)
		app_message(self->view.app, LOOK_WARNING,
			    "%zu held file%s skipped: read and accept each one separately", held,
			    held == 1 ? " was" : "s were");
	else
		app_message(self->view.app, LOOK_TEXT, "%s applies what you have accepted",
			    keymap_names(&self->view.app->settings->keymap, ACT_APPLY).text);
}

static void act_on_marks(struct review_screen *self, enum act act)
{
	const struct tree_row *row = file_tree_row(&self->tree);
	const struct hunk_part *part = self->in_tree ? NULL : diff_view_part(&self->diff);
	char letter = act == ACT_UNMARK ? '-'
		      : act == ACT_REJECT || act == ACT_REJECT_FILE || act == ACT_REJECT_WITH_NOTE
			      ? 'n'
			      : 'y';
	bool advances = act != ACT_UNMARK && act != ACT_REJECT_WITH_NOTE;
	scoped_fd int lock = -1;
	struct error err;

	if (!row)
		return;
	lock = marks_lock(self->model->session, &err);
	if (lock < 0 || marks_refresh(&self->marks, self->review, &err) < 0) {
		app_error(self->view.app, &err);
		return;
	}
	if (letter == 'y' && clock_steady_ms() - self->changed_ms < READING_TIME_MS) {
		app_message(self->view.app, LOOK_WARNING,
			    "The diff has just changed: read it, then mark it again");
	} else if (act == ACT_ACCEPT_ALL) {
		report_next_step(self,
				 mark_files(self, 0, self->tree.ignored_from, 'y', true, true));
		rounds_report_hidden(self, NULL);
	} else if (act == ACT_TOGGLE_LINE) {
		if (part)
			toggle_line(self, part);
	} else if (part && act != ACT_ACCEPT_FILE && act != ACT_REJECT_FILE &&
		   self->diff.selection.is_active) {
		review_mark_selection(self, letter);
		keep_marks(self, self->diff.change);
	} else if (part && act != ACT_ACCEPT_FILE && act != ACT_REJECT_FILE) {
		marks_set(&self->marks, &self->diff.change->hunks[part->hunk], part->first_mark,
			  part->mark_count, letter);
		keep_marks(self, self->diff.change);
		if (advances && !step_part(self, 1))
			report_next_step(self, 0);
	} else {
		const struct change *only = row->is_directory ? NULL : self->diff.change;
		size_t held =
			mark_files(self, row->first, row->end, letter, row->is_directory, false);

		if (advances && (row->is_directory || !step_file(self, 1)))
			report_next_step(self, held);
		rounds_report_hidden(self, only);
	}
	if (marks_save(&self->marks, &err) < 0)
		app_error(self->view.app, &err);
}

/* The previous scan is freed after this returns, so `before` is still valid here. */
static void update(struct ui_view *view)
{
	struct review_screen *self = (struct review_screen *)view;
	const struct change *before = self->diff.change;
	const struct list place = self->diff.list;
	bool first = !self->tree.file_count, is_rescan = self->review != self->model->scan.review;
	size_t file = 0;
	struct error err;

	if (review_place_notes(self, self->model->scan.review,
			       self->review != self->model->scan.review) &&
	    self->review == self->model->scan.review)
		diff_view_update_notes(&self->diff);
	if (self->model->scan.review &&
	    marks_refresh(&self->marks, self->model->scan.review, &err) < 0 &&
	    self->review != self->model->scan.review)
		app_message(view->app, LOOK_WARNING, "%s", err.message);
	if (self->review == self->model->scan.review && !rounds_is_stale(self))
		return;
	close_file(self);
	self->review = self->model->scan.review;
	rounds_build_tree(self);
	if (is_rescan)
		overlap_watch_refresh(&self->overlaps);
	while (before && file + 1 < self->tree.file_count &&
	       !text_equal(self->tree.files[file]->path, before->path) &&
	       (before->ignored || (strcmp(self->tree.files[file]->path, before->path) < 0 &&
				    !self->tree.files[file + 1]->ignored)))
		file++;
	if ((first || before) && file < self->tree.file_count &&
	    (!self->tree.files[file]->ignored || (before && before->ignored)))
		file_tree_reveal(&self->tree, file);
	open_file(self);
	if (before && self->diff.change && text_equal(before->path, self->diff.change->path)) {
		self->diff.list = place;
		list_fit(&self->diff.list, self->diff.row_count, place.height);
	}
	if (before && is_rescan &&
	    !(self->diff.change &&
	      file_state_same(&before->new.state, &self->diff.change->new.state)))
		self->changed_ms = clock_steady_ms();
	self->in_tree |= !self->diff.change && self->tree.file_count;
}

static bool text_has(const struct text *text, const char *query)
{
	return strcasestr(buffer_text(&text->bytes), query) != NULL;
}

/* Searches the names and the shown lines of all files that are not ignored, and wraps around. */
static void search(struct review_screen *self, int step)
{
	const struct tree_row *row = file_tree_row(&self->tree);
	size_t count = self->tree.ignored_from, start = row ? row->first : 0;
	struct error err;

	if (!self->query ||
	    diff_view_find(&self->diff, self->query, (long)self->diff.list.cursor + step, step))
		return;
	for (size_t i = 1; i <= count; i++) {
		size_t file = (start + (step > 0 ? i : count - i)) % count;
		struct change *change = self->tree.files[file];
		bool by_name = strcasestr(change->path, self->query) != NULL;

		progress_report("searching", i, count);
		if (!by_name && change != self->diff.change &&
		    (inspect(self, change, &err) < 0 ||
		     !(text_has(&change->new.text, self->query) ||
		       text_has(&change->old.text, self->query)))) {
			change_close(change);
			continue;
		}
		go_to_file(self, file);
		if (diff_view_find(&self->diff, self->query,
				   step > 0 ? 0 : (long)self->diff.row_count - 1, step) ||
		    by_name)
			return;
	}
	if (start < count)
		go_to_file(self, start);
	app_message(self->view.app, LOOK_WARNING, "Nothing matches");
}

static void on_query(struct editor *editor, const char *text)
{
	struct review_screen *self = editor->owner;

	free(self->query);
	self->query = text && *text ? xstrdup(text) : NULL;
	search(self, 1);
	self->in_tree &= !self->query || !self->diff.change;
}

static void split(struct review_screen *self)
{
	if (!diff_view_split(&self->diff))
		app_message(self->view.app, LOOK_TEXT,
			    "This hunk cannot be split further; mark its lines one by one");
}

static size_t line_at_cursor(const struct diff_view *diff)
{
	for (size_t at = diff->list.cursor; at < diff->row_count; at++)
		for (int side = 0; side < 2; side++)
			if (diff->rows[at].cells[side].sign == '+')
				return diff->rows[at].cells[side].line + 1;
	return 1;
}

static void navigate(struct review_screen *self, enum act act)
{
	if (act == ACT_NEXT_HUNK || act == ACT_PREVIOUS_HUNK) {
		step_part(self, act == ACT_NEXT_HUNK ? 1 : -1);
	} else if (act == ACT_NEXT_FILE || act == ACT_PREVIOUS_FILE) {
		step_file(self, act == ACT_NEXT_FILE ? 1 : -1);
	} else if (act == ACT_NEXT_MATCH || act == ACT_PREVIOUS_MATCH) {
		search(self, act == ACT_NEXT_MATCH ? 1 : -1);
	} else if (act == ACT_SWITCH || (act == ACT_OPEN && self->diff.change)) {
		self->in_tree = !self->diff.change || (act == ACT_SWITCH && !self->in_tree);
		self->diff.selection.is_active &= !self->in_tree;
	} else if (act == ACT_OPEN || act == ACT_TOGGLE_LINE) {
		file_tree_fold(&self->tree);
	} else if (list_act(self->in_tree ? &self->tree.list : &self->diff.list, act)) {
		open_file(self);
	}
}

static void go_to_writing(struct review_screen *self)
{
	const struct hunk_part *part = diff_view_part(&self->diff);
	const struct change *change = self->diff.change;
	struct model *model = self->model;
	int64_t checkpoint =
		part && self->diff.authors ? self->diff.authors[part->hunk].checkpoint : 0;

	if (!part)
		app_message(model->app, LOOK_TEXT, "Move to a hunk first");
	else if (!model->go_to)
		app_message(model->app, LOOK_TEXT, "That works in 'fumehood replay'");
	else
		model->go_to(model->player,
			     timeline_last_write(&model->timeline, change->path,
						 checkpoint ? checkpoint : INT64_MAX));
}

static void reject_with_note(struct review_screen *self)
{
	if (review_write_note(self, true))
		act_on_marks(self, ACT_REJECT_WITH_NOTE);
}

static bool changes_something(const struct review_screen *self, enum act act)
{
	return (act >= ACT_ACCEPT && act <= ACT_TOGGLE_LINE &&
		!(act == ACT_TOGGLE_LINE && self->in_tree)) ||
	       act == ACT_REJECT_WITH_NOTE || act == ACT_FEEDBACK || act == ACT_COMPARE_WITH ||
	       act == ACT_EDIT || (act >= ACT_RESOLVE && act <= ACT_WORK);
}

static void act(struct ui_view *view, enum act act)
{
	struct review_screen *self = (struct review_screen *)view;
	const struct change *change = self->diff.change;

	if (act == ACT_BACK && self->diff.selection.is_active)
		review_toggle_selection(self);
	else if (act == ACT_BACK && self->query)
		on_query(&(struct editor){ .owner = self }, NULL);
	else if (self->has_workbench &&
		 (act == ACT_BACK ||
		  (act == ACT_QUIT && (!self->model->timeline.ended || self->model->go_to))))
		app_pop(view->app);
	else if (act == ACT_QUIT)
		app_quit(view->app);
	else if (act == ACT_WHEN)
		go_to_writing(self);
	else if (act == ACT_NOTE_HUNK)
		review_write_note(self, false);
	else if (act == ACT_SELECT_LINES)
		review_toggle_selection(self);
	else if (changes_something(self, act) && self->model->go_to)
		app_message(view->app, LOOK_TEXT,
			    "A replay changes nothing; 'fumehood review' applies hunks");
	else if (changes_something(self, act) && act <= ACT_TOGGLE_LINE)
		act_on_marks(self, act);
	else if (act == ACT_REJECT_WITH_NOTE)
		reject_with_note(self);
	else if (act == ACT_FEEDBACK)
		review_offer_feedback(self);
	else if (act == ACT_ONLY_NEW)
		rounds_toggle(self);
	else if (act == ACT_SPLIT)
		split(self);
	else if (act == ACT_SIDE_BY_SIDE)
		diff_view_toggle_sides(&self->diff);
	else if (act == ACT_SYNTAX)
		diff_syntax_toggle(&self->diff.syntax);
	else if (act == ACT_SEARCH)
		editor_open(view->app, &(struct editor){ "Search names and lines:",
							 .done = on_query, .owner = self });
	else if (act == ACT_EDIT && change)
		review_edit(self->model, change, line_at_cursor(&self->diff));
	else if (act == ACT_RESOLVE && change)
		review_offer_resolution(self->model, change);
	else if (act == ACT_APPLY)
		review_offer_apply(self->model, &self->marks);
	else if (act == ACT_COMMIT)
		review_offer_commit(self->model, &self->marks);
	else if (act == ACT_UNDO)
		review_offer_undo(self->model);
	else if (act == ACT_REVERT)
		review_offer_revert(self->model, &self->marks);
	else if (act == ACT_REWIND)
		menu_checkpoints(self->model);
	else if (act == ACT_REVIEW_SYNC)
		sync_offer(self->model);
	else if (act == ACT_TRY)
		review_try_offer(self->model);
	else if (act == ACT_SSH)
		review_offer_ssh(self->model);
	else if (act == ACT_VERDICT)
		review_offer_verdict(self->model);
	else if (act == ACT_LOAD_REVIEW)
		review_offer_load(self->model);
	else if (act == ACT_COMMITS)
		review_offer_commits(self->model);
	else if (act == ACT_COMPARE_WITH)
		review_offer_compare(self->model);
	else if (act == ACT_WORK)
		review_offer_work(self->model);
	else
		navigate(self, act);
}

static bool on_input(struct ui_view *view, const struct input *input)
{
	struct review_screen *self = (struct review_screen *)view;
	bool on_tree = rect_holds(self->tree_box, input->x, input->y);
	struct list *list = on_tree ? &self->tree.list : &self->diff.list;

	if (input->kind == INPUT_KEY || input->kind == INPUT_MOUSE)
		rounds_record_screen(self);
	if (input->kind != INPUT_MOUSE)
		return false;
	if (!list_wheel(list, input) && input->button == 0 && input->on) {
		self->in_tree = on_tree || !self->diff.change;
		if (on_tree)
			list_move(list, (long)list->top + input->y - self->tree_box.y - 1 -
						(long)list->cursor);
	}
	open_file(self);
	return true;
}

static void release(struct ui_view *view)
{
	struct review_screen *self = (struct review_screen *)view;

	if (!view->app->hung_up)
		rounds_record_screen(self);
	overlap_watch_free(&self->overlaps);
	close_file(self);
	if (self->review)
		marks_detach(self->review);
	model_want_work(self->model, false);
	rounds_free(&self->rounds);
	file_tree_free(&self->tree);
	diff_view_free(&self->diff);
	notes_free(&self->notes);
	marks_free(&self->marks);
	checkpoints_free_all(&self->provenance);
	free(self->query);
	free(self);
}

static const struct view_ops review_ops = {
	.groups = { GROUP_REVIEW, GROUP_LIST },
	.draw = review_screen_draw,
	.footer = review_screen_footer,
	.input = on_input,
	.act = act,
	.help = dialog_help,
	.update = update,
	.free = release,
};

void review_show(struct model *model, bool has_workbench)
{
	struct review_screen *self = xcalloc(1, sizeof(*self));

	self->model = model;
	self->has_workbench = has_workbench;
	self->diff = (struct diff_view){ .canvas = &model->app->canvas,
					 .notes = &self->notes,
					 .timeline = &model->timeline,
					 .syntax.model = model,
					 .width = model->app->width,
					 .list.height = model->app->height };
	self->tree.notes = &self->notes;
	self->overlaps = (struct overlap_watch){ .model = model, .diff = &self->diff };
	self->tree.overlaps = self->diff.overlaps = &self->overlaps.found;
	model_want_work(model, !model->go_to);
	app_push(model->app, &self->view, &review_ops);
	update(&self->view);
}

void review_show_only_new(struct ui_view *view)
{
	rounds_toggle((struct review_screen *)view);
}

bool review_is_open(const struct ui_view *view)
{
	return view->ops == &review_ops;
}
