/*
 * Notes on hunks and lines. A note is an event in the journal, and has all that is needed to find
 * its hunk again after the file was edited, renamed or synced, or in another copy of the session.
 */
#ifndef CORE_REVIEW_NOTES_H
#define CORE_REVIEW_NOTES_H

#include "core/event/timeline.h"
#include "core/review/note_draft.h"
#include "core/review/review.h"

enum note_state {
	NOTE_UNCHANGED, /* A hunk has exactly the same lines, though maybe another id or path. */
	NOTE_CHANGED,	/* Another hunk is in its place. */
	NOTE_APPLIED,	/* The file's base now has its lines. */
	NOTE_GONE,
};

extern const char *const note_state_names[];

/* A note, and where it belongs in one review. None of its text is escaped. */
struct placed_note {
	int64_t seq;
	const struct note_event *about; /* Borrowed from the timeline. */
	bool is_sent;
	enum note_state state;
	char *path;		       /* The file's path now. */
	char hunk[HUNK_ID_LENGTH + 1]; /* The id of the hunk in its place now, or "". */
	/* Where the noted lines are now, if they are in a text hunk. */
	struct edit lines;
	bool has_same_lines; /* If not, `lines` only tells about where they were. */
};

struct notes {
	struct placed_note *items; /* By path, and then oldest first. */
	size_t count;
};

/*
 * Places each note that has a path, in zeroed notes. It does not modify the review's changes. A
 * review of the past gets only the notes whose hunks it has unchanged.
 */
void notes_resolve(struct notes *, const struct review *, const struct timeline *);
/* Returns the first of the notes that now belong to a path, and sets their number. */
const struct placed_note *notes_on_path(const struct notes *, const char *path, size_t *count);
/* Whether a hunk has taken the place of one that has a note. */
bool notes_hunk_has_changed(const struct notes *, const struct change *, const struct hunk *);
json_t *note_to_json(const struct placed_note *);
void notes_free(struct notes *); /* Leaves them zeroed. */

#define scoped_notes scoped(notes_free) struct notes

#endif
