#include "core/workspace/snapshot_build.h"

#include <stdatomic.h>

#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/progress.h"
#include "core/util/worker.h"
#include "core/workspace/git_files.h"

#define BATCH_FILES 256

struct build {
	int tree;
	struct host_scan *host_scan;
	const struct snapshot *previous;
	/* Git's files come first, because they are the most likely to change. */
	struct manifest_entry **files;
	size_t count;
	atomic_size_t next, done;
	atomic_bool git_changed, has_failed;
	struct error *err; /* Written by whoever sets has_failed. */
};

/* Caches the source and target directories of the last file, which the next file usually shares. */
struct parents {
	char *path;
	uint16_t source;
	int from, to;
};

static void parents_close(struct parents *parents)
{
	free(parents->path);
	close_fd(&parents->from);
	close_fd(&parents->to);
}

static int open_parents(struct parents *parents, const struct build *build,
			const struct manifest_entry *entry)
{
	const char *within, *path = manifest_path(&build->host_scan->manifest, entry);
	int source = host_scan_locate(build->host_scan, entry, &within);
	char *parent = path_parent(path);

	if (text_equal(parent, parents->path) && entry->source == parents->source &&
	    parents->to >= 0) {
		free(parent);
		return 0;
	}
	parents_close(parents);
	*parents = (struct parents){ parent, entry->source, file_open_parent(source, within), -1 };
	parents->to = parents->from < 0 ? -1 : file_make_dirs(build->tree, parent, 0700);
	return parents->to < 0 ? -1 : 0;
}

static int set_mtime(int dir, const char *name, int64_t mtime)
{
	const struct timespec time = clock_to_timespec(mtime), both[] = { time, time };

	return name ? utimensat(dir, name, both, AT_SYMLINK_NOFOLLOW) : futimens(dir, both);
}

