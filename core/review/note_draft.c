#include "core/review/note_draft.h"

#include "core/review/quote.h"
#include "core/workspace/secret_sources.h"

struct edit hunk_place(const struct change *change, const struct hunk *hunk)
{
	const struct edit *first = &change->edits.items[hunk->first_edit];
	const struct edit *last = first + hunk->edit_count - 1;

	return (struct edit){ first->old_start,
			      last->old_start + last->old_count - first->old_start,
			      first->new_start,
			      last->new_start + last->new_count - first->new_start };
}

/* Moves `start` to the next run of rejected lines before `end`, and returns the run's length. */
static size_t next_run(const struct hunk *hunk, size_t *start, size_t end)
{
	size_t length = 0;

	while (*start < end && hunk_mark(hunk, *start) != 'n')
		++*start;
	while (*start + length < end && hunk_mark(hunk, *start + length) == 'n')
		length++;
	return length;
}

void hunk_rejected_runs(struct edits *out, const struct change *change, const struct hunk *hunk)
{
	size_t first = 0;

	array_foreach(const struct edit, edit, change->edits.items + hunk->first_edit,
		      hunk->edit_count) {
		size_t middle = first + edit->old_count, end = middle + edit->new_count;

		for (size_t old = first, new = middle;;) {
			size_t old_count = next_run(hunk, &old, middle);
			size_t new_count = next_run(hunk, &new, end);
			const struct edit run = { edit->old_start + old - first, old_count,
						  edit->new_start + (new_count ? new - middle : 0),
						  new_count };

			if (!old_count && !new_count)
				break;
			*array_push(out->items, out->count) = run;
			old += old_count;
			new += new_count;
		}
		first = end;
	}
}

static struct line_span span_of(struct edit edit)
{
	return (struct line_span){ (int64_t)edit.old_start + 1, (int64_t)edit.old_count,
				   (int64_t)edit.new_start + 1, (int64_t)edit.new_count };
}

/* A note from a pack can have any numbers. */
static size_t clamp(int64_t number, int64_t least)
{
	return (size_t)MIN(MAX(number, least), TEXT_SIZE_MAX);
}

struct edit note_span_to_edit(const struct line_span *span)
{
	return (struct edit){ clamp(span->old_line, 1) - 1, clamp(span->old_count, 0),
			      clamp(span->new_line, 1) - 1, clamp(span->new_count, 0) };
}

bool note_has_selection(const struct note_event *about)
{
	return about->lines.old_count > 0 || about->lines.new_count > 0;
}

struct digest note_hash_outcome(const char *kind, const char *path, const struct file_state *state)
{
	scoped_free char *text =
		text_equal(kind, hunk_kind_names[HUNK_RENAME])
			? xasprintf("%s %d %s", kind, state->kind != KIND_ABSENT, path)
			: xasprintf("%s %d %s", kind, state->kind,
				    text_equal(kind, hunk_kind_names[HUNK_WHOLE])
					    ? state->digest.hex
					    : "");

	return hash_bytes(text, strlen(text));
}

struct digest note_hash_content(const struct change *change, const struct hunk *hunk)
{
	struct hasher *hasher;

	if (hunk->kind != HUNK_TEXT)
		return note_hash_outcome(hunk_kind_names[hunk->kind], change->path,
					 &change->new.state);
	hasher = hasher_new();
	array_foreach(const struct edit, edit, change->edits.items + hunk->first_edit,
		      hunk->edit_count) {
		size_t length;
		const char *lines =
			text_lines(&change->old.text, edit->old_start, edit->old_count, &length);

		hasher_add_field(hasher, lines, length);
		lines = text_lines(&change->new.text, edit->new_start, edit->new_count, &length);
		hasher_add_field(hasher, lines, length);
	}
	return hasher_finish(hasher);
}

struct journal_event *note_draft_with(struct redactor *redactor, const struct change *change,
				      const struct hunk *hunk, const struct edit *lines)
{
	const struct digest content = note_hash_content(change, hunk);
	struct note_event about = { .hunk = hunk->id,
				    .path = change->path,
				    .from = change->from,
				    .kind = hunk_kind_names[hunk->kind],
				    .base = change->old.state.digest.hex,
				    .content = content.hex };
	scoped_quoter quoter = { .redactor = redactor,
				 .old = &change->old.text,
				 .new = &change->new.text };
	scoped_free char *quote = NULL, *context = NULL;

	if (hunk->kind == HUNK_TEXT) {
		const struct edit place = hunk_place(change, hunk),
				  range = hunk_range(change, hunk);
		struct quote noted = { 0 }, around = { 0 };

		quote_span(&noted, &quoter, &change->edits, lines ? *lines : place);
		for (size_t line = range.new_start; line < range.new_start + range.new_count;
		     line++)
			if (line < place.new_start || line >= place.new_start + place.new_count)
				quote_line(&around, &quoter, ' ', line);
		quote = quote_finish(&noted);
		context = quote_finish(&around);
		about.quote = quote;
		about.context = context;
		about.place = span_of(place);
		if (lines)
			about.lines = span_of(*lines);
	}
	return journal_event_copy(EVENT_OF(EVENT_NOTE, .note = about));
}

struct journal_event *note_draft(const struct session *session, const struct change *change,
				 const struct hunk *hunk, const struct edit *lines,
				 struct error *err)
{
	scoped_redactor *redactor = NULL;

	return secret_sources_new_redactor(&redactor, session, err) < 0
		       ? NULL
		       : note_draft_with(redactor, change, hunk, lines);
}
