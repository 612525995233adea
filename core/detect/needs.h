/*
 * Collects the actions of a session that a policy would not allow, split into those that a learned
 * profile should allow and those that it must not.
 */
#ifndef CORE_DETECT_NEEDS_H
#define CORE_DETECT_NEEDS_H

#include "core/event/timeline.h"
#include "core/policy/policy.h"
#include "core/secrets/redact.h"

struct action_list {
	struct action *items;
	size_t count;
};

struct needs {
	struct action_list wanted;
	struct action_list excluded; /* They were denied, or are named by an alert. */
	struct strlist left_out;     /* Descriptions of the excluded actions that were allowed. */
	struct table made;	     /* The files and directories that the session created. */
	struct table gone;	     /* The created paths that it then renamed or deleted. */
	json_t *routes;		     /* network.hosts, as the session had it. */
};

int needs_read(struct needs *, int session_dir, const struct timeline *, const struct policy *,
	       struct redactor *, struct error *);
void needs_free(struct needs *);
#define scoped_needs scoped(needs_free) struct needs

#endif
