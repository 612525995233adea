/* Something that the user should look at, with the reason why such a thing matters. */
#ifndef CORE_GUARD_ALERT_H
#define CORE_GUARD_ALERT_H

#include "core/journal/action.h"

#define ALERT_EVENTS_MAX 8

/* Borrows its strings. */
struct alert {
	const char *kind, *message;
	enum severity severity;
	int64_t events[ALERT_EVENTS_MAX]; /* Those behind it. A 0 is none. */
	enum action_type rule_type;
	const char *rule; /* The deny rule that would have prevented it, or NULL. */
};

json_t *alert_to_json(const struct alert *);

#endif
