#include "tui/screens/review_notes.h"

#include "core/review/feedback.h"
#include "core/session/client.h"
#include "tui/dialogs/details.h"
#include "tui/widgets/dialog.h"

bool review_place_notes(struct review_screen *self, const struct review *review, bool is_new_review)
{
	if (!review || (!is_new_review && self->note_changes == self->model->timeline.note_changes))
		return false;
	self->note_changes = self->model->timeline.note_changes;
	notes_free(&self->notes);
	notes_resolve(&self->notes, review, &self->model->timeline);
	return true;
}

void review_toggle_selection(struct review_screen *self)
{
	if (self->diff.selection.is_active)
		self->diff.selection.is_active = false;
	else if (diff_view_select(&self->diff))
		self->in_tree = false;
	else
		app_message(self->view.app, LOOK_TEXT, "Move to a line of a diff first");
}

void review_mark_selection(struct review_screen *self, char mark)
{
	struct diff_view *diff = &self->diff;
	size_t first, end;

	diff_view_selected_rows(diff, &first, &end);
	/* In each edit and on each side, the selected lines are one run of marks. */
	for (int side = 0; side < 2; side++) {
		for (size_t at = first, next; at < end; at = next) {
			const struct diff_row *row = &diff->rows[at];
			int32_t from = row->cells[side].mark, to = from;

			for (next = at + 1;
			     from >= 0 && next < end && diff->rows[next].part == row->part;
			     next++) {
				int32_t following = diff->rows[next].cells[side].mark;

				if (following != to && following != to + 1)
					break;
				to = following;
			}
			if (from >= 0)
				marks_set(&self->marks,
					  &diff->change->hunks[diff->parts[row->part].hunk],
					  (size_t)from, (size_t)(to - from) + 1, mark);
		}
	}
	diff->selection.is_active = false;
}

static void extend(size_t *start, size_t *count, size_t line)
{
	if (!*count)
		*start = line;
	*count = line + 1 - *start;
}

/* Returns the lines in some rows, and the first hunk that has one of them, or NULL. */
static const struct hunk *lines_of_rows(const struct diff_view *diff, size_t first, size_t end,
					struct edit *lines)
{
	const struct hunk *hunk = NULL;

	array_foreach(const struct diff_row, row, diff->rows + first, end - first) {
		array_foreach(const struct diff_cell, cell, row->cells, 2) {
			if (cell->sign == '-')
				extend(&lines->old_start, &lines->old_count, cell->line);
			else if (cell->sign)
				extend(&lines->new_start, &lines->new_count, cell->line);
			if (cell->sign && !hunk)
				hunk = &diff->change->hunks[diff->parts[row->part].hunk];
		}
	}
	/* Lines that were only removed have the place of their edit in the jail's file. */
	array_foreach(const struct edit, edit, diff->change->edits.items, diff->change->edits.count)
		if (!lines->new_count && edit->old_start <= lines->old_start)
			lines->new_start = edit->new_start;
	return hunk;
}

static struct journal_event *draft_note(struct review_screen *self, const struct hunk_part *part,
					struct error *err)
{
	const struct diff_view *diff = &self->diff;
	const struct hunk *hunk = &diff->change->hunks[part->hunk];
	struct edit lines = { 0 };
	size_t first, end;

	diff_view_selected_rows(diff, &first, &end);
	if (first < end) {
		const struct hunk *selected = lines_of_rows(diff, first, end, &lines);

		if (selected)
			hunk = selected;
	} else if (!self->in_tree && table_has(&diff->split, hunk->id)) {
		size_t index = 0;

		while (part - index > diff->parts && (part - index - 1)->hunk == part->hunk)
			index++;
		lines = diff->change->edits.items[hunk->first_edit + index];
	}
	return note_draft(self->model->session, diff->change, hunk,
			  lines.old_count || lines.new_count ? &lines : NULL, err);
}

bool review_write_note(struct review_screen *self, bool is_reason)
{
	const struct diff_view *diff = &self->diff;
	const struct hunk_part *part = diff_view_part(diff);
	const struct reviewer_note *older = NULL;
	scoped_event *draft = NULL;
	enum act then = ACT_NONE;
	struct error err;

	if (!part) {
		app_message(self->view.app, LOOK_TEXT, "Move to a hunk first");
		return false;
	}
	if (!is_reason && !self->in_tree && !diff->selection.is_active)
		older = timeline_note(&self->model->timeline,
				      diff->rows[diff->list.cursor].note_seq);
	if (older) {
		struct note_event about = *older->about;

		about.replaces = older->seq;
		notes_write(self->model, about, "Edit the note, or empty it:", ACT_NONE);
		return true;
	}
	/* A rejection moves on, so that the next key does not mark the same hunk. */
	if (is_reason && !diff->selection.is_active)
		then = self->in_tree ? ACT_NEXT_FILE : ACT_NEXT_HUNK;
	draft = draft_note(self, part, &err);
	if (!draft) {
		app_error(self->view.app, &err);
		return false;
	}
	notes_write(self->model, draft->note,
		    is_reason			       ? "Rejected, because:"
		    : note_has_selection(&draft->note) ? "Note on these lines:"
						       : "Note on this hunk:",
		    then);
	if (!is_reason)
		self->diff.selection.is_active = false;
	return true;
}

