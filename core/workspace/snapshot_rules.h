/* What the profiles say about a snapshot. A session keeps them, so that a sync needs no policy. */
#ifndef CORE_WORKSPACE_SNAPSHOT_RULES_H
#define CORE_WORKSPACE_SNAPSHOT_RULES_H

#include "core/policy/glob.h"
#include "core/util/json.h"

struct policy;

/* Most names fail on a pattern's plain start or end, which is far quicker to try. */
struct hide_pattern {
	struct path_pattern pattern;
	const char *last; /* The pattern's last name. */
	size_t length, start_length, end_length;
};

struct snapshot_rules {
	struct hide_pattern *hide;
	size_t hide_count;
	bool hard_links;
	uint64_t max_files, max_copy_bytes; /* For each ignored directory. 0 is no limit. */
};

enum hiding {
	HIDING_UNSAID,
	HIDING_HIDDEN,
	HIDING_SHOWN,
	HIDING_EXEMPT, /* A directory in which nothing is hidden. */
};

void snapshot_rules_from_policy(struct snapshot_rules *, const struct policy *);
void snapshot_rules_from_json(struct snapshot_rules *, const json_t *);
json_t *snapshot_rules_to_json(const struct snapshot_rules *);
void snapshot_rules_free(struct snapshot_rules *);

/* What files.hide says of this very path. Its parents, and whether git tracks it, do not count. */
enum hiding snapshot_rules_hiding(const struct snapshot_rules *, const char *path, bool is_dir);

#define scoped_snapshot_rules scoped(snapshot_rules_free) struct snapshot_rules

#endif
