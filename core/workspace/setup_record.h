/* What a session's workspace is made of. A session of format 1 has no such record. */
#ifndef CORE_WORKSPACE_SETUP_RECORD_H
#define CORE_WORKSPACE_SETUP_RECORD_H

#include "core/store/session.h"
#include "core/workspace/snapshot_rules.h"

#define SETUP_RECORD "workspace.json"
#define SETUP_UPGRADE_DIR "upgrade" /* The directory in which such a session gets one. */

struct setup_record {
	char *snapshot;		     /* Its id. */
	struct snapshot_rules rules; /* Of the latest run. */
	/* The session's directories that have stood for the workspace's parent, newest last. */
	struct strlist beside;
};

bool setup_record_exists(const struct session *);
int setup_record_load(struct setup_record *, const struct session *, struct error *);
int setup_record_save(const struct setup_record *, const struct session *, struct error *);
void setup_record_free(struct setup_record *);

#define scoped_setup_record scoped(setup_record_free) struct setup_record

#endif
