/*
 * Feeds events to every detector in detectors/, and merges repeated alerts. It does no I/O and
 * reads no clock, so the same events always give the same alerts. detector.h says how to add a
 * detector.
 */
#ifndef CORE_DETECT_DETECTORS_H
#define CORE_DETECT_DETECTORS_H

#include "core/event/event.h"
#include "core/policy/policy.h"
#include "core/secrets/redact.h"

#define ALERT_EVENTS_MAX 8

enum alert_cause {
	CAUSE_SUSPECT, /* The jail did it, or may have. */
	CAUSE_BLOCKED, /* The jail tried it, and was stopped. */
	CAUSE_ALLOWED, /* This very action was allowed. */
	CAUSE_MASKED,  /* It went ahead without its secret. */
	CAUSE_FAILURE, /* A part of fumehood or a server failed, or ran out of room. */
};

/* An alert, before it becomes an event in the journal. It borrows its strings. */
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

struct detectors;

typedef int64_t raise_fn(void *context, const struct alert *); /* Returns the alert's id. */

struct detector_hooks {
	raise_fn *raise;
	void (*repeat)(void *context, const struct journal_event *);
	void *context;
	struct redactor *redactor; /* Masks the command lines that alerts quote. May be NULL. */
};

/* The thresholds and lists come from the policy, whose layers must outlive the detectors. */
struct detectors *detectors_new(const struct policy *, struct detector_hooks);
void detectors_add(struct detectors *, const struct journal_event *);
/* Raises an alert that no detector found, or counts it as a repeat of one with the same message. */
void detectors_merge(struct detectors *, const struct alert *, raise_fn *);
void detectors_flush(struct detectors *); /* Reports the repeats that are still batched. */
void detectors_free(struct detectors *);  /* Accepts NULL. */

/* Adds the absolute paths of the secret files that a program such as cat is given. */
void detectors_named_secrets(const struct detectors *, const struct action *,
			     struct strlist *paths);

#endif
