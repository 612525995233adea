#include "core/setup/granted_paths.h"

#include "core/git/repo.h"
#include "core/sandbox/missing_paths.h"
#include "core/sandbox/planner.h"
#include "core/store/grant_log.h"
#include "core/util/escape.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define LINKS_REPORTED_MAX 32

int granted_paths_plan(struct layout *layout, const struct session *session, struct error *err)
{
	scoped_strlist paths = { 0 };

	if (grant_log_list(&paths, session, GRANT_READ, err) < 0)
		return -1;
	strlist_sort(&paths);
	for (size_t i = 0; i < paths.count; i++) {
		const char *path = paths.items[i];
		struct error why;

		if (plan_check_read(&layout->plan, path, &why) < 0 ||
		    grants_add(&layout->plan, MOUNT_READ, path, &why) < 0)
			CARRY(&layout->carried, CARRIED_LEFT_OUT, .what = path,
			      .from = "the session's grants", .why = why.message);
	}
	plan_finish(&layout->plan);
	return 0;
}

/* Returns whether the link is reported. */
static bool check_link(struct layout *layout, const char *name)
{
	const struct mount_plan *plan = &layout->plan;
	scoped_free char *link = path_join(plan->places.workspace, name);
	scoped_free char *target = link_target(AT_FDCWD, link, link);
	scoped_free char *real = NULL, *what = NULL, *why = NULL;
	scoped_buffer step = { 0 };
	struct error ignored;

	if (!target || path_beneath(target, plan->places.workspace) ||
	    plan_check_read(plan, target, &ignored) < 0)
		return false;
	real = realpath(target, NULL);
	if (!real || plan_shows(plan, real))
		return false;
	what = xasprintf("the target of the symlink %s", name);
	why = xasprintf("%s is outside the workspace", target);
	if (path_is_private(target, plan->places.home)) {
		buffer_add_text(&step, "it may hold your secrets, so grant it only if it has none");
	} else {
		buffer_add_text(
			&step,
			"add it to mounts.read in a profile, or run: fumehood grant --read ");
		quote_words(&step, &target, 1);
	}
	CARRY(&layout->carried, CARRIED_LEFT_OUT, .what = what, .why = why, .step = step.data);
	return true;
}

void granted_paths_check_links(struct layout *layout, const struct manifest *manifest)
{
	size_t count = 0;

	manifest_foreach(entry, manifest)
		if (S_ISLNK(entry->mode) && !(entry->flags & (ENTRY_IGNORED | ENTRY_GIT)) &&
		    count < LINKS_REPORTED_MAX)
			count += check_link(layout, manifest_path(manifest, entry));
}

void granted_paths_survey_links(struct layout *layout)
{
	scoped_repo repo = repo_on_host(layout->plan.places.workspace, "");
	scoped_buffer names = { 0 };
	struct error ignored; /* The workspace may be a plain directory. */
	size_t at = 0, count = 0;

	if (repo_run(&repo, GIT("ls-files", "-z", "--cached", "--others", "--exclude-standard"),
		     NULL, &names, &ignored) < 0)
		return;
	for (const char *name;
	     count < LINKS_REPORTED_MAX && (name = repo_next_field(&names, &at, '\0'));)
		count += check_link(layout, name);
}
