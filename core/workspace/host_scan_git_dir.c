#include "core/workspace/host_scan_git_dir.h"

#include <fnmatch.h>

#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/git_path.h"
#include "core/workspace/host_scan_repo.h"
#include "core/workspace/tree.h"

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
	if (host_scan_repo_list_alternates(&alternates, repo, err) < 0)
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

struct watched {
	struct strlist *out;
	const char *top;
};

static int add_watched(void *context, const struct tree_entry *entry, struct error *err UNUSED)
{
	const struct watched *watched = context;

	if (S_ISDIR(entry->status.st_mode))
		strlist_adopt(watched->out, path_join(watched->top, entry->path));
	return 1;
}

void host_scan_list_git_dirs(struct strlist *out, const struct host_scan_repo *repo)
{
	static const char *const parts[] = { "refs", "reftable", "info", "hooks" };
	const char *const tops[] = { repo->own, repo->common };
	struct error ignored;

	for (size_t i = text_equal(repo->own, repo->common); i < ARRAY_SIZE(tops); i++) {
		scoped_fd int dir = open(tops[i], O_PATH | O_DIRECTORY | O_CLOEXEC);

		strlist_add(out, tops[i]);
		for (size_t j = 0; j < ARRAY_SIZE(parts); j++) {
			strlist_adopt(out, path_join(tops[i], parts[j]));
			tree_walk_as_is(dir, parts[j], add_watched,
					&(struct watched){ out, tops[i] }, &ignored);
		}
	}
}
