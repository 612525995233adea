/* An event in one line, for people. */
#ifndef CORE_JOURNAL_DESCRIBE_H
#define CORE_JOURNAL_DESCRIBE_H

#include "core/base/json.h"

/* Appends what follows the event's type, not yet escaped. */
void event_describe(struct buffer *, const json_t *event);

void event_describe_response(struct buffer *,
			     const json_t *alert); /* "; the jail was paused", or nothing. */

#endif