/* An overlay cannot copy up a file of another owner or group. */
static bool link_from_host(const struct build *build, const struct parents *parents,
			   const char *path, const struct manifest_entry *entry)
{
	const char *name = path_base(path);
	struct stat status;

	if (!build->host_scan->rules->hard_links || git_files_is_rewritten(path, entry) ||
	    !(entry->flags & ENTRY_GIT_OBJECT ||
	      (entry->flags & ENTRY_LARGE && !(entry->flags & ENTRY_GIT) &&
	       entry_is_in_large_directory(&build->host_scan->manifest, entry))))
		return false;
	return fstatat(parents->from, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
	       status.st_gid == getegid() && linkat(parents->from, name, parents->to, name, 0) == 0;
}

static bool link_from_previous(const struct build *build, const struct parents *parents,
			       const char *path, struct manifest_entry *entry)
{
	const struct manifest_entry *old =
		build->previous ? snapshot_find(build->previous, path) : NULL;

	if (!old || !entry_is_unchanged(old, entry) ||
	    linkat(snapshot_tree(build->previous, old), path, parents->to, path_base(path), 0) < 0)
		return false;
	entry->flags |= old->flags & ENTRY_LINKED;
	return true;
}

/* The entry keeps its timestamps from before the copy, so that a sync notices a concurrent save. */
static int copy_file(struct build *build, const struct parents *parents, const char *path,
		     struct manifest_entry *entry)
{
	const char *name = path_base(path);
	bool is_rewritten = git_files_is_rewritten(path, entry);
	scoped_fd int from = file_open_regular(parents->from, name);
	scoped_fd int rewritten =
		from >= 0 && is_rewritten ? git_files_open(build->host_scan, entry) : -1;
	scoped_fd int to = -1;
	struct stat status;

	if (from < 0 || (is_rewritten && rewritten < 0))
		return -1;
	to = openat(parents->to, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (to < 0 || copy_bytes(is_rewritten ? rewritten : from, to) < 0 ||
	    fchmod(to, (entry->mode & 0777) | S_IRUSR) < 0 || fstat(from, &status) < 0 ||
	    set_mtime(to, NULL, clock_from_timespec(status.st_mtim)) < 0)
		return -1;
	if (status.st_ino != entry->inode || clock_from_timespec(status.st_mtim) != entry->mtime ||
	    status.st_size != entry->size || entry->flags & ENTRY_RACY) {
		if (entry->flags & ENTRY_GIT && status.st_ino != entry->inode)
			build->git_changed = true;
		entry->flags |= ENTRY_RACY;
		entry->size = fstat(to, &status) == 0 ? status.st_size : entry->size;
	}
	return close(take_fd(&to));
}

static int copy_symlink(const struct parents *parents, const char *name,
			struct manifest_entry *entry)
{
	scoped_free char *target = file_read_link(parents->from, name);

	if (!target || symlinkat(target, parents->to, name) < 0)
		return -1;
	entry->size = (int64_t)strlen(target);
	return set_mtime(parents->to, name, entry->mtime);
}

/* Reflinks are as cheap as hard links, and do not change with the host's file. */
static bool has_reflinks(const struct parents *parents, const char *name)
{
	static _Thread_local enum { UNKNOWN, YES, NO } answer;
	scoped_fd int from = answer ? -1 : file_open_regular(parents->from, name);
	scoped_fd int to =
		from < 0 ? -1 : openat(parents->to, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);

	if (to >= 0)
		answer = copy_reflink(from, to) == 0 ? YES : NO;
	return answer == YES;
}

static int store(struct build *build, struct parents *parents, struct manifest_entry *entry)
{
	const char *path = manifest_path(&build->host_scan->manifest, entry);

	if (open_parents(parents, build, entry) < 0)
		return -1;
	if (link_from_previous(build, parents, path, entry))
		return 0;
	if (S_ISLNK(entry->mode))
		return copy_symlink(parents, path_base(path), entry);
	if (entry->flags & (ENTRY_LARGE | ENTRY_GIT_OBJECT) &&
	    !has_reflinks(parents, path_base(path)) &&
	    link_from_host(build, parents, path, entry)) {
		entry->flags |= ENTRY_LINKED;
		return 0;
	}
	return copy_file(build, parents, path, entry);
}

static void store_batch(struct build *build, struct parents *parents, size_t first)
{
	for (size_t i = first; i < MIN(first + BATCH_FILES, build->count) && !build->has_failed;
	     i++) {
		struct manifest_entry *entry = build->files[i];

		progress_report("taking a snapshot of the workspace", build->done++, build->count);
		if (progress_is_cancelled() && !atomic_exchange(&build->has_failed, true))
			error_set(build->err, "it was interrupted");
		if (store(build, parents, entry) == 0)
			continue;
		/* The file was deleted or changed its type. The first sync will pick that up. */
		if (file_is_missing(errno) || errno == EISDIR || errno == EINVAL) {
			entry->flags |= ENTRY_LEFT_OUT;
			if (entry->flags & ENTRY_GIT)
				build->git_changed = true;
		} else if (!atomic_exchange(&build->has_failed, true)) {
			error_errno(build->err, "copy %s",
				    manifest_path(&build->host_scan->manifest, entry));
		}
	}
}

static void store_files(void *context)
{
	struct build *build = context;
	scoped(parents_close) struct parents parents = { .from = -1, .to = -1 };

	for (size_t first; (first = atomic_fetch_add(&build->next, BATCH_FILES)) < build->count;)
		store_batch(build, &parents, first);
}

static void choose_files(struct build *build, const struct snapshot *full, unsigned int git_flag)
{
	struct manifest *manifest = &build->host_scan->manifest;

	for (size_t i = 0; i < manifest->count; i++) {
		struct manifest_entry *entry = &manifest->entries[i];
		const struct manifest_entry *old;

		if ((entry->flags & ENTRY_GIT) != git_flag || entry->flags & ENTRY_LEFT_OUT)
			continue;
		old = full ? snapshot_find(full, manifest_path(manifest, entry)) : NULL;
		if (old && entry_is_unchanged(old, entry)) {
			entry->flags |= old->flags & ENTRY_LINKED;
			continue;
		}
		entry->flags |= ENTRY_IN_DELTA;
		if (!S_ISDIR(entry->mode))
			*array_push(build->files, build->count) = entry;
	}
}

static int add_whiteouts(const struct build *build, const struct snapshot *full, struct error *err)
{
	const struct snapshot now = { .manifest = build->host_scan->manifest };

	manifest_foreach(entry, &full->manifest) {
		const char *path = manifest_path(&full->manifest, entry);
		scoped_free char *above = NULL;
		const struct manifest_entry *parent;
		scoped_fd int dir = -1;

		if (entry->flags & ENTRY_LEFT_OUT || snapshot_find(&now, path))
			continue;
		above = path_parent(path);
		parent = snapshot_find(&now, above);
		if (*above && (!parent || !S_ISDIR(parent->mode)))
			continue;
		dir = file_make_dirs(build->tree, above, 0700);
		if (dir < 0 || mknodat(dir, path_base(path), S_IFCHR, 0) < 0)
			return error_errno(err, "mark %s as deleted", path);
	}
	return 0;
}

/* An overlay shows the mode and mtime of the uppermost directory with that name. */
static int finish_directories(const struct build *build, struct error *err)
{
	const struct manifest *manifest = &build->host_scan->manifest;

	for (size_t i = manifest->count; i--;) {
		const struct manifest_entry *entry = &manifest->entries[i];
		const char *path = manifest_path(manifest, entry);
		scoped_fd int made = -1, dir = -1;

		if (!S_ISDIR(entry->mode) || entry->flags & ENTRY_LEFT_OUT)
			continue;
		if (entry->flags & ENTRY_IN_DELTA)
			made = file_make_dirs(build->tree, path, 0700);
		if (entry->flags & ENTRY_IN_DELTA && made < 0)
			return error_errno(err, "make the directory %s", path);
		dir = file_open_beneath(build->tree, path, O_RDONLY | O_DIRECTORY, 0);
		if (dir < 0 && !(entry->flags & ENTRY_IN_DELTA) && errno == ENOENT)
			continue;
		if (dir < 0 || fchmod(dir, (entry->mode & 0777) | S_IRWXU) < 0 ||
		    set_mtime(dir, NULL, entry->mtime) < 0)
			return error_errno(err, "copy the directory %s", path);
	}
	return 0;
}

int snapshot_build(int tree, struct host_scan *host_scan, const struct snapshot *full,
		   const struct snapshot *previous, struct error *err)
{
	struct build build = { tree, host_scan, previous, .err = err };

	choose_files(&build, full, ENTRY_GIT);
	choose_files(&build, full, 0);
	workers_spread(build.count, BATCH_FILES, store_files, &build);
	free(build.files);
	if (build.has_failed || (full && add_whiteouts(&build, full, err) < 0) ||
	    finish_directories(&build, err) < 0)
		return -1;
	return !build.git_changed;
}
