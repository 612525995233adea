/* Describes a hunk, or some of its lines, for the `note` event. */
#ifndef CORE_REVIEW_NOTE_DRAFT_H
#define CORE_REVIEW_NOTE_DRAFT_H

#include "core/event/event.h"
#include "core/review/change.h"

struct redactor;

/*
 * Returns a `note` event without text and author, to free. The change must be open, unless the hunk
 * has no lines. `lines` selects some lines, or is NULL for the whole hunk.
 */
struct journal_event *note_draft(const struct session *, const struct change *, const struct hunk *,
				 const struct edit *lines, struct error *);
/* The same with the session's redactor at hand, for many notes. */
struct journal_event *note_draft_with(struct redactor *, const struct change *, const struct hunk *,
				      const struct edit *lines);
bool note_has_selection(const struct note_event *);

/* Unlike a hunk's id, this does not depend on the path, the position or the rest of the base. */
struct digest note_hash_content(const struct change *, const struct hunk *);
/* The same for a hunk without lines, from what it makes of the file. */
struct digest note_hash_outcome(const char *kind, const char *path, const struct file_state *);

/* The line ranges of a text hunk, without its context. */
struct edit hunk_place(const struct change *, const struct hunk *);
/* Lists each run of rejected lines. Runs of removed and of added lines are paired in order. */
void hunk_rejected_runs(struct edits *out, const struct change *, const struct hunk *);
struct edit note_span_to_edit(const struct line_span *);

#endif
