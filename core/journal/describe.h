/* An event in one line, for people. */
#ifndef CORE_JOURNAL_DESCRIBE_H
#define CORE_JOURNAL_DESCRIBE_H

#include "core/journal/action.h"

/* The action that an event is, or that a prompt asks about. False for any other event. */
bool event_read_action(struct action *, const json_t *event);
/* Appends what follows the event's type, not yet escaped. */
void event_describe(struct buffer *, const json_t *event);

/* "; the jail was paused", or nothing. */
void event_describe_response(struct buffer *, const json_t *alert);
/* Names the secrets that were masked in it, if any. */
void event_describe_masks(struct buffer *, const json_t *request);

#endif
