#include "core/workspace/host_scan_repo.h"

#include "core/store/directories.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define EMPTY_GIT_DIR "empty/.git" /* In the state directory. */

/* Git reads the ignore files of a plain directory if GIT_DIR names an empty repository. */
static int make_plain(struct host_scan_repo *self, struct error *err)
{
	static const char head[] = "ref: refs/heads/main\n";
	scoped_free char *state = directory_state(err);
	scoped_fd int git = directory_open_state(EMPTY_GIT_DIR, err);
	scoped_fd int objects = file_make_dirs(git, "objects", 0700);
	scoped_fd int refs = file_make_dirs(git, "refs", 0700);

	self->is_plain = true;
	if (!state || git < 0)
		return -1;
	if (objects < 0 || refs < 0)
		return error_errno(err, "make %s/" EMPTY_GIT_DIR, state);
	strlist_adopt(&self->host.variables, xasprintf("GIT_DIR=%s/" EMPTY_GIT_DIR, state));
	return faccessat(git, "HEAD", F_OK, 0) == 0
		       ? 0
		       : file_replace(git, "HEAD", head, strlen(head), err);
}

static char *real_path_from(const char *directory, const char *path)
{
	scoped_free char *joined = path_join(*path == '/' ? "" : directory, path);

	return file_real_path(joined);
}

static int find_directories(struct host_scan_repo *self, struct error *err)
{
	scoped_buffer output = { 0 };
	const char *own, *common;
	size_t at = 0;

	if (repo_run(&self->host, GIT("rev-parse", "--git-dir", "--git-common-dir"), NULL, &output,
		     err) < 0)
		return -1;
	own = repo_next_field(&output, &at, '\n');
	common = repo_next_field(&output, &at, '\n');
	if (!common || !(self->own = real_path_from(self->host.path, own)) ||
	    !(self->common = real_path_from(self->host.path, common)))
		return error_errno(err, "find its git directory");
	return 0;
}

/*
 * A .git file can come from an untrusted archive, and can point to another of the user's
 * repositories. This returns 1 if an outside git directory belongs to a different working tree.
 */
