/* Plants fake credentials in the private home directory, and detects with inotify who opens one. */
#ifndef CORE_SUPERVISOR_DECOYS_H
#define CORE_SUPERVISOR_DECOYS_H

#include <event2/event.h>

#include "core/sandbox/plan.h"
#include "core/supervisor/recorder.h"
#include "core/supervisor/verdicts.h"

struct decoys;

/*
 * Adds their values, which are the same in each run of a session, to the known values. Sets *out to
 * NULL if the policy has no decoys. The other functions accept that.
 */
int decoys_new(struct decoys **out, const struct policy *, int session_dir, struct known_values *,
	       struct error *);
/* Writes and watches them through the jail's root directory, which it borrows. */
void decoys_plant(struct decoys *, const struct mount_plan *, int root);
/* Adds the environment variables that keep ordinary tools from opening a decoy. */
void decoys_add_variables(const struct decoys *, struct strlist *variables);
/* From now on, each read of a decoy is recorded, and makes hosts distrusted. */
void decoys_watch(struct decoys *, struct event_base *, struct recorder *, struct verdicts *);
/* Records the reads so far, so that the next verdict takes them into account. */
void decoys_poll(struct decoys *);

#endif
