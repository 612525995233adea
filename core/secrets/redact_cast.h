/*
 * Masks a terminal's output on its way into a recording. Each character of a secret becomes a star,
 * so the layout stays. Events wait here, with their times, until no more output can make them a
 * part of a secret.
 */
#ifndef CORE_SECRETS_REDACT_CAST_H
#define CORE_SECRETS_REDACT_CAST_H

#include "core/event/cast.h"
#include "core/secrets/redact.h"

struct cast_sink {
	int (*write)(void *context, const struct cast_event *, struct error *);
	void (*found)(void *context, const char *name, int64_t ms); /* Optional. */
	void *context;
	int columns; /* Until an event gives another size. */
};

struct cast_redactor;

struct cast_redactor *cast_redactor_new(struct redactor *, struct cast_sink);
/* Copies the event. Once much is waiting, it also flushes. */
int cast_redactor_add(struct cast_redactor *, const struct cast_event *, struct error *);
/* Writes the events that are decided, or at the end of the output, all of them. */
int cast_redactor_flush(struct cast_redactor *, bool is_end, struct error *);
/* Visits the events that are waiting. */
void cast_redactor_peek(const struct cast_redactor *,
			void (*visit)(void *context, const struct cast_event *), void *context);
void cast_redactor_free(struct cast_redactor *); /* Accepts NULL. */

#endif
