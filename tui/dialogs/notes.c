#include "tui/dialogs/notes.h"

#include "core/session/client.h"
#include "tui/widgets/editor.h"

static void on_written(struct editor *editor, const char *text)
{
	struct model *model = editor->owner;
	const struct journal_event *draft = editor->data;
	struct error err;

	if (!text || !*text)
		return;
	if (client_leave_note(model->session, draft->note, text, &err) < 0)
		dialog_error(model->app, &err);
	else if (model->session->pack)
		app_message(model->app, LOOK_TEXT,
			    "Noted. To pass your notes on, pack this pack again.");
	model_read_soon(model);
}

void notes_write(struct model *model, struct note_event about)
{
	editor_open(
		model->app,
		&(struct editor){ about.hunk ? "Note on this hunk:" : "Note on this event:",
				  .done = on_written, .owner = model,
				  .data = journal_event_copy(EVENT_OF(EVENT_NOTE, .note = about)),
				  .free_data = free_event });
}

int64_t notes_moment(const struct timeline *timeline, const struct reviewer_note *note)
{
	return note->path ? timeline_last_write(timeline, note->path, INT64_MAX) : note->event;
}

bool notes_are_on(const struct timeline *timeline, int64_t seq)
{
	for (size_t i = 0; i < timeline->note_count; i++)
		if (timeline->notes[i].event == seq)
			return true;
	return false;
}

void notes_add_to_page(struct page *page, const struct timeline *timeline, int64_t seq)
{
	for (const struct reviewer_note *note = timeline->notes;
	     note < timeline->notes + timeline->note_count; note++) {
		if (note->event != seq)
			continue;
		page_add(page, LOOK_WAITING, "Note by %s: %s", note->author, note->text);
		page->lines[page->count - 1].is_prose = true;
	}
}

static void on_chosen(struct dialog *dialog, uint32_t key UNUSED)
{
	struct model *model = dialog->owner;

	model->go_to(model->player,
		     notes_moment(&model->timeline, &model->timeline.notes[dialog->cursor]));
}

void notes_list(struct model *model)
{
	struct dialog dialog = { "Notes", .choices = { { K_ENTER, "go there" } },
				 .selectable = true, .chosen = on_chosen, .owner = model };

	for (const struct reviewer_note *note = model->timeline.notes;
	     note < model->timeline.notes + model->timeline.note_count; note++) {
		scoped_free char *event = xasprintf("event %jd", (intmax_t)note->event);

		page_add(&dialog.page, LOOK_TEXT, "%s: %s  by %s", note->path ? note->path : event,
			 note->text, note->author);
	}
	if (dialog.page.count)
		dialog_open(model->app, &dialog);
	else
		app_message(model->app, LOOK_TEXT, "There is no note yet");
}
