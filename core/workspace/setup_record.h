/* Records a session's snapshot and its rules. A session of format 1 has no such record. */
#ifndef CORE_WORKSPACE_SETUP_RECORD_H
#define CORE_WORKSPACE_SETUP_RECORD_H

#include "core/store/session.h"
#include "core/workspace/snapshot_rules.h"

#define SETUP_RECORD "workspace.json"
#define SETUP_UPGRADE_DIR "upgrade" /* The subdirectory in which such a session is upgraded. */

/* clang-format off */
#define SETUP_RECORD_FIELDS(F) \
	F(TEXT, snapshot) /* The snapshot's id. */ \
	F(STRUCT(snapshot_rules), rules, .always = true) /* As of the latest run. */ \
	/* The session's directories that the jail has had as the workspace's parent, newest last. */ \
	F(TEXTS, beside, .always = true)
/* clang-format on */
SCHEMA_STRUCT(setup_record, SETUP_RECORD_FIELDS);

bool setup_record_exists(const struct session *);
int setup_record_load(struct setup_record *, const struct session *, struct error *);
int setup_record_save(const struct setup_record *, const struct session *, struct error *);
void setup_record_free(struct setup_record *);

#define scoped_setup_record scoped(setup_record_free) struct setup_record

#endif
