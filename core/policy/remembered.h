/* Answers that are remembered for a session or a workspace, as the policy's highest layer. */
#ifndef CORE_POLICY_REMEMBERED_H
#define CORE_POLICY_REMEMBERED_H

#include <sys/stat.h>

#include "core/policy/policy.h"
#include "core/store/session.h"

#define MASKS_LOG "masks.jsonl"
#define ANSWERS_FILE "answers.jsonl"

enum scope { SCOPE_ONCE, SCOPE_SESSION, SCOPE_ALWAYS };

extern const char *const scope_names[]; /* Ends with NULL. */

/* Tells a running session when the files of its answers have changed, whoever wrote them. */
struct remembered_watch {
	int dirs[2];
	struct stat seen[2];
};

/*
 * Loads the remembered answers as the policy's top layer, replacing any earlier ones. For a session
 * without a path, only the workspace's answers are loaded. A tightened policy takes no new allow
 * rule of the workspace, because the user gave that answer about another session.
 */
int remembered_load(struct policy *, const struct session *, struct error *);
/*
 * A run's first load. With a SESSION_TIGHTENED it tightens the policy, and takes only those of the
 * workspace's allow rules that remembered_add_allowances() has listed for that file.
 */
int remembered_start(struct policy *, const struct session *, struct error *);
void remembered_add_allowances(json_t *lines, const struct policy *);
/* Saves a rule for each pattern, and reloads. note may be NULL. */
int remembered_add(struct policy *, const struct session *, enum scope, enum action_type,
		   enum verdict, const struct strlist *patterns, const char *note, struct error *);
/* Returns the rules in force, each with `scope`, `type`, `verdict`, `match` and perhaps `note`. */
json_t *remembered_list(const struct session *, struct error *);
/* Revokes a rule from that list. */
int remembered_revoke(const struct session *, const json_t *rule, struct error *);

/* The watch borrows the session's descriptor, and lasts until the process exits. */
int remembered_watch_open(struct remembered_watch *, const struct session *, struct error *);
bool remembered_watch_has_changed(struct remembered_watch *); /* Since the last call. */

#endif
