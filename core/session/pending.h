/* Asks several running sessions for their waiting prompts at once, so that none delays another. */
#ifndef CORE_SESSION_PENDING_H
#define CORE_SESSION_PENDING_H

#include "core/store/session.h"

#define PENDING_WAIT_MS 2000

struct pending_prompts {
	const struct session *session;
	json_t *prompts; /* As the pending request lists them, or NULL if it could not be asked. */
};

struct pending_list {
	struct session_list all;
	struct pending_prompts *items; /* One for each running session, oldest first. */
	size_t count;
};

/*
 * Waits for at most PENDING_WAIT_MS. Unless `id` is 0, it asks only the sessions that have had a
 * prompt with that id. Start with a zeroed list, and always free it.
 */
int pending_list_read(struct pending_list *, int64_t id, struct error *);
void pending_list_free(struct pending_list *);

#define scoped_pending_list scoped(pending_list_free) struct pending_list

#endif