static int belongs_elsewhere(const struct host_scan_repo *self, struct error *err)
{
	scoped_free char *pointer = path_join(self->own, "gitdir"), *above = path_parent(self->own);
	scoped_free char *tree = NULL;
	scoped_fd int dir = open(above, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_buffer named = { 0 };
	scoped_strlist beside = { 0 };

	if (!text_equal(self->own, self->common)) {
		scoped_free char *worktrees = path_join(self->common, "worktrees");

		if (!text_equal(above, worktrees) ||
		    file_read(AT_FDCWD, pointer, &named, PATH_MAX) < 0 || !named.length)
			return 1;
		buffer_truncate(&named, (size_t)(path_base(named.data) - named.data));
	} else if (repo_ask(&self->host, GIT("config", "core.worktree"), &named, err) < 0) {
		return -1;
	}
	if (!named.length)
		return text_equal(path_base(self->own), ".git") &&
		       (file_list(dir, "", &beside) < 0 || beside.count > 1);
	buffer_truncate(&named, strcspn(named.data, "\n"));
	tree = real_path_from(self->own, named.data);
	return !text_equal(tree, self->host.path);
}

/* Returns the path in the workspace of a git directory that needs no relocation, or NULL. */
static const char *place_in_workspace(const char *workspace, const char *directory)
{
	const char *path = path_beneath(directory, workspace);

	return path && path_has_component(path, ".git") ? path : NULL;
}

/* Decides where the jail gets the git directory. Returns 0 if it must not get it. */
static int choose_jail_path(struct host_scan_repo *self, struct host_scan *host_scan,
			    struct error *err)
{
	const char *own = place_in_workspace(host_scan->workspace, self->own);
	const char *common = place_in_workspace(host_scan->workspace, self->common);
	scoped_free char *dot_git = path_join(self->host.path, ".git");
	struct stat status;
	int is_foreign;

	self->is_relocated = !own || !common;
	if (!self->is_relocated) {
		self->git_dir = xstrdup(own);
		self->git_common_dir = xstrdup(common);
		return 1;
	}
	if ((is_foreign = lstat(dot_git, &status) < 0 ? 1 : belongs_elsewhere(self, err)) < 0)
		return -1;
	if (is_foreign) {
		strlist_adopt(
			&host_scan->notices,
			xasprintf("the git directory %s does not point back to %s, so the jail "
				  "lacks it; if it is the right one, run 'git worktree "
				  "repair', or set core.worktree",
				  self->own, self->host.path));
		return 0;
	}
	self->git_dir = path_join(self->path, ".git");
	self->git_common_dir = text_equal(self->own, self->common)
				       ? xstrdup(self->git_dir)
				       : path_join(self->git_dir, RELOCATED_COMMON);
	return 1;
}

static int add_paths(struct strlist *out, const struct host_scan_repo *self,
		     struct repo_process *listing, struct error *err)
{
	scoped_buffer output = { 0 };
	size_t at = 0;

	if (repo_finish(listing, &output, err) < 0)
		return -1;
	for (char *path; (path = repo_next_field(&output, &at, '\0'));) {
		if (text_ends(path, "/"))
			path[strlen(path) - 1] = '\0';
		strlist_adopt(out, path_join(self->path, path));
	}
	return 0;
}

static int query_git(struct host_scan_repo *self, struct error *err)
{
	scoped_repo_process untracked = { 0 }, tracked = { 0 };
	scoped_strlist ignored = { 0 };

	if (repo_start(&untracked, &self->host,
		       GIT("ls-files", "-z", "--others", "--ignored", "--exclude-standard",
			   "--directory"),
		       -1, -1, err) < 0 ||
	    (!self->is_plain &&
	     (repo_start(&tracked, &self->host,
			 GIT("ls-files", "-z", "--cached", "--ignored", "--exclude-standard"), -1,
			 -1, err) < 0 ||
	      repo_read_state(&self->state, &self->host, err) < 0 ||
	      add_paths(&self->tracked_ignored, self, &tracked, err) < 0)) ||
	    add_paths(&ignored, self, &untracked, err) < 0)
		return -1;
	for (size_t i = 0; i < ignored.count; i++)
		table_put(&self->ignored, ignored.items[i], NULL);
	return 0;
}

/* Returns 1 if the path has a repository that the jail should get. */
static int identify(struct host_scan_repo *self, struct host_scan *host_scan, struct error *err)
{
	scoped_free char *dot_git = path_join(self->path, ".git");
	int dir = host_scan->sources->dir;
	scoped_strlist names = { 0 };

	if (file_stat_beneath(dir, dot_git, &(struct stat){ 0 }) < 0 ||
	    (file_list(dir, dot_git, &names) == 0 && !names.count))
		return 0;
	if (find_directories(self, err) == 0)
		return choose_jail_path(self, host_scan, err);
	/* Git also treats a nested directory with an invalid .git as an ordinary one. */
	if (*self->path && (strstr(err->message, "not a git repository") ||
			    strstr(err->message, "invalid gitfile format")))
		return 0;
	return -1;
}

int host_scan_repo_add(struct host_scan_repo **out, struct host_scan *host_scan, const char *path,
		       struct error *err)
{
	struct host_scan_repo *self = xcalloc(1, sizeof(*self));
	int found;

	*self = (struct host_scan_repo){ xstrdup(path),
					 .host = repo_on_host(host_scan->workspace, path) };
	found = identify(self, host_scan, err);
	*out = found == 0 && *path ? NULL : self;
	if (!*out) {
		host_scan_repo_free(self);
		return 0;
	}
	*array_push(host_scan->repos, host_scan->repo_count) = self;
	if (found < 0 || (!found && make_plain(self, err) < 0) ||
	    (repo_exec_path() && query_git(self, err) < 0)) {
		error_wrap(err, "read the repository %s", self->host.path);
		return error_hint(err, "see that 'git status' works there");
	}
	return 0;
}

int host_scan_repo_tracks(struct host_scan_repo *self, const char *path, bool is_dir,
			  struct error *err)
{
	scoped_free char *key = xasprintf("%s%s", path, is_dir ? "/" : "");
	scoped_repo_process listing = { 0 };
	size_t low = 0;

	if (!self->knows_tracked && !self->is_plain &&
	    (repo_start(&listing, &self->host, GIT("ls-files", "-z", "--cached"), -1, -1, err) <
		     0 ||
	     add_paths(&self->tracked, self, &listing, err) < 0))
		return error_wrap(err, "read the repository %s", self->host.path);
	self->knows_tracked = true;
	for (size_t high = self->tracked.count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(self->tracked.items[middle], key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	/* A submodule is tracked under its directory's own name. */
	return (low < self->tracked.count &&
		(is_dir ? text_starts : text_equal)(self->tracked.items[low], key)) ||
	       (is_dir && strlist_has(&self->tracked, path));
}

int host_scan_repo_list_alternates(struct strlist *out, const struct host_scan_repo *self,
				   struct error *err)
{
	scoped_free char *file = path_join(self->common, "objects/info/alternates");
	scoped_buffer output = { 0 };
	size_t at = 0;

	if (access(file, F_OK) < 0)
		return 0;
	if (repo_run(&self->host, GIT("-c", "core.quotePath=false", "count-objects", "-v"), NULL,
		     &output, err) < 0)
		return -1;
	for (const char *line; (line = repo_next_field(&output, &at, '\n'));)
		if (text_starts(line, "alternate: "))
			strlist_add(out, line + strlen("alternate: "));
	return 0;
}

void host_scan_repo_free(struct host_scan_repo *self)
{
	free(self->path);
	repo_free(&self->host);
	free(self->own);
	free(self->common);
	free(self->git_dir);
	free(self->git_common_dir);
	repo_state_free(&self->state);
	table_free(&self->ignored, NULL);
	strlist_free(&self->tracked_ignored);
	strlist_free(&self->tracked);
	free(self);
}
