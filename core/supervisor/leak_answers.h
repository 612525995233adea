/* Remembers the user's answers about secrets in outgoing requests, and decides by them. */
#ifndef CORE_SUPERVISOR_LEAK_ANSWERS_H
#define CORE_SUPERVISOR_LEAK_ANSWERS_H

#include "core/event/action.h"
#include "core/session/launch.h"
#include "core/util/table.h"

/* Initialise `session_dir`, and leave the rest zero. */
struct leak_answers {
	int session_dir;
	struct table verdicts; /* These last for the run, keyed by the secret's hash and host. */
	/* These are saved with the session, so their key is the secret's name and never its hash.
	 */
	struct table masks;
	bool has_read_masks;
};

void leak_answers_add(struct leak_answers *, const struct action *, bool allow);
/* Fails if the action has no secret that can be masked, or if the answer cannot be saved. */
int leak_answers_add_mask(struct leak_answers *, const struct action *, struct error *);
/* Returns whether the secret has a decision without a prompt. */
bool leak_answers_decide(struct leak_answers *, const struct action *, enum ask_mode,
			 struct decision *);
void leak_answers_free(struct leak_answers *);

#endif
