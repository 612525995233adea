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

static void add_rejections(struct gathering *self, const struct change *change,
			   const struct hunk *hunk)
{
	const struct hunk as_packed = { .marks = table_get(&self->packed.attached, hunk->id) };
	size_t count = MAX(hunk->added + hunk->removed, 1);
	scoped_free char *letters = xcalloc(count + 1, 1);
	scoped_edits runs = { 0 };
	struct hunk own = *hunk;

	own.marks = letters;
	for (size_t i = 0; i < count; i++)
		letters[i] =
			hunk_mark(hunk, i) == 'n' && hunk_mark(&as_packed, i) != 'n' ? 'n' : '-';
	if (!strchr(letters, '-'))
		add_rejection(self, change, hunk, NULL);
	else
		hunk_rejected_runs(&runs, change, &own);
	for (size_t i = 0; i < runs.count; i++)
		add_rejection(self, change, hunk, &runs.items[i]);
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
			add_rejections(self, change, &change->hunks[j]);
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
