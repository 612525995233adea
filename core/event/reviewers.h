/* Words for `review` events. A reviewer's name always comes with how far it can be trusted. */
#ifndef CORE_EVENT_REVIEWERS_H
#define CORE_EVENT_REVIEWERS_H

#include "core/event/timeline.h"

/* "approved", "changes requested" or "commented". */
const char *review_verdict_phrase(enum review_verdict);
/* "signed", "unsigned", "unknown signer", "signature unchecked" or "claimed by the pack". */
const char *reviewer_trust(const struct review_event *);
/* Returns "NAME (unsigned)", to free. It is not escaped. */
char *reviewer_label(const struct review_event *);
/*
 * A signature counts only where it was checked. For a verdict or a reviewer's note that came inside
 * `pack`, which may be NULL, this returns a copy that says so, to free. Otherwise it returns NULL.
 */
struct journal_event *reviewer_as_claimed(const struct journal_event *, const char *pack);
/* Adds an unescaped "Accepted by NAME (signed)" for each reviewer who accepted lines of a hunk. */
void reviewers_list_acceptances(struct strlist *out, const struct timeline *, const char *hunk);
/* Whether the jail's files have changed since the reviewed pack was made. */
bool review_is_outdated(const struct timeline *, const struct review_event *);
/* Appends "approved by NAME (signed): SUMMARY". It is not escaped. */
void review_event_describe(struct buffer *, const struct review_event *, bool is_outdated);

#endif
