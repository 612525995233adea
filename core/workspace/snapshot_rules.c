#include "core/workspace/snapshot_rules.h"

#include "core/policy/policy.h"
#include "core/util/path.h"

#define SPECIALS "*?[]\\"

static void add_pattern(struct snapshot_rules *rules, struct path_pattern taken)
{
	struct hide_pattern *hide = array_push(rules->hide, rules->hide_count);
	const char *last = path_base(taken.glob);

	*hide = (struct hide_pattern){ taken, last, strlen(last), strcspn(last, SPECIALS), 0 };
	while (hide->end_length < hide->length &&
	       !strchr(SPECIALS, last[hide->length - hide->end_length - 1]))
		hide->end_length++;
}

void snapshot_rules_from_policy(struct snapshot_rules *rules, const struct policy *policy)
{
	policy_foreach(entry, policy, KEY_FILES_HIDE) {
		struct path_pattern pattern = entry->rule->path;

		pattern.glob = xstrdup(pattern.glob);
		add_pattern(rules, pattern);
	}
	rules->hard_links = policy_number(policy, KEY_HARD_LINKS, false);
	rules->max_files = policy_number(policy, KEY_MAX_FILES, 0);
	rules->max_copy_bytes = policy_number(policy, KEY_MAX_COPY, 0);
}

void snapshot_rules_from_json(struct snapshot_rules *rules, const json_t *object)
{
	const json_t *hide = json_object_get(object, "hide");

	for (size_t i = 0; i < json_array_size(hide); i++) {
		const json_t *item = json_array_get(hide, i);

		add_pattern(rules, (struct path_pattern){ field_bytes_or_empty(item, "glob"),
							  field_flag(item, "negated"),
							  field_flag(item, "only_dirs"),
							  field_flag(item, "anchored") });
	}
	rules->hard_links = field_flag(object, "hard_links");
	rules->max_files = (uint64_t)field_number(object, "max_files");
	rules->max_copy_bytes = (uint64_t)field_number(object, "max_copy");
}

json_t *snapshot_rules_to_json(const struct snapshot_rules *rules)
{
	json_t *hide = json_array();

	for (size_t i = 0; i < rules->hide_count; i++) {
		const struct path_pattern *pattern = &rules->hide[i].pattern;
		json_t *item = json_pack("{sb sb sb}", "negated", pattern->negated, "only_dirs",
					 pattern->only_dirs, "anchored", pattern->anchored);

		field_set_text(item, "glob", pattern->glob);
		json_array_append_new(hide, item);
	}
	return json_pack("{so sb sI sI}", "hide", hide, "hard_links", rules->hard_links,
			 "max_files", (json_int_t)rules->max_files, "max_copy",
			 (json_int_t)rules->max_copy_bytes);
}

void snapshot_rules_free(struct snapshot_rules *rules)
{
	for (size_t i = 0; i < rules->hide_count; i++)
		free(rules->hide[i].pattern.glob);
	free(rules->hide);
	*rules = (struct snapshot_rules){ 0 };
}

static bool could_match(const struct hide_pattern *hide, const char *name, size_t length)
{
	return (!hide->start_length || *hide->last == *name) && hide->end_length <= length &&
	       (!hide->end_length || hide->last[hide->length - 1] == name[length - 1]) &&
	       strncmp(hide->last, name, hide->start_length) == 0 &&
	       text_equal(hide->last + hide->length - hide->end_length,
			  name + length - hide->end_length);
}

/* Whether a later pattern names something in a directory that an earlier one shows. */
static bool is_reopened(const struct snapshot_rules *rules, size_t earlier, const char *directory)
{
	for (size_t i = earlier + 1; i < rules->hide_count; i++) {
		const struct path_pattern *pattern = &rules->hide[i].pattern;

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
	size_t length = strlen(name);

	for (size_t i = rules->hide_count; i--;) {
		const struct hide_pattern *hide = &rules->hide[i];

		if (!could_match(hide, name, length) ||
		    !path_pattern_matches(&hide->pattern, path, is_dir))
			continue;
		if (!hide->pattern.negated)
			return HIDING_HIDDEN;
		return is_dir && !is_reopened(rules, i, path) ? HIDING_EXEMPT : HIDING_SHOWN;
	}
	return HIDING_UNSAID;
}
