/* Uses the checkpoints to find which command wrote each hunk, and what each command changed. */
#ifndef CORE_REVIEW_PROVENANCE_H
#define CORE_REVIEW_PROVENANCE_H

#include "core/event/timeline.h"
#include "core/review/change.h"
#include "core/workspace/checkpoints.h"

#define HUNK_AUTHORS_MAX 8

/* Oldest first. The lines are borrowed from the checkpoints or the timeline. */
struct authors {
	struct author items[HUNK_AUTHORS_MAX];
	size_t count;
	int64_t checkpoint; /* The first checkpoint with the hunk as it is now, or 0. */
};

/* Returns the authors of each hunk of an open change, to free, or NULL. */
struct authors *provenance_of(const struct change *, const struct overlay *,
			      const struct all_checkpoints *, const struct timeline *,
			      struct error *);
/* Lists one command's changes, sorted by directory and path. They are not yet open. */
void provenance_changes(struct change **out, size_t *count, const struct all_checkpoints *,
			int64_t seq);

#endif
