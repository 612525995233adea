/* Describes an event in one line of text. */
#ifndef CORE_EVENT_DESCRIBE_H
#define CORE_EVENT_DESCRIBE_H

#include "core/event/event.h"

/* It follows the number of signed commits that a sync has rebased. */
#define LOST_SIGNATURES " now unsigned ('git rebase -f -S' signs again)"

/* Appends what follows the event's type, not yet escaped. */
void event_describe(struct buffer *, const struct journal_event *event);
/* The same for an event that may have come inside `pack`, which is a hash or NULL. */
void event_describe_in(struct buffer *, const struct journal_event *, const char *pack);

/* "; the jail was paused", or nothing. */
void event_describe_response(struct buffer *, const struct journal_event *alert);
/* An HTTP request's status and the secrets that were masked in it, or an MCP request's arguments.
 */
void event_describe_outcome(struct buffer *, const struct journal_event *);
/* "passed in 1.2s with 3 hunks: make test". */
void event_describe_try(struct buffer *, const struct try_event *);

#endif
