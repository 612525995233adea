/* The profile settings that shape a snapshot. A session stores them, so a sync needs no policy. */
#ifndef CORE_WORKSPACE_SNAPSHOT_RULES_H
#define CORE_WORKSPACE_SNAPSHOT_RULES_H

#include "core/util/schema.h"

struct policy;

/* clang-format off */
/* The stored form of a struct path_pattern. */
#define HIDE_PATTERN_FIELDS(F) \
	F(FLAG, negated, .always = true) \
	F(FLAG, only_dirs, .always = true) \
	F(FLAG, anchored, .always = true) \
	F(TEXT, glob)
SCHEMA_STRUCT(hide_pattern, HIDE_PATTERN_FIELDS);

/* The two limits apply to each ignored directory. Zero means no limit. */
#define SNAPSHOT_RULES_FIELDS(F) \
	F(STRUCTS(hide_pattern), hide, .always = true) \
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

#endif
