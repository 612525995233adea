/* Records a session's snapshot and its rules. A session of format 1 has no such record. */
#ifndef CORE_WORKSPACE_SETUP_RECORD_H
#define CORE_WORKSPACE_SETUP_RECORD_H

#include "core/store/session.h"
#include "core/util/schema.h"

struct mount_plan;
struct plan_part;
struct policy;

/* clang-format off */
/* The stored form of a struct path_pattern. */
#define HIDE_PATTERN_FIELDS(F) \
	F(FLAG, negated, .always = true) \
	F(FLAG, only_dirs, .always = true) \
	F(FLAG, anchored, .always = true) \
	F(TEXT, glob)
SCHEMA_STRUCT(hide_pattern, HIDE_PATTERN_FIELDS);

/*
 * The profile settings that shape a snapshot. A session stores them, so a sync needs no policy. The
 * two limits apply to each ignored directory. Zero means no limit.
 */
#define SNAPSHOT_RULES_FIELDS(F) \
	F(STRUCTS(hide_pattern), hide, .always = true) \
	F(TEXTS, revealed, .internal = true) /* A sync adds the paths that the user has granted. */ \
	F(FLAG, hard_links, .always = true) \
	F(NUMBER, max_files, .always = true) \
	F(NUMBER, max_copy_bytes, .key = "max_copy", .always = true)
SCHEMA_STRUCT(snapshot_rules, SNAPSHOT_RULES_FIELDS);
/* clang-format on */

enum hiding {
	HIDING_NO_MATCH,
	HIDING_HIDDEN,
	HIDING_SHOWN,
	HIDING_EXEMPT, /* A directory in which nothing is hidden. */
};

void snapshot_rules_from_policy(struct snapshot_rules *, const struct policy *);
void snapshot_rules_free(struct snapshot_rules *);

/* Matches files.hide against this exact path, regardless of its parents and of git. */
enum hiding snapshot_rules_hiding(const struct snapshot_rules *, const char *path, bool is_dir);

#define scoped_snapshot_rules scoped(snapshot_rules_free) struct snapshot_rules

#define SETUP_RECORD "workspace.json"
#define SETUP_UPGRADE_DIR "upgrade" /* The subdirectory in which format 1 is upgraded. */

/* clang-format off */
#define SETUP_RECORD_FIELDS(F) \
	F(TEXT, snapshot) /* The snapshot's id. */ \
	/* In a derived session, the frozen layers above the snapshot and beneath its HOME. */ \
	F(TEXT, files_layer, .optional = true) \
	F(TEXT, home_layer, .optional = true) \
	/* The cached result of the set-up commands that it started with, beneath those layers. */ \
	F(TEXT, result, .key = "setup_result", .optional = true) \
	F(TEXT, done_key, .key = "setup_key") /* The key of the set-up that it has had. */ \
	F(STRUCT(snapshot_rules), rules, .always = true) /* As of the latest run. */ \
	/* The session's directories that the jail has had as the workspace's parent, newest last. */ \
	F(TEXTS, beside, .always = true)
/* clang-format on */
SCHEMA_STRUCT(setup_record, SETUP_RECORD_FIELDS);

/* The parts of a result. Each may be missing. */
#define SETUP_FILES "files" /* A layer with the workspace's ignored files. */
#define SETUP_CHANGES                                                                              \
	"changes" /* Its other files, which are copied to the upper layer for review. */
char *setup_record_mount_part(const char *target); /* A layer for HOME or a scratch mount. */

/* Adds the layers that the record names. The snapshot's go beneath them. */
void setup_record_add_layers(const struct setup_record *, struct mount_plan *);
void setup_record_add_part_layers(const struct setup_record *,
				  const struct strlist *snapshot_layers, struct plan_part *);

bool setup_record_exists(const struct session *);
int setup_record_load(struct setup_record *, const struct session *, struct error *);
int setup_record_save(const struct setup_record *, const struct session *, struct error *);
void setup_record_free(struct setup_record *);

#define scoped_setup_record scoped(setup_record_free) struct setup_record

#endif
