#include "tui/cli/rounds.h"

void round_open(struct round *self, const struct review *review, const struct timeline *timeline)
{
	self->looks.review = review;
	if (timeline)
		notes_resolve(&self->notes, review, timeline);
}

bool round_has_hunk(struct round *self, const struct change *change, const struct hunk *hunk)
{
	return news_include(looks_compare(&self->looks, change), &self->notes, change, hunk);
}

bool round_count(struct round *self, const struct change *change)
{
	const struct news *news = looks_compare(&self->looks, change);
	size_t shown = 0;

	array_foreach(const struct hunk, hunk, change->hunks, change->hunk_count)
		shown += news_include(news, &self->notes, change, hunk);
	self->new_hunks += shown;
	self->hunks += change->hunk_count;
	self->withdrawals += news->withdrawal_count > 0;
	return shown || news->withdrawal_count;
}

void round_record(struct round *self, const struct change *change)
{
	struct error err;

	if (!self->is_recorded || fflush(stdout) != 0 || ferror(stdout))
		return;
	looks_add_all(&self->looks, change);
	if (looks_save(&self->looks, change, &err) < 0)
		say("warning: %s", err.message);
}

void round_report(const struct round *self)
{
	scoped_buffer more = { 0 };

	array_foreach(const struct placed_note, note, self->notes.items, self->notes.count)
		if (note->state == NOTE_CHANGED || note->state == NOTE_GONE)
			say("%s: the hunk with this note %s: %.200s", note->path,
			    note->state == NOTE_GONE ? "is gone" : "has changed",
			    note->about->text);
	if (self->withdrawals)
		buffer_printf(&more, ", and %zu file%s in which something was taken back",
			      self->withdrawals, plural(self->withdrawals));
	say("since your last look: %zu of %zu hunk%s%s", self->new_hunks, self->hunks,
	    plural(self->hunks), buffer_text(&more));
}

void round_free(struct round *self)
{
	looks_free(&self->looks);
	notes_free(&self->notes);
}
