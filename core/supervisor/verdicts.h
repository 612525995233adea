/*
 * Decides about an action without asking anyone. It combines the policy with what has happened in
 * this run: the user's answers, a decoy that was read, and the --ask mode.
 */
#ifndef CORE_SUPERVISOR_VERDICTS_H
#define CORE_SUPERVISOR_VERDICTS_H

#include "core/ipc/launch_message.h"
#include "core/ipc/messages.h"
#include "core/policy/policy.h"
#include "core/secrets/redact.h"
#include "core/store/session.h"

struct verdicts;

/* Borrows its arguments. */
int verdicts_open(struct verdicts **out, struct policy *, struct redactor *, const struct session *,
		  enum ask_mode, struct error *);

/*
 * Marks a network action's host as the assistant's own or as a registry. Call it before deciding.
 */
void verdicts_classify_host(struct verdicts *, struct action *);
/* `line` identifies the command line that the action is part of, or is 0. */
struct decision verdicts_decide(struct verdicts *, const struct action *, int64_t line);
/* If the approver gives no verdict and no user is there, every --ask mode acts as deny. */
struct decision verdicts_after_approver(const struct verdicts *, const struct action *);
/* Counts an allowed MCP request for `max_calls`. On failure it must be denied. */
int verdicts_count_call(struct verdicts *, const struct mcp_action *, struct error *);
/*
 * Lists the patterns that an answer about the action would save. If they are all the hosts of a
 * package registry, returns its name, and otherwise NULL.
 */
const char *verdicts_list_patterns(const struct verdicts *, const struct action *,
				   struct strlist *patterns);
/*
 * Checks an answer and, unless it has `only_check`, lets it decide later actions within its scope.
 * Fills `patterns` with the rules that were saved.
 */
int verdicts_remember(struct verdicts *, const struct action *, int64_t line,
		      const struct ipc_answer *, struct strlist *patterns, struct error *);
/*
 * Reads the saved rules again if they have changed. Returns 1 if they have, and earlier decisions
 * are then invalid. After a failure the rules stay as they were.
 */
int verdicts_reload(struct verdicts *, struct error *);

/* From now on, each allowed host other than the assistant's own needs a new answer. */
void verdicts_distrust_hosts(struct verdicts *);
bool verdicts_are_hosts_distrusted(const struct verdicts *);
/* Returns the lines of a fork's SESSION_TIGHTENED, or NULL without that distrust or an alert. */
json_t *verdicts_list_restrictions(const struct verdicts *);
/* Undoes that distrust and an alert's tightening. Returns whether there was anything to undo. */
bool verdicts_relax(struct verdicts *);

#endif
