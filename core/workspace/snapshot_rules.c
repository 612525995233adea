#include "core/workspace/snapshot_rules.h"

#include "core/policy/policy.h"
#include "core/util/path.h"

SCHEMA_DEFINE(hide_pattern, HIDE_PATTERN_FIELDS)
SCHEMA_DEFINE(snapshot_rules, SNAPSHOT_RULES_FIELDS)

void snapshot_rules_from_policy(struct snapshot_rules *rules, const struct policy *policy)
{
	policy_foreach(entry, policy, KEY_FILES_HIDE) {
		const struct path_pattern *path = &entry->rule->path;

		*array_push(rules->hide.items, rules->hide.count) =
			(struct hide_pattern){ path->negated, path->only_dirs, path->anchored,
					       xstrdup(path->glob) };
	}
	rules->hard_links = policy_number(policy, KEY_HARD_LINKS, false);
	rules->max_files = (int64_t)policy_number(policy, KEY_MAX_FILES, 0);
	rules->max_copy_bytes = (int64_t)policy_number(policy, KEY_MAX_COPY, 0);
}

void snapshot_rules_free(struct snapshot_rules *rules)
{
	schema_free(snapshot_rules_schema(), rules);
}

/* Most patterns fail on the last name alone, which is much cheaper to test. */
static bool matches(const struct hide_pattern *hide, const char *path, const char *name,
		    bool is_dir)
{
	return glob_matches(hide->anchored ? path_base(hide->glob) : hide->glob, name) &&
	       path_pattern_matches(&(struct path_pattern){ (char *)hide->glob, hide->negated,
							    hide->only_dirs, hide->anchored },
				    path, is_dir);
}

/* Whether a later pattern hides something inside a directory that an earlier pattern exempts. */
static bool is_reopened(const struct snapshot_rules *rules, size_t earlier, const char *directory)
{
	for (size_t i = earlier + 1; i < rules->hide.count; i++) {
		const struct hide_pattern *pattern = &rules->hide.items[i];

		if (!pattern->negated && pattern->anchored &&
		    (path_beneath(pattern->glob, directory) ||
		     path_has_component(pattern->glob, path_base(directory))))
			return true;
	}
	return false;
}

enum hiding snapshot_rules_hiding(const struct snapshot_rules *rules, const char *path, bool is_dir)
{
	const char *name = path_base(path);

	for (size_t i = rules->hide.count; i--;) {
		const struct hide_pattern *hide = &rules->hide.items[i];

		if (!matches(hide, path, name, is_dir))
			continue;
		if (!hide->negated)
			return HIDING_HIDDEN;
		return is_dir && !is_reopened(rules, i, path) ? HIDING_EXEMPT : HIDING_SHOWN;
	}
	return HIDING_NO_MATCH;
}
