/* Finds what the user's reverts have taken out of the jail, from the checkpoints that they left. */
#ifndef CORE_REVIEW_REMOVALS_H
#define CORE_REVIEW_REMOVALS_H

#include "core/review/quote.h"
#include "core/review/review.h"

struct removal {
	/* From the file after the revert to the file before it. It is open, if it can be read. */
	const struct change *change;
	const char *path; /* Where the hunk was taken out, which is a moved file's current path. */
	struct quoter *quoter;	 /* For the change. The visitor sets its redactor. */
	const struct hunk *hunk; /* NULL if the file's content was not kept. */
	struct edit now; /* Its new side has a text hunk's place in the jail's current file. */
};

typedef void removal_visit_fn(void *context, const struct removal *);

/* Skips what has come back since, for example by a rewind. */
int removals_visit(const struct review *, removal_visit_fn *, void *context, struct error *);

#endif
