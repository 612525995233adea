/* An alert, before it becomes an event in the journal. */
#ifndef CORE_DETECT_ALERT_H
#define CORE_DETECT_ALERT_H

#include "core/event/event.h"

#define ALERT_EVENTS_MAX 8

enum alert_cause {
	CAUSE_SUSPECT, /* The jail did it, or may have. */
	CAUSE_BLOCKED, /* The jail tried it, and was stopped. */
	CAUSE_ALLOWED, /* This very action was allowed. */
	CAUSE_MASKED,  /* It went ahead without its secret. */
	CAUSE_FAILURE, /* A part of fumehood or a server failed, or ran out of room. */
};

/* Borrows its strings. */
struct alert {
	const char *kind, *message;
	enum severity severity;
	int64_t events[ALERT_EVENTS_MAX]; /* The seqs of the events that caused it, or 0. */
	enum action_type rule_type;
	const char *rule; /* The deny rule that would have prevented it, or NULL. */
	enum alert_cause cause;
};

#define ALERT_OF_FAILURE(kind, severity, message)                                                  \
	((struct alert){ kind, message, severity, .cause = CAUSE_FAILURE })

struct journal_event *alert_to_event(const struct alert *); /* The caller frees it. */

#endif
