/* Keeps acceptances across a revert, which changes the ids of the hunks that it leaves. */
#ifndef CORE_REVIEW_REVERT_MARKS_H
#define CORE_REVIEW_REVERT_MARKS_H

#include "core/review/marks.h"

/*
 * Accepts the lines of `rest`, the change that will be left, that were accepted in `change`. `plan`
 * has the hunks of `change`, with 'y' for each line that stays. `rest` needs only paths and sides.
 */
int revert_carry_acceptances(struct marks *, const struct change *change, const struct change *plan,
			     const struct change *rest, struct error *);

#endif
