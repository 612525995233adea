/* The one way into a running session's journal. It redacts each event and appends it. */
#ifndef CORE_SUPERVISOR_RECORDER_H
#define CORE_SUPERVISOR_RECORDER_H

#include "core/event/journal.h"
#include "core/secrets/redact.h"

struct recorder;

/*
 * A hook may record events itself, and is never re-entered for them: they are appended at once, and
 * queued for `recorded`. The queue is empty when the outermost recorder_add returns, so an alert
 * that an event raises has taken effect by then.
 */
struct recorder_hooks {
	void (*update_secrets)(void *context); /* Called before an event is redacted. */
	void (*recorded)(void *context, const struct journal_event *); /* Gets it unredacted. */
	void (*failed)(void *context); /* An event was lost, so the jail must not go on. */
	void *context;
};

struct recorder *recorder_new(struct recorder_hooks);
/* Borrows both. Until this is called, only notices can be added. */
void recorder_attach(struct recorder *, struct journal *, struct redactor *);

int64_t recorder_add(struct recorder *, const struct journal_event *); /* Returns the seq, or -1. */
/* The message of the first failure to append, or NULL. */
const char *recorder_failure(const struct recorder *);

/* Records something that the user should know, and that is not the jail's fault. */
void recorder_notice(struct recorder *, const char *format, ...) PRINTF_LIKE(2, 3);
/* Returns true once for each key, and for a limited number of keys. It keeps repeats unrecorded. */
bool recorder_is_first(struct recorder *, const char *key);
/* Notices are held back until this call, because a run's events begin with `start`. */
void recorder_release_notices(struct recorder *);

#endif
