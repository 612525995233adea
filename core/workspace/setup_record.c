#include "core/workspace/setup_record.h"

#include "core/policy/policy.h"
#include "core/sandbox/plan.h"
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

SCHEMA_DEFINE(setup_record, SETUP_RECORD_FIELDS)

char *setup_record_mount_part(const char *target)
{
	const struct digest digest = hash_bytes(target, strlen(target));

	return xasprintf("mount-%.16s", digest.hex);
}

void setup_record_add_layers(const struct setup_record *record, struct mount_plan *plan)
{
	scoped_free char *files = record->result ? path_join(record->result, SETUP_FILES) : NULL;

	plan->home_layer = xstrdup_or_null(record->home_layer);
	if (record->files_layer)
		strlist_add(&plan->layers, record->files_layer);
	if (!files)
		return;
	if (access(files, F_OK) == 0)
		strlist_add(&plan->layers, files);
	array_foreach(struct mount_step, step, plan->steps.items, plan->steps.count) {
		scoped_free char *part = setup_record_mount_part(step->target);
		scoped_free char *layer = path_join(record->result, part);

		if ((step->kind == MOUNT_HOME || step->kind == MOUNT_SCRATCH) &&
		    access(layer, F_OK) == 0)
			schema_set_text(&step->layer, layer);
	}
}

void setup_record_add_part_layers(const struct setup_record *record,
				  const struct strlist *snapshot_layers, struct plan_part *part)
{
	if (record->files_layer)
		strlist_add(&part->layers, record->files_layer);
	strlist_extend(&part->layers, snapshot_layers);
}

bool setup_record_exists(const struct session *session)
{
	return faccessat(session->dir, SETUP_RECORD, F_OK, 0) == 0;
}

int setup_record_load(struct setup_record *record, const struct session *session, struct error *err)
{
	scoped_json *object = json_read(session->dir, SETUP_RECORD, err);

	if (!object && err->code == ENOENT)
		return error_set(err,
				 "session %s was started by an earlier release, and cannot be "
				 "upgraded while it runs; end it with 'fumehood stop -s %s'",
				 session->id, session->id);
	if (!object)
		return error_wrap(err, "session %s", session->id);
	schema_from_json(setup_record_schema(), record, object);
	return path_is_plain(record->snapshot)
		       ? 0
		       : error_set(err, "session %s: " SETUP_RECORD " is damaged", session->id);
}

int setup_record_save(const struct setup_record *record, const struct session *session,
		      struct error *err)
{
	scoped_json *object = schema_to_json(setup_record_schema(), record, json_object());

	return json_save(session->dir, SETUP_RECORD, object, err);
}

void setup_record_free(struct setup_record *record)
{
	schema_free(setup_record_schema(), record);
}
