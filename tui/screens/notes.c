#include "tui/screens/notes.h"

#include "core/session/client.h"
#include "tui/widgets/editor.h"

static void on_written(void *owner, const json_t *about, const char *text)
{
	struct model *model = owner;
	scoped_event *draft = journal_event_from_json(event_kinds[EVENT_NOTE].name, about);
	struct error err;

	if (!text || !*text)
		return;
	if (client_leave_note(model->session, draft->note, text, &err) < 0)
		dialog_error(model->app, &err);
	else if (model->session->pack)
		app_say(model->app, LOOK_TEXT,
			"Noted. To pass your notes on, pack this pack again.");
	model_read_soon(model);
}

void notes_write_on_event(struct model *model, int64_t seq)
{
	editor_open(model->app,
		    &(struct editor){ "Note on this event:", .done = on_written, .owner = model,
				      .data = journal_event_fields(
					      EVENT_OF(EVENT_NOTE, .note.event = seq)) });
}

void notes_write_on_hunk(struct model *model, const char *path, const char *id)
{
	json_t *about =
		journal_event_fields(EVENT_OF(EVENT_NOTE, .note = { .hunk = id, .path = path }));

	editor_open(model->app, &(struct editor){ "Note on this hunk:", .done = on_written,
						  .owner = model, .data = about });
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

static void on_chosen(void *owner, const json_t *data UNUSED, uint32_t key UNUSED, size_t line)
{
	struct model *model = owner;

	model->go_to(model->player, notes_moment(&model->timeline, &model->timeline.notes[line]));
}

void notes_list(struct model *model)
{
	static const struct choice choices[] = { { K_ENTER, "go there" }, { 0 } };
	struct dialog dialog = { "Notes", .choices = choices, .selectable = true,
				 .chosen = on_chosen, .owner = model };

	for (const struct reviewer_note *note = model->timeline.notes;
	     note < model->timeline.notes + model->timeline.note_count; note++) {
		scoped_free char *event = xasprintf("event %jd", (intmax_t)note->event);

		page_add(&dialog.page, LOOK_TEXT, "%s: %s  by %s", note->path ? note->path : event,
			 note->text, note->author);
	}
	if (dialog.page.count)
		dialog_open(model->app, &dialog);
	else
		app_say(model->app, LOOK_TEXT, "There is no note yet");
}
