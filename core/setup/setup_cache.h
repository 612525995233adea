/*
 * The cached results of a profile's set-up commands. A result is an immutable directory, whose
 * parts setup_record.h lists. Its name is WORKSPACE.KEY.TIME. The key covers the commands, the
 * jail's tools, variables and settings, and the manifests, and the result's own inputs cover
 * whatever else they read.
 */
#ifndef CORE_SETUP_SETUP_CACHE_H
#define CORE_SETUP_SETUP_CACHE_H

#include "core/ipc/launch_message.h"
#include "core/policy/policy.h"
#include "core/setup/layout.h"
#include "core/setup/setup_inputs.h"
#include "core/store/session.h"

#define SETUP_CACHE "setup"		   /* In the state directory. */
#define SETUP_DRAFT_PREFIX "draft."	   /* Whoever fills or deletes a draft holds its lock. */
#define SESSION_INPUTS "setup-inputs.json" /* In a session that has run the commands itself. */
#define SETUP_INPUTS "inputs.json"	   /* In a result. */

struct setup_job {
	const struct launch *launch;
	const struct session *session;
	const struct policy *policy;
	const struct layout *layout;
	/* setup_cache_attach() sets these. */
	struct digest key;
	bool must_run, is_cached;
};

/*
 * Decides whether the commands must run. A new session gets a valid result instead, if there is
 * one. Call it after the snapshot or the sync, and before the jail is built.
 */
int setup_cache_attach(struct setup_job *, struct error *);
char *setup_cache_new_name(const struct setup_job *);
/* A resume then skips the commands, until the key changes or a sync changes one of the inputs. */
int setup_cache_mark_done(const struct setup_job *, const struct setup_inputs *, struct error *);
/* Deletes drafts that were left behind, and old results that no session uses. */
void setup_cache_collect(void);

#endif