struct preview {
	struct feedback feedback;
	bool includes_sent, has_workbench;
};

static void preview_free(void *data)
{
	feedback_free(&((struct preview *)data)->feedback);
	free(data);
}

static void start_preview(struct model *, bool includes_sent, bool has_workbench);

static void on_feedback_chosen(struct dialog *dialog, uint32_t key)
{
	struct model *model = dialog->owner;
	const struct preview *preview = dialog->data;
	struct ui_view *bottom = model->app->bottom;
	scoped_free char *summary = feedback_summary(&preview->feedback);
	struct error err;

	if (key == 'a')
		start_preview(model, !preview->includes_sent, preview->has_workbench);
	if (key != 'y')
		return;
	if (client_send_feedback(model->session, &preview->feedback, true, &err) < 0) {
		dialog_error(model->app, &err);
		return;
	}
	model_read_soon(model);
	if (preview->has_workbench)
		bottom->ops->act(bottom, ACT_ASSISTANT);
	app_message(model->app, LOOK_ALLOWED, "Pasted %s. Enter%s sends it.%s", summary,
		    preview->has_workbench ? "" : " in the assistant's pane",
		    preview->feedback.left_out ? " More is left to send." : "");
}

static void add_message(struct page *page, const char *text)
{
	for (const char *line = text; *line; line += *line == '\n') {
		int length = (int)strcspn(line, "\n");

		page_add(page,
			 *line == '#'	? LOOK_STRONG
			 : *line == '+' ? LOOK_ADDED
			 : *line == '-' ? LOOK_REMOVED
			 : *line == '>' ? LOOK_WAITING
			 : *line == '`' ? LOOK_FAINT
					: LOOK_TEXT,
			 "%.*s", length, line);
		page->lines[page->count - 1].is_prose = !is_one_of(*line, "+- ");
		line += length;
	}
}

static int gather(struct task *task, const struct session *session, struct error *err)
{
	struct preview *preview = task->data;

	return feedback_gather(&preview->feedback, session, preview->includes_sent,
			       FEEDBACK_BYTES_MAX, err);
}

static void show_preview(struct task *task)
{
	const struct preview *preview = task->data;
	const struct feedback *feedback = &preview->feedback;
	scoped_free char *summary = feedback_summary(feedback);
	scoped_free char *title = xasprintf("Feedback: %s", summary);
	scoped_free char *rewritten = feedback_describe_rewritten(feedback);
	struct dialog dialog = { title,
				 .is_code = feedback->text.length != 0,
				 .if_empty = "There is no note or rejection to send",
				 .chosen = on_feedback_chosen,
				 .owner = task->model,
				 .data = task->data,
				 .free_data = preview_free };
	struct choice *choice = dialog.choices;

	if (!task_has_focus(task))
		return;
	if (feedback->text.length)
		*choice++ = (struct choice){ 'y', "paste it" };
	else if (feedback->sent_before)
		page_add(&dialog.page, LOOK_TEXT, "Every note and rejection has been sent.");
	if (feedback->sent_before || preview->includes_sent)
		*choice = (struct choice){ 'a', preview->includes_sent ? "only what is new"
								       : "add what was sent" };
	if (rewritten)
		page_add(&dialog.page, LOOK_WARNING, "%s", rewritten);
	add_message(&dialog.page, buffer_text(&feedback->text));
	task->data = NULL;
	dialog_open(task->model->app, &dialog);
}

static void start_preview(struct model *model, bool includes_sent, bool has_workbench)
{
	static const struct task_ops ops = { "Gathering feedback", gather, show_preview,
					     preview_free };
	struct preview *preview = xcalloc(1, sizeof(*preview));

	preview->includes_sent = includes_sent;
	preview->has_workbench = has_workbench;
	task_start(model, &ops, preview);
}

void review_offer_feedback(struct review_screen *self)
{
	start_preview(self->model, false, self->has_workbench);
}
