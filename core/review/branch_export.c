#include "core/review/branch_export.h"

#include "core/git/objects.h"
#include "core/review/apply_log.h"
#include "core/review/flags.h"
#include "core/store/blob.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"

/* A branch cannot be checked out if it points to a submodule commit that only the jail has. */
static int check_submodule(struct strlist *out, const struct branch *branch,
			   const struct branch_commit *commit, const char *line,
			   const struct strlist *released, struct error *err)
{
	char *id = strrchr(line, ' ') + 1;
	scoped_free char *path = xstrndup(line, (size_t)(id - 1 - line));
	const char *inner = path;
	const struct overlay *overlay = overlay_holding(&branch->review->overlay, &inner);
	scoped_free char *dot_git = path_join(inner, ".git");
	scoped_repo submodule = repo_on_host(overlay->session->workspace, inner);
	int is_present;

	if (!repo_is_id(id) || strlist_has(released, path) ||
	    file_stat_beneath(overlay->workspace, dot_git, &(struct stat){ 0 }) < 0)
		return 0;
	if ((is_present = repo_has_object(&submodule, id, err)) == 0)
		strlist_adopt(out,
			      xasprintf("%s (your submodule lacks its commit; first export that "
					"with --from %s:%.10s) in %.10s",
					path, path, id, commit->id));
	return MIN(is_present, 0);
}

int branch_list_held(struct strlist *out, const struct branch *branch,
		     const struct strlist *released, struct error *err)
{
	if (branch_check_rejections(branch, 0, branch->count, err) < 0)
		return -1;
	array_foreach(const struct branch_commit, commit, branch->commits, branch->count) {
		array_foreach(const struct change, change, commit->changes, commit->count) {
			scoped_buffer names = { 0 };

			flags_add_names(&names, change->flags & FLAGS_HELD);
			if (names.length && !strlist_has(released, change->path))
				strlist_adopt(out, xasprintf("%s (%s) in %.10s", change->path,
							     names.data, commit->id));
		}
		for (size_t j = 0; j < commit->submodules.count; j++)
			if (check_submodule(out, branch, commit, commit->submodules.items[j],
					    released, err) < 0)
				return -1;
	}
	return 0;
}

