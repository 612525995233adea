#include "core/workspace/host_scan_git.h"

#include <fnmatch.h>

#include "core/store/directories.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/tree.h"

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

	return realpath(joined, NULL);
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

/*
 * Takes the output of `ls-files -z -t`. Each path follows a tag and a space, and the tag of an
 * untracked one is a question mark.
 */
static int add_paths(struct strlist *tracked, struct host_scan_repo *self,
		     struct repo_process *listing, struct error *err)
{
	scoped_buffer output = { 0 };
	size_t at = 0;

	if (repo_finish(listing, &output, err) < 0)
		return -1;
	for (char *line; (line = repo_next_field(&output, &at, '\0')) && strlen(line) > 2;) {
		scoped_free char *path = path_join(self->path, line + 2);

		if (text_ends(path, "/"))
			path[strlen(path) - 1] = '\0';
		if (*line == '?')
			table_put(&self->ignored, path, NULL);
		else
			strlist_add(tracked, path);
	}
	return 0;
}

/* Starting git costs more than most queries do, so they all run at once. */
static int query_git(struct host_scan_repo *self, struct host_scan *host_scan, struct error *err)
{
	scoped_repo_process ignored = { 0 }, tracked = { 0 }, settings = { 0 };
	const bool is_top = !*self->path;

	if (repo_start(&ignored, &self->host,
		       GIT("ls-files", "-z", "-t", "--cached", "--others", "--ignored",
			   "--exclude-standard", "--directory"),
		       -1, -1, err) < 0 ||
	    repo_start(&tracked, &self->host, GIT("ls-files", "-z", "-t", "--cached"), -1, -1,
		       err) < 0 ||
	    (is_top &&
	     git_settings_start(&settings, self->is_plain ? NULL : self->host.path, err) < 0) ||
	    (!self->is_plain && repo_read_state(&self->state, &self->host, err) < 0) ||
	    add_paths(&self->tracked, self, &tracked, err) < 0 ||
	    add_paths(&self->tracked_ignored, self, &ignored, err) < 0)
		return -1;
	return is_top ? repo_finish(&settings, &host_scan->settings.listing, err) : 0;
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
	    (repo_exec_path() && query_git(self, host_scan, err) < 0)) {
		error_wrap(err, "read the repository %s", self->host.path);
		return error_hint(err, "see that 'git status' works there");
	}
	return 0;
}

