#include "core/setup/write_mounts.h"

#include "core/sandbox/planner.h"
#include "core/store/directories.h"
#include "core/store/parts.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/tree.h"

/* Returns the absolute path that an entry names, with its symlinks, to free, or NULL. */
static char *named_path(const struct policy *policy, const char *text, const char *workspace)
{
	scoped_free char *joined = path_join(workspace, text);

	return is_one_of(*text, "/~$") ? policy_place(policy, text) : path_normalise(joined);
}

static int check_place(const struct mount_plan *plan, const char *real, struct error *err)
{
	const struct jail_places *places = &plan->places;
	const char *outer = plan_directory_at(plan, real);

	if (path_beneath(places->home, real))
		return error_set(err, "%s holds your whole home directory; name a project in it",
				 real);
	if (path_beneath(real, places->state) || path_beneath(places->state, real) ||
	    path_beneath(real, places->settings) || path_beneath(places->settings, real))
		return error_set(err, "%s has fumehood's own state or settings; remove the entry",
				 real);
	/* Review would take its hooks and configuration for ordinary files. */
	if (path_has_component(real, ".git"))
		return error_set(err, "%s is in a git directory; name its working tree", real);
	if (outer)
		return error_set(err, "%s is part of %s, which the jail has; remove the entry",
				 real, outer);
	array_foreach(const struct mount_step, step, plan->steps.items, plan->steps.count)
		if (step->kind == MOUNT_WORKSPACE && path_beneath(step->target, real))
			return error_set(err,
					 "%s contains %s; name directories that do not overlap",
					 real, step->target);
	array_foreach(const struct mount_step, step, plan->steps.items, plan->steps.count)
		if (path_beneath(step->target, real) ||
		    ((step->kind == MOUNT_PROC || step->kind == MOUNT_DEV) &&
		     path_beneath(real, step->target)))
			return error_set(err, "the jail has its own %s; name a project's directory",
					 step->target);
	if (plan->parts.count == PARTS_MAX)
		return error_set(err,
				 "a session can have at most %d further directories; name a "
				 "directory that holds several of them",
				 PARTS_MAX);
	return 0;
}

/* The link has the host's text where that works, so that review does not take it for new work. */
static void add_links(struct mount_plan *plan, const char *named, const char *real)
{
	scoped_free char *link = grants_add_links(plan, named), *parent = path_parent(link);
	scoped_free char *text = file_read_link(AT_FDCWD, link);
	scoped_free char *joined = text ? path_join(*text == '/' ? "" : parent, text) : NULL;
	scoped_free char *target = joined ? path_normalise(joined) : NULL;

	if (!plan_shows(plan, link))
		plan_add(plan, MOUNT_LINK, link, text_equal(target, real) ? text : real);
}

/* `listed` has the real paths of the earlier entries of the same profile. */
static int add_entry(struct mount_plan *plan, const char *named, struct strlist *listed,
		     struct error *err)
{
	scoped_free char *real = named ? realpath(named, NULL) : NULL;
	const struct plan_part *part = real ? plan_part_at(plan, real) : NULL;
	struct stat status;

	if (!named)
		return error_set(err, "its variable does not hold an absolute path; set it");
	if (!real || stat(real, &status) < 0) {
		error_errno(err, "open %s", named);
		return error_hint(err, "correct the path, or remove the entry");
	}
	if (!S_ISDIR(status.st_mode))
		return error_set(err, "%s is not a directory; name the one that holds it", named);
	/* Trust in a repository's profile does not cover the repository's symlinks. */
	if (path_beneath(named, plan->places.workspace) &&
	    !path_beneath(real, plan->places.workspace))
		return error_set(err, "%s leads through a symlink in the workspace; write %s",
				 named, real);
	if (strlist_has(listed, real))
		return error_set(err, "%s is listed twice; remove one entry", real);
	strlist_add(listed, real);
	if (!part || !text_equal(part->directory, real)) {
		if (check_place(plan, real, err) < 0)
			return -1;
		plan_add_part(plan, real);
	}
	add_links(plan, named, real);
	return 0;
}

