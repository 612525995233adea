/* What the user has answered about secrets on their way out, and what follows from that. */
#ifndef CORE_SUPERVISOR_LEAK_ANSWERS_H
#define CORE_SUPERVISOR_LEAK_ANSWERS_H

#include "core/supervisor/supervisor.h"

/* Start with all but the first field zero. */
struct leak_answers {
	struct supervisor *supervisor;
	struct table verdicts; /* For this run, by the secret's hash and its host. */
	/* For the session, by the secret's name and its host. No hash of a secret is stored. */
	struct table masks;
	bool has_read_masks;
};

void leak_answers_add(struct leak_answers *, const struct action *, bool allow);
/* Fails if the action has no secret that can be masked, or if the answer cannot be saved. */
int leak_answers_add_mask(struct leak_answers *, const struct action *, struct error *);
/* Returns whether the secret has a decision without a prompt. */
bool leak_answers_decide(struct leak_answers *, const struct action *, enum ask_mode,
			 struct decision *);

#endif