/* Copies one LFS object. It is not an error if the jail has only the pointer. */
static int copy_large_file(int host, int jail, const char *id, struct error *err)
{
	scoped_free char *path = xasprintf("lfs/objects/%.2s/%.2s/%s", id, id + 2, id);
	scoped_fd int from = hash_is_digest(id) ? file_open_regular(jail, path) : -1;
	scoped_fd int parent = -1, to = -1;
	struct digest digest;
	off_t size;

	if (from < 0 || file_stat_beneath(host, path, &(struct stat){ 0 }) == 0)
		return 0;
	parent = file_make_parent(host, path, 0777);
	to = openat(parent, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
	if (to < 0 || blob_stream(from, to, &digest, &size) < 0)
		return error_errno(err, "copy the LFS object %s", id);
	if (!text_equal(digest.hex, id))
		return error_set(err, "the jail's LFS object %s does not match its hash", id);
	return fsync(to) < 0 || linkat(AT_FDCWD, FD_PATH(to), parent, id, AT_SYMLINK_FOLLOW) < 0
		       ? error_errno(err, "copy the LFS object %s", id)
		       : 0;
}

static int copy_large_files(const struct branch *branch, struct work *whole, struct error *err)
{
	const char *inner = branch->repository;
	struct work *work = work_holding(whole, &inner);
	scoped_free char *common = repo_line(
		&branch->host, GIT("rev-parse", "--path-format=absolute", "--git-common-dir"), NULL,
		err);
	scoped_fd int host = common ? open(common, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	scoped_fd int jail = file_open_beneath(
		work->jail.view, sync_state_find(&work->followed, inner)->git_common_dir,
		O_PATH | O_DIRECTORY, 0);

	for (size_t i = 0; common && i < branch->large_files.count; i++)
		if (copy_large_file(host, jail, branch->large_files.items[i], err) < 0)
			return -1;
	return common ? 0 : -1;
}

static struct repo writable(const struct session *session, const char *repository)
{
	struct repo host = work_host_repository(session, repository);

	host.is_writable = true;
	/* Without an identity, git would want to look the user up for the reflog. */
	strlist_add(&host.variables, "EMAIL=fumehood@localhost");
	strlist_add(&host.settings, "core.fsync=committed");
	return host;
}

int branch_export(const struct branch *branch, struct work *work, const char *name,
		  recorder_fn *recorder, struct error *err)
{
	const struct session *session = work->session;
	scoped_free char *ref = xasprintf(BRANCH_PREFIX "%s", name);
	scoped_repo host = writable(session, branch->repository);
	scoped_repo_state state = { 0 };
	scoped_strlist tips = { 0 };
	struct journal_event event = { EVENT_APPLY,
				       .export = { .branch = name,
						   .repository = branch->repository,
						   .commit = branch->tip,
						   .commits = (int64_t)branch->count } };
	int is_valid = repo_ask(&host, GIT("check-ref-format", ref), NULL, err);

	if (is_valid < 0 || branch_check_rejections(branch, 0, branch->count, err) != 0 ||
	    repo_read_state(&state, &branch->host, err) < 0)
		return -1;
	if (!is_valid || *name == '-' || text_equal(name, "HEAD"))
		return error_set(err, "git does not accept '%s' as the name of a branch", name);
	if (table_has(&state.refs, ref))
		return error_set(err, "the branch '%s' exists; choose a new name", name);
	repo_state_list_tips(&tips, &state);
	/*
	 * Packing again copies only the objects that the tip reaches, whatever else the jail sent.
	 */
	if (transfer_objects(&host, &branch->quarantine,
			     &(struct strlist){ (char **)&branch->tip, 1 }, &tips, false,
			     session->dir, err) < 0 ||
	    (branch->large_files.count && copy_large_files(branch, work, err) < 0) ||
	    repo_run(&host,
		     GIT("update-ref", "-m", "fumehood: apply --branch", ref, branch->tip, ""),
		     NULL, NULL, err) < 0)
		return error_wrap(err, "write the branch");
	return apply_log_add_branch(session, &event, err) < 0 ? -1 : recorder(session, &event, err);
}

int branch_undo(const struct session *session, const json_t *done, recorder_fn *recorder,
		struct error *err)
{
	scoped_event *event = apply_log_event(done);
	const char *name = event->export.branch, *repository = event->export.repository;
	scoped_free char *ref = xasprintf(BRANCH_PREFIX "%s", name);
	scoped_free char *checked_out = xasprintf("\nbranch %s\n", ref);
	scoped_repo host = writable(session, repository);
	scoped_repo_state state = { 0 };
	scoped_buffer worktrees = { 0 };
	const char *tip;

	if (repo_read_state(&state, &host, err) < 0 ||
	    repo_run(&host, GIT("worktree", "list", "--porcelain"), NULL, &worktrees, err) < 0)
		return -1;
	tip = table_get(&state.refs, ref);
	if (tip && !text_equal(event->export.commit, tip))
		return error_set(err,
				 "the branch %s has moved since the export, so nothing was undone; "
				 "rename or delete it with git, and undo again",
				 name);
	if (tip && strstr(buffer_text(&worktrees), checked_out))
		return error_set(err,
				 "the branch %s is checked out, so nothing was undone; switch to "
				 "another first",
				 name);
	if ((tip && repo_run(&host, GIT("update-ref", "-d", ref, tip), NULL, NULL, err) < 0) ||
	    apply_log_drop_branch(session, done, err) < 0)
		return -1;
	event->type = EVENT_UNDO;
	return recorder(session, event, err);
}
