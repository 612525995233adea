/* Identifies what a try runs on, to tell later whether its result still holds. It reads no file. */
#ifndef CORE_REVIEW_TRIED_H
#define CORE_REVIEW_TRIED_H

#include "core/event/event.h"
#include "core/review/review.h"

struct digest tried_base(const struct overlay *);
/* The accepted lines, whose hunk ids cover their content. The marks must be attached. */
struct digest tried_accepted(const struct review *, int64_t *hunks);
/* Returns why the result no longer holds, or NULL. `base` is the review's tried_base. */
const char *tried_why_stale(const struct try_event *, const struct review *,
			    const struct digest *base);
/* Appends the result, with the reason first if it is stale. The text is not escaped. */
void tried_describe(struct buffer *, const struct try_event *, const char *why_stale);
/*
 * Returns that text for the last try in the session's journal, to free, or NULL if there is none.
 * It opens a review of its own.
 */
char *tried_describe_last(const struct session *);

#endif
