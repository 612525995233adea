/* Finds the lines of a change that a rejection covers. In doubt, the whole edit is rejected. */
#ifndef CORE_REVIEW_REJECTION_MATCH_H
#define CORE_REVIEW_REJECTION_MATCH_H

#include "core/review/rejection.h"

struct edit_place {
	size_t first_line; /* An index into the change's line_keys. */
	const struct hunk *hunk;
};

struct match {
	const struct change *change;
	struct edit_place *places; /* For each edit. */
	bool is_suspect; /* The change may have rejected lines that could not be identified. */
	const struct rejection *found; /* The last rejection that matched, or NULL. */
	bool *is_rejected;	       /* For each of the change's line_keys. */
	/* For each kind of hunk without lines, whether the change's hunk is rejected. */
	bool kinds[HUNK_RENAME + 1];
};

/* A changed line that equals a rejected line from another place. */
struct moved_line {
	struct rejected_part *part;
	size_t part_line;
	size_t edit, line; /* The line is numbered within the edit. */
};

void match_init(struct match *, const struct change *);
/*
 * Applies a rejection of the same file. The change must be open, unless both of its sides equal the
 * rejection's. With `notes_missing`, it also sets `is_missing` in each part.
 */
int match_follow(struct match *, struct rejection *, bool notes_missing, struct error *);
/* Rejects the lines of one part that moved into the open change, if enough of them did. */
void match_moved_lines(struct match *, const struct moved_line *, size_t count);
/* Rejects every hunk that changes content. */
void match_content(struct match *, struct rejected_part *);
void match_free(struct match *);

#define scoped_match scoped(match_free) struct match

#endif
