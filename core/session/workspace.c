#include "core/session/workspace.h"

#include "core/base/file.h"
#include "core/review/middle.h"

/* What the jail has touched in an earlier run is no longer the user's alone. */
static int hide_files(struct supervisor *supervisor, struct error *err)
{
	struct overlay *overlay = &supervisor->overlay;
	const struct strlist *found = &supervisor->findings.to_hide;
	scoped_strlist more = { 0 };
	struct stat status;

	for (size_t i = 0; i < found->count; i++)
		if (!hidden_covers(&overlay->hidden, found->items[i]) &&
		    !bases_get(&overlay->bases, found->items[i]) &&
		    file_stat_beneath(overlay->upper, found->items[i], &status) < 0)
			strlist_add(&more, found->items[i]);
	return hidden_add(&overlay->hidden, supervisor->session, &more, err);
}

static int prepare_git_folder(const struct supervisor *supervisor, struct error *err)
{
	const struct git_folder *git = &supervisor->layout.git;
	scoped_fd int lower = open(git->common, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_fd int layers = file_make_dirs(supervisor->session->dir, SESSION_GIT, 0700);
	scoped_findings findings = { 0 };
	struct table strangers = { 0 };
	int result;

	if (lower < 0 || layers < 0)
		return error_errno(err, "prepare the layers of %s", git->common);
	survey_git_folder(&findings, lower);
	git_folder_list_strangers(git, &strangers);
	result = middle_build(layers, lower, &findings, &strangers, err);
	table_free(&strangers, NULL);
	return result;
}

int workspace_prepare(struct supervisor *supervisor, struct error *err)
{
	const struct session *session = supervisor->session;
	const struct strlist *foreign = &supervisor->findings.foreign;
	int workspace = supervisor->overlay.workspace;
	bool has_mount = survey_has_mount(session->workspace);

	survey_workspace(&supervisor->findings, workspace, session->workspace, &supervisor->policy);
	if (has_mount)
		supervisor_notice(supervisor,
				  "the workspace has a mount inside it, so the jail works from a "
				  "copy, and sees your edits only when it is resumed");
	else if (foreign->count)
		supervisor_notice(supervisor,
				  "%zu folder%s, such as %s, ha%s another owner or group, so the "
				  "jail works on copies of what it changes there",
				  foreign->count, plural(foreign->count), foreign->items[0],
				  foreign->count == 1 ? "s" : "ve");
	supervisor->told_of_copies = foreign->count;
	if (hide_files(supervisor, err) < 0 ||
	    middle_copy_workspace(session->dir, workspace, has_mount, err) < 0 ||
	    (supervisor->layout.git.common && prepare_git_folder(supervisor, err) < 0))
		return -1;
	return middle_build(session->dir, workspace, &supervisor->findings,
			    &supervisor->overlay.hidden, err);
}