bool host_scan_repo_tracks(const struct host_scan_repo *self, const char *path, bool is_dir)
{
	scoped_free char *key = xasprintf("%s%s", path, is_dir ? "/" : "");
	size_t low = 0;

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

/* Adds the object directories of the repository's alternates. */
static int list_alternates(struct strlist *out, const struct host_scan_repo *self,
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

/* Which entries a walk includes. */
enum git_dir_part {
	PART_ALL,
	PART_OWN,     /* A relocated git directory, without its submodules and worktrees. */
	PART_OBJECTS, /* Only the objects of an alternate. */
};

struct git_dir_walk {
	struct host_scan *host_scan;
	enum git_dir_part part;
	uint16_t source;
	unsigned int flags;
	struct table *listed; /* The paths listed so far. An alternate can repeat an object. */
	struct strlist directories, postponed;
};

/* A bare repository's directory often holds other worktrees as well. */
static bool is_gits_own(const char *name)
{
	static const char *const names[] = {
		"HEAD",	       "config",  "config.worktree", "commondir",    "gitdir",
		"description", "hooks",	  "index",	     "info",	     "lfs",
		"logs",	       "objects", "packed-refs",     "refs",	     "reftable",
		"rr-cache",    "shallow", "sequencer",	     "rebase-apply", "rebase-merge",
		NULL,
	};

	return text_index(names, name) >= 0 || text_ends(name, "_HEAD") ||
	       text_starts(name, "MERGE_") || text_starts(name, "BISECT_") ||
	       text_starts(name, "sharedindex.");
}

/*
 * The jail lacks the files of a worktree outside the workspace, so git would report it as broken.
 */
static bool is_outer_worktree(const struct host_scan *host_scan, const char *path)
{
	if (fnmatch("*.git/worktrees/*", path, 0) != 0)
		return false;
	for (size_t i = 0; i < host_scan->repo_count; i++)
		if (host_scan->repos[i]->git_dir &&
		    path_beneath(path, host_scan->repos[i]->git_dir) &&
		    strstr(host_scan->repos[i]->git_dir, "/worktrees/"))
			return false;
	return true;
}

static bool is_wanted(const struct git_dir_walk *walk, const char *path, const char *within,
		      bool is_dir)
{
	const char *name = path_base(path);

	if (walk->part == PART_OBJECTS)
		return is_dir ? !text_equal(name, "info") : git_path_is_object(path);
	if (walk->part == PART_OWN && !strchr(within, '/') && !is_gits_own(name))
		return false;
	return !text_ends(name, ".lock") && !text_equal(name, "gc.pid") &&
	       !(strstr(path, "/objects/") &&
		 (text_starts(name, "tmp_") || text_starts(name, ".tmp-"))) &&
	       !text_ends(path, "/objects/info/alternates") && !text_ends(path, "/lfs/tmp") &&
	       !(text_ends(path, "/git-crypt/keys") && !strstr(path, "/refs/")) &&
	       !is_outer_worktree(walk->host_scan, path);
}

static int add(struct git_dir_walk *walk, const char *path, struct error *err)
{
	const struct host_scan_source *source = &walk->host_scan->sources[walk->source];
	const char *within = path_beneath(path, source->prefix);
	bool is_object = git_path_is_object(path);
	struct stat status;

	if (file_stat_beneath(source->dir, within, &status) < 0)
		return file_is_missing(errno) ? 0 : error_errno(err, "stat %s", path);
	if ((!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)) ||
	    (*within && !is_wanted(walk, path, within, S_ISDIR(status.st_mode))) ||
	    (S_ISLNK(status.st_mode) && text_ends(path, "/objects")))
		return 0;
	if (S_ISDIR(status.st_mode))
		strlist_add(&walk->directories, path);
	if (!table_put(walk->listed, path, walk->listed))
		manifest_add(&walk->host_scan->manifest, path, &status,
			     walk->flags | (is_object ? ENTRY_GIT_OBJECT : 0))
			->source = walk->source;
	return 0;
}

/*
 * `git gc` writes packed-refs before it deletes a loose ref, and a packfile before it deletes loose
 * objects. A commit writes its objects before its ref. Listing these names last therefore misses
 * nothing while git is running.
 */
static bool is_listed_last(const char *name)
{
	return text_equal(name, "packed-refs") || text_equal(name, "objects") ||
	       text_equal(name, "pack");
}

static int add_children(struct git_dir_walk *walk, const char *directory, struct error *err)
{
	const struct host_scan_source *source = &walk->host_scan->sources[walk->source];
	scoped_strlist names = { 0 };

	if (file_list(source->dir, path_beneath(directory, source->prefix), &names) < 0)
		return file_is_missing(errno) ? 0 : error_errno(err, "list %s", directory);
	if (strlist_has(&names, "objects") && !strlist_has(&names, "packed-refs"))
		strlist_add(&names, "packed-refs");
	for (size_t i = names.count; i--;) {
		scoped_free char *path = path_join(directory, names.items[i]);

		if (is_listed_last(names.items[i]))
			strlist_add(&walk->postponed, path);
		else if (add(walk, path, err) < 0)
			return -1;
	}
	return 0;
}

static int walk_from(struct git_dir_walk walk, const char *top, struct error *err)
{
	int result = add(&walk, top, err);

	for (size_t next = 0, late = 0;
	     result == 0 && (next < walk.directories.count || late < walk.postponed.count);)
		result = next < walk.directories.count
				 ? add_children(&walk, walk.directories.items[next++], err)
				 : add(&walk, walk.postponed.items[late++], err);
	strlist_free(&walk.directories);
	strlist_free(&walk.postponed);
	return result;
}

static int walk_source(struct git_dir_walk walk, const char *directory, const char *prefix,
		       struct error *err)
{
	struct host_scan *host_scan = walk.host_scan;
	int dir = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (dir < 0)
		return error_errno(err, "open %s", directory);
	walk.source = (uint16_t)host_scan->source_count;
	*array_push(host_scan->sources, host_scan->source_count) =
		(struct host_scan_source){ dir, xstrdup(prefix) };
	return walk_from(walk, prefix, err);
}

static int add_repo(struct git_dir_walk walk, const struct host_scan_repo *repo, struct error *err)
{
	scoped_free char *objects = path_join(repo->git_common_dir, "objects");
	scoped_free char *host_objects = path_join(repo->common, "objects");
	scoped_free char *linked = file_read_link(AT_FDCWD, host_objects);
	scoped_strlist alternates = { 0 };

	walk.part = PART_OWN;
	if (repo->is_relocated && !text_equal(repo->own, repo->common) &&
	    walk_source(walk, repo->common, repo->git_common_dir, err) < 0)
		return -1;
	walk.flags |= ENTRY_RELOCATED;
	if (repo->is_relocated && walk_source(walk, repo->own, repo->git_dir, err) < 0)
		return -1;
	walk.part = PART_OBJECTS;
	if (linked)
		strlist_add(&alternates, host_objects);
	if (list_alternates(&alternates, repo, err) < 0)
		return -1;
	for (size_t i = 0; i < alternates.count; i++)
		if (walk_source(walk, alternates.items[i], objects, err) < 0)
			return -1;
	return 0;
}

int host_scan_add_git_dirs(struct host_scan *host_scan, const struct strlist *others,
			   struct error *err)
{
	scoped_table listed = { 0 };
	const struct git_dir_walk walk = { host_scan, .flags = ENTRY_GIT, .listed = &listed };
	int result = 0;

	for (size_t i = 0; result == 0 && i < others->count; i++)
		result = walk_from(walk, others->items[i], err);
	for (size_t i = 0; result == 0 && i < host_scan->repo_count; i++)
		if (!host_scan->repos[i]->is_plain)
			result = add_repo(walk, host_scan->repos[i], err);
	return result;
}

void host_scan_list_git_dirs(struct strlist *out, const struct host_scan_repo *repo)
{
	static const char *const parts[] = { "refs", "reftable", "info", "hooks" };
	const char *const tops[] = { repo->own, repo->common };

	for (size_t i = text_equal(repo->own, repo->common); i < ARRAY_SIZE(tops); i++) {
		scoped_fd int dir = open(tops[i], O_PATH | O_DIRECTORY | O_CLOEXEC);
		scoped_strlist directories = { 0 };

		strlist_add(out, tops[i]);
		for (size_t j = 0; j < ARRAY_SIZE(parts); j++)
			tree_list_directories(&directories, dir, parts[j]);
		for (size_t j = 0; j < directories.count; j++)
			strlist_adopt(out, path_join(tops[i], directories.items[j]));
	}
}
