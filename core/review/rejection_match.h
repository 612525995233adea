/* Finds the lines of a change that a rejection stands for. In doubt, it takes the whole edit. */
#ifndef CORE_REVIEW_REJECTION_MATCH_H
#define CORE_REVIEW_REJECTION_MATCH_H

#include "core/review/rejection.h"

struct edit_place {
	size_t first_line; /* Among the change's line_keys. */
	const struct hunk *hunk;
};

struct match {
	const struct change *change;
	struct edit_place *places; /* For each edit. */
	bool is_suspect; /* It may have rejected lines that cannot be told from the others. */
	const struct rejection *found; /* The last of which anything was found, or NULL. */
	bool *is_rejected;	       /* For each of the change's line_keys. */
	bool kinds[HUNK_RENAME +
		   1]; /* Whether its hunk of that kind, without lines, is rejected. */
};

/* A changed line that is the same as a rejected one, in another place. */
struct moved_line {
	struct rejected_part *part;
	size_t part_line;
	size_t edit, line; /* The line is numbered within the edit. */
};

void match_init(struct match *, const struct change *);
/*
 * For a rejection of this file. The change has to be open, unless it has the rejection's versions.
 * With `notes_missing`, each part learns which of its lines are not there.
 */
int match_follow(struct match *, struct rejection *, bool notes_missing, struct error *);
/* Takes a part's lines that were moved to the open change, if they identify it. */
void match_moved_lines(struct match *, const struct moved_line *, size_t count);
void match_content(struct match *, struct rejected_part *); /* Takes every hunk with content. */
void match_free(struct match *);

#define scoped_match scoped(match_free) struct match

#endif