/* Returns the real path at which an entry names a part that has moved, to free, or NULL. */
static char *find_moved(const struct policy *policy, const struct session *part)
{
	policy_foreach(entry, policy, KEY_WRITE) {
		scoped_free char *named = named_path(policy, entry->text, part->parent->workspace);
		scoped_free char *real = named ? realpath(named, NULL) : NULL;

		if (real && part_has_moved_to(part, real))
			return xstrdup(real);
	}
	return NULL;
}

int write_mounts_plan(struct mount_plan *plan, const struct policy *policy,
		      const struct session *resumed, struct error *err)
{
	for (size_t i = 0; resumed && i < resumed->part_count; i++) {
		const struct session *part = resumed->parts[i];
		scoped_free char *moved = find_moved(policy, part);

		if (!moved && session_check_workspace(part, err) < 0)
			return -1;
		if (check_place(plan, moved ?: part->workspace, err) < 0)
			return error_wrap(err, "session %s has %s from mounts.write", part->id,
					  part->prefix);
		plan_add_part(plan, moved ?: part->workspace);
	}
	array_foreach(struct profile, layer, policy->layers, policy->count) {
		const struct policy alone = { policy->home, layer, .count = 1 };
		scoped_strlist listed = { 0 };

		policy_foreach(entry, &alone, KEY_WRITE) {
			scoped_free char *named =
				named_path(policy, entry->text, plan->places.workspace);

			if (add_entry(plan, named, &listed, err) < 0)
				return error_wrap(err, "%s: mounts.write", entry->origin);
		}
	}
	return 0;
}

int write_mounts_check(const struct policy *policy, const char *workspace, struct error *err)
{
	scoped_free char *state = directory_state(err);
	scoped_free char *settings = state ? directory_settings(err) : NULL;
	const struct jail_places places = { workspace, policy->home, state, settings };
	scoped(plan_free) struct mount_plan plan = { 0 };

	if (!policy_last(policy, KEY_WRITE))
		return 0;
	if (!settings || plan_begin(&plan, &places, err) < 0)
		return -1;
	return write_mounts_plan(&plan, policy, NULL, err);
}

int write_mounts_check_hidden(const struct mount_plan *plan, struct error *err)
{
	array_foreach(const struct override, each, plan->overrides.items, plan->overrides.count)
		array_foreach(const struct plan_part, part, plan->parts.items, plan->parts.count)
			if (!each->content && file_exists(AT_FDCWD, each->path) &&
			    (path_beneath(each->path, part->directory) ||
			     path_beneath(part->directory, each->path)))
				return error_set(
					err,
					"mounts.write of %s would show %s, which mounts.hide "
					"lists; name another directory, or list that path "
					"under mounts.read to allow it",
					part->directory, each->path);
	return 0;
}

void write_mounts_hide_withheld(struct snapshot_rules *rules, const struct mount_plan *plan,
				const char *directory)
{
	array_foreach(const struct override, each, plan->overrides.items, plan->overrides.count) {
		const char *inside = path_beneath(each->path, directory);
		struct buffer glob = { 0 };

		if (!inside || !*inside)
			continue;
		glob_add_literal(&glob, inside);
		*array_push(rules->hide.items, rules->hide.count) =
			(struct hide_pattern){ .anchored = true, .glob = buffer_take(&glob) };
	}
}

/* The mounts of earlier runs leave empty files and directories behind. */
static int find_content(void *found, const struct tree_entry *entry, struct error *err UNUSED)
{
	*(bool *)found |= S_ISREG(entry->status.st_mode) && entry->status.st_size;
	return !*(bool *)found;
}

int write_mounts_check_new(const struct mount_plan *plan, const struct session *session,
			   const char *directory, struct error *err)
{
	scoped_free char *parent = path_parent(directory);
	scoped_free char *stored = plan_stored_directory(plan, parent);
	scoped_free char *path = stored ? path_join(stored, path_base(directory)) : NULL;
	bool has_content = false;
	struct error ignored;

	if (path)
		tree_walk(session->dir, path, find_content, &has_content, &ignored);
	return has_content ? error_set(err,
				       "mounts.write would cover the files that session %s has "
				       "made in its own %s; start a new session, or resume this "
				       "one without the entry and move them",
				       session->id, directory)
			   : 0;
}
