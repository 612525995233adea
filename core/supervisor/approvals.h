/* Gives each action its verdict, and holds those that wait for the user. */
#ifndef CORE_SUPERVISOR_APPROVALS_H
#define CORE_SUPERVISOR_APPROVALS_H

#include "core/policy/remembered.h"
#include "core/supervisor/supervisor.h"

/* An action on its way to a verdict. Its owner embeds this as its first member. */
struct request {
	struct request *next;
	struct supervisor *supervisor;
	struct trap *trap;
	bool (*is_alive)(const struct request *);
	/* Called once, perhaps before approvals_submit returns. The decision is only lent. */
	void (*settle)(struct request *, const struct decision *);
};

struct answer {
	int64_t prompt;
	bool allow;
	bool mask; /* In place of either: the request goes on without its secrets. */
	enum scope scope;
	bool whole_line; /* Also allow the commands and writes that its command line goes on to. */
	bool only_check; /* Whether the pattern would do. */
	const char *note, *pattern; /* Or NULL. The pattern is saved in place of the exact one. */
};

struct approvals *approvals_new(struct supervisor *);
void approvals_submit(struct approvals *, struct request *);
int approvals_answer(struct approvals *, const struct answer *, struct error *);
json_t *approvals_pending(const struct approvals *);
void approvals_reconsider(
	struct approvals *); /* After the rules have changed, or a pause has ended. */
/* From now on, or no longer, allowed hosts other than the assistant's own are asked about again. */
void approvals_distrust_hosts(struct approvals *);
bool approvals_trust_hosts(struct approvals *); /* Returns whether they were distrusted. */
void approvals_close(
	struct approvals *); /* Denies all that waits, and all that would from now on. */

bool request_is_waiting(const struct request *); /* An is_alive for a call that is blocked. */
/* Records the verdict, and refuses the call unless it is allowed. Returns the seq if it is. */
int64_t request_record(const struct request *, const struct decision *);

#endif
