/*
 * Masks terminal output before it is recorded. Each character of a secret becomes a star, which
 * preserves the layout. Events are buffered, with their times, until further output, or an edit of
 * their line, can no longer make them part of a secret.
 */
#ifndef CORE_SECRETS_REDACT_CAST_H
#define CORE_SECRETS_REDACT_CAST_H

#include "core/event/recording.h"
#include "core/secrets/redact.h"

struct cast_sink {
	int (*write)(void *context, const struct cast_event *, struct error *);
	void (*found)(void *context, const char *name, int64_t ms); /* Optional. */
	void *context;
	int columns; /* The initial width. */
};

struct cast_redactor;

struct cast_redactor *cast_redactor_new(struct redactor *, struct cast_sink);
/* Buffers a copy of the event, and flushes if much has accumulated. */
int cast_redactor_add(struct cast_redactor *, const struct cast_event *, struct error *);
/* Writes the events that are decided, or all of them if `is_end`. */
int cast_redactor_flush(struct cast_redactor *, bool is_end, struct error *);
/* Visits the buffered events. */
void cast_redactor_peek(const struct cast_redactor *,
			void (*visit)(void *context, const struct cast_event *), void *context);
/*
 * Visits the buffered events, masked as they would be recorded if the output ended here. They stay
 * buffered. Flush first.
 */
void cast_redactor_peek_masked(const struct cast_redactor *,
			       void (*visit)(void *context, const struct cast_event *),
			       void *context);
void cast_redactor_free(struct cast_redactor *); /* Accepts NULL. */

#endif
