/*
 * Looks for chains of actions that mean trouble. It is a fold: the same events give the same
 * alerts.
 */
#ifndef CORE_DETECT_DETECTORS_H
#define CORE_DETECT_DETECTORS_H

#include "core/detect/alert.h"
#include "core/policy/policy.h"
#include "core/secrets/redact.h"

struct detectors;

typedef int64_t raise_fn(void *context, const struct alert *); /* Returns the alert's id. */

struct detector_hooks {
	raise_fn *raise;
	void (*repeat)(void *context, const struct journal_event *);
	void *context;
	struct redactor *redactor; /* For the command lines that alerts quote, or NULL. */
};

/* Takes its thresholds from the policy, whose layers have to outlast it. */
struct detectors *detectors_new(const struct policy *, struct detector_hooks);
void detectors_add(struct detectors *, const struct journal_event *);
/* The absolute paths that a command's arguments would name, were they files. */
void detectors_named_files(const struct action *, struct strlist *paths);
/* Those of them that are secret files, if the command is one that reads its arguments. */
void detectors_named_secrets(const struct detectors *, const struct action *,
			     struct strlist *paths);
/* Raises an alert that was found elsewhere, or counts it on an earlier one that says the same. */
void detectors_merge(struct detectors *, const struct alert *, raise_fn *);
void detectors_flush(struct detectors *); /* Tells of the repeats that it has kept back. */
void detectors_free(struct detectors *);  /* Accepts NULL. */

#endif
