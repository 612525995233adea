#include "core/pack/reviewing.h"

#include "core/pack/made_packs.h"
#include "core/review/marks.h"
#include "core/review/notes.h"
#include "core/review/receipt.h"
#include "core/util/clock.h"
#include "core/util/progress.h"
#include "core/workspace/secret_sources.h"

struct gathering {
	struct review_file *file;
	struct review *review;
	struct marks marks;
	struct marks packed; /* The packer's rejections, which are not the reviewer's. */
	struct redactor *redactor;
};

static void gathering_free(struct gathering *self)
{
	marks_free(&self->marks);
	marks_free(&self->packed);
	review_free(self->review);
	redactor_free(self->redactor);
}

static void add_note(struct note_event_list *list, struct note_event note)
{
	note.replaces = 0;
	note.author = NULL;
	schema_copy(note_event_schema(), array_push(list->items, list->count), &note);
}

static void add_rejection(struct gathering *self, const struct change *change,
			  const struct hunk *hunk, const struct edit *lines)
{
	scoped_event *draft = note_draft_with(self->redactor, change, hunk, lines);

	add_note(&self->file->rejected, draft->note);
}

/* Moves `*start` to the next run of rejected lines before `end`, and returns its length. */
static size_t next_run(const char *letters, size_t *start, size_t end)
{
	size_t length = 0;

	while (*start < end && letters[*start] != 'n')
		++*start;
	while (*start + length < end && letters[*start + length] == 'n')
		length++;
	return length;
}

/* Each run of removed lines is paired with a run of the added lines that replace them. */
static void add_rejected_lines(struct gathering *self, const struct change *change,
			       const struct hunk *hunk, const char *letters)
{
	array_foreach(const struct edit, edit, change->edits.items + hunk->first_edit,
		      hunk->edit_count) {
		for (size_t old = 0, added = 0;;) {
			size_t old_count = next_run(letters, &old, edit->old_count);
			size_t new_count =
				next_run(letters + edit->old_count, &added, edit->new_count);
			const struct edit lines = { edit->old_start + old, old_count,
						    edit->new_start + added, new_count };

			if (!old_count && !new_count)
				break;
			add_rejection(self, change, hunk, &lines);
			old += old_count;
			added += new_count;
		}
		letters += edit->old_count + edit->new_count;
	}
}

static void add_marks(struct gathering *self, const struct change *change, const struct hunk *hunk)
{
	const struct hunk as_packed = { .marks = table_get(&self->packed.attached, hunk->id) };
	size_t count = MAX(hunk->added + hunk->removed, 1);
	scoped_free char *letters = xcalloc(count + 1, 1);

	for (size_t i = 0; i < count; i++)
		letters[i] =
			hunk_mark(hunk, i) == 'n' && hunk_mark(&as_packed, i) != 'n' ? 'n' : '-';
	if (!strchr(letters, '-'))
		add_rejection(self, change, hunk, NULL);
	else if (strchr(letters, 'n'))
		add_rejected_lines(self, change, hunk, letters);
}

static int gather_marks(struct gathering *self, const struct session *pack, struct error *err)
{
	if (review_open(&self->review, pack, err) < 0 ||
	    marks_open_packed(&self->packed, self->review, err) < 0 ||
	    marks_open(&self->marks, self->review, err) < 0 ||
	    secret_sources_new_redactor(&self->redactor, pack, err) < 0)
		return -1;
	for (size_t i = 0; i < self->review->count; i++) {
		struct change *change = &self->review->changes[i];

		progress_report("gathering marks", i, self->review->count);
		if (review_inspect(self->review, change, err) < 0 ||
		    marks_attach(&self->packed, change, err) < 0 ||
		    marks_attach(&self->marks, change, err) < 0)
			return -1;
		for (size_t j = 0; j < change->hunk_count; j++)
			add_marks(self, change, &change->hunks[j]);
		change_close(change);
	}
	/* These include the hunks that the reviewer has applied to a clone, to try them. */
	table_foreach(entry, &self->marks.accepted)
		field_set_text(self->file->accepted, entry->key, entry->value);
	return 0;
}

/* Leaves out the notes that came with the pack, or from another reviewer's file. */
static int gather_notes(struct review_file *file, const struct session *pack, struct error *err)
{
	scoped_timeline timeline = { 0 };
	scoped_made_pack packed = { 0 };

	if (made_pack_find(&packed, pack, pack->pack, err) < 0 ||
	    timeline_load(&timeline, pack->dir, err) < 0)
		return -1;
	array_foreach(const struct reviewer_note, note, timeline.notes, timeline.note_count)
		if (note->seq > packed.seq && !*note->about->loaded)
			add_note(&file->notes, *note->about);
	return 0;
}

int reviewing_gather(struct review_file *file, const struct session *pack,
		     enum review_verdict verdict, const char *summary, struct error *err)
{
	scoped(gathering_free) struct gathering self = { .file = file };
	char time[32];

	*file = (struct review_file){ .pack = xstrdup(pack->pack),
				      .session = xstrdup(pack->id),
				      .time = xstrdup(clock_format(time, clock_now())),
				      .reviewer = receipt_person(pack),
				      .verdict = verdict,
				      .summary = xstrdup_or_null(summary),
				      .accepted = json_object() };
	return gather_marks(&self, pack, err) < 0 ? -1 : gather_notes(file, pack, err);
}

char *reviewing_count(const struct review_file *file)
{
	size_t accepted = json_object_size(file->accepted);

	return xasprintf("%zu note%s, %zu rejection%s and %zu accepted hunk%s", file->notes.count,
			 plural(file->notes.count), file->rejected.count,
			 plural(file->rejected.count), accepted, plural(accepted));
}
