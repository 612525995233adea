#include "core/workspace/host_scan.h"

#include "core/secrets/known_values.h"
#include "core/store/directories.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/progress.h"
#include "core/workspace/host_scan_git.h"
#include "core/workspace/tree.h"

#define LARGE_FILES 1000
#define LARGE_BYTES (64 << 20)
#define NOTICES_MAX 10
/* The resolution of timestamps, on file systems with and without fractions of a second. */
#define TICK_NS (20 * NS_PER_MS)
#define COARSE_TICK_NS (2 * NS_PER_SECOND)

/* A directory that is waiting to be read, with the properties that its entries inherit. */
struct queued_dir {
	char *path;
	struct host_scan_repo *repo;
	enum hiding hiding; /* A hidden directory is only entered for its tracked files. */
	bool is_ignored;
};

struct dir_queue {
	struct queued_dir *items;
	size_t count, next;
};

struct scan_walk {
	struct host_scan *host_scan;
	bool with_large;
	dev_t state_device;
	struct dir_queue ordinary, ignored_tops;
	struct strlist git_paths;
	uint64_t bytes;
	uint64_t unlinkable_bytes; /* Files of another owner or device cannot be hard-linked. */
};

static PRINTF_LIKE(2, 3) void notice(struct host_scan *host_scan, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (host_scan->notices.count < NOTICES_MAX)
		strlist_adopt(&host_scan->notices, xvasprintf(format, arguments));
	else if (host_scan->notices.count == NOTICES_MAX)
		strlist_add(&host_scan->notices, "more paths are left out of the jail");
	va_end(arguments);
}

static bool is_readable(int dir, const char *name, const struct stat *status)
{
	mode_t needed = S_ISDIR(status->st_mode) ? S_IRUSR | S_IXUSR : S_IRUSR;

	return S_ISLNK(status->st_mode) ||
	       (status->st_uid == geteuid() && (status->st_mode & needed) == needed) ||
	       faccessat(dir, name, S_ISDIR(status->st_mode) ? R_OK | X_OK : R_OK, AT_EACCESS) == 0;
}

/* Returns whether the path is hidden, and sets what its children inherit. */
static bool check_hiding(struct host_scan *host_scan, struct queued_dir *current, bool is_dir)
{
	enum hiding matched =
		current->hiding == HIDING_EXEMPT
			? HIDING_NO_MATCH
			: snapshot_rules_hiding(host_scan->rules, current->path, is_dir);
	bool is_tracked;

	current->hiding = matched == HIDING_NO_MATCH ? current->hiding : matched;
	if (current->hiding != HIDING_HIDDEN)
		return false;
	is_tracked =
		!current->is_ignored && host_scan_repo_tracks(current->repo, current->path, is_dir);
	if (!is_tracked && strlist_has(&host_scan->rules->revealed, current->path)) {
		strlist_add(&host_scan->revealed, current->path);
		current->hiding = HIDING_EXEMPT;
		current->is_ignored = true; /* So no base or checkpoint stores its secrets. */
		return false;
	}
	strlist_add(is_tracked ? &host_scan->shown : &host_scan->hidden, current->path);
	return !is_tracked;
}

/*
 * A git directory under another name must not be copied as plain files, which would keep its
 * tokens.
 */
static bool is_relocated_git_dir(const struct host_scan *host_scan,
				 const struct queued_dir *current)
{
	const struct host_scan_repo *repo = current->repo;

	return repo->is_relocated && repo->git_dir &&
	       (text_equal(path_beneath(repo->own, host_scan->workspace), current->path) ||
		text_equal(path_beneath(repo->common, host_scan->workspace), current->path));
}

static unsigned int classify_file(struct scan_walk *walk, const struct queued_dir *current,
				  const struct stat *status, bool is_top)
{
	uint64_t size = (uint64_t)status->st_size,
		 limit = (uint64_t)walk->host_scan->rules->max_copy_bytes;
	char text[8];

	walk->bytes += size;
	if (status->st_dev != walk->state_device || status->st_uid != geteuid() ||
	    status->st_gid != getegid())
		walk->unlinkable_bytes += size;
	if (S_ISREG(status->st_mode) && *path_base(current->path) == '.' &&
	    current->hiding != HIDING_EXEMPT && known_values_is_dotenv(path_base(current->path)))
		strlist_add(&walk->host_scan->dotenvs, current->path);
	if (!is_top || size <= LARGE_BYTES)
		return 0;
	if (!limit || size <= limit)
		return ENTRY_LARGE;
	notice(walk->host_scan,
	       "the ignored file %s is left out of the jail, since it has %s; raise "
	       "snapshot.max_copy in a profile to bring it in",
	       current->path, text_size(text, size));
	return ENTRY_LARGE | ENTRY_LEFT_OUT;
}

static int visit(struct scan_walk *walk, struct dir_queue *queue, const struct queued_dir *parent,
		 int dir, const char *name, struct error *err)
{
	struct host_scan *host_scan = walk->host_scan;
	scoped_free char *path = path_join(parent->path, name);
	struct queued_dir current = { path, parent->repo, parent->hiding,
				      parent->is_ignored ||
					      table_has(&parent->repo->ignored, path) };
	unsigned int flags;
	bool is_top;
	struct stat status;

	if (fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : error_errno(err, "stat %s", path);
	if ((!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)) ||
	    text_starts(name, STAGING_PREFIX) ||
	    (S_ISDIR(status.st_mode) && is_relocated_git_dir(host_scan, &current)) ||
	    check_hiding(host_scan, &current, S_ISDIR(status.st_mode)))
		return 0;
	is_top = current.is_ignored && !parent->is_ignored;
	flags = current.is_ignored ? ENTRY_IGNORED : 0;
	if (!is_readable(dir, name, &status)) {
		notice(host_scan, "%s is left out of the jail, since you may not read it", path);
		flags |= ENTRY_LEFT_OUT;
	} else if (!S_ISDIR(status.st_mode)) {
		flags |= classify_file(walk, &current, &status, is_top);
	} else {
		queue = is_top ? &walk->ignored_tops : queue;
		current.path = xstrdup(path);
		*array_push(queue->items, queue->count) = current;
		if (is_top)
			return 0;
	}
	manifest_add(&host_scan->manifest, path, &status, flags);
	return 0;
}

/* The .git itself is listed last, by host_scan_add_git_dirs. */
static int enter_repository(struct scan_walk *walk, struct queued_dir *current, struct error *err)
{
	struct host_scan_repo *repo = *current->path ? NULL : current->repo;

	if (!repo && !current->is_ignored &&
	    host_scan_repo_add(&repo, walk->host_scan, current->path, err) < 0)
		return -1;
	current->repo = repo ? repo : current->repo;
	if (!repo || (!repo->is_plain && !repo->is_relocated))
		strlist_adopt(&walk->git_paths, path_join(current->path, ".git"));
	return 0;
}

static int read_next(struct scan_walk *walk, struct dir_queue *queue, struct error *err)
{
	struct queued_dir current = queue->items[queue->next++];
	scoped_fd int dir = file_open_beneath(walk->host_scan->sources->dir, current.path,
					      O_PATH | O_DIRECTORY, 0);
	scoped_strlist names = { 0 };

	progress_report("scanning the workspace", walk->host_scan->manifest.count, 0);
	if (progress_is_cancelled())
		return error_set(err, "it was interrupted");
	if (dir < 0 || file_list(dir, "", &names) < 0)
		return file_is_missing(errno) ? 0 : error_errno(err, "list %s", current.path);
	if (strlist_has(&names, ".git") && enter_repository(walk, &current, err) < 0)
		return -1;
	for (size_t i = 0; i < names.count; i++)
		if (!text_equal(names.items[i], ".git") &&
		    visit(walk, queue, &current, dir, names.items[i], err) < 0)
			return -1;
	return 0;
}

static void dir_queue_free(struct dir_queue *queue)
{
	for (size_t i = 0; i < queue->count; i++)
		free(queue->items[i].path);
	free(queue->items);
}

/* Returns the name of the limit that an ignored directory exceeds, or NULL. */
static const char *exceeded_limit(const struct scan_walk *walk, size_t files)
{
	const struct snapshot_rules *rules = walk->host_scan->rules;
	uint64_t copied = rules->hard_links ? walk->unlinkable_bytes : walk->bytes;

	return rules->max_files && files > (uint64_t)rules->max_files		   ? "max_files"
	       : rules->max_copy_bytes && copied > (uint64_t)rules->max_copy_bytes ? "max_copy"
										   : NULL;
}

static int walk_ignored(struct scan_walk *walk, struct queued_dir top, struct error *err)
{
	struct manifest *manifest = &walk->host_scan->manifest;
	const size_t first = manifest->count, first_git_path = walk->git_paths.count;
	scoped(dir_queue_free) struct dir_queue queue = { 0 };
	const char *limit = NULL;
	bool is_large = false;
	struct stat status;

	if (file_stat_beneath(walk->host_scan->sources->dir, top.path, &status) < 0)
		return file_is_missing(errno) ? 0 : error_errno(err, "stat %s", top.path);
	manifest_add(manifest, top.path, &status, ENTRY_IGNORED);
	top.path = xstrdup(top.path);
	*array_push(queue.items, queue.count) = top;
	walk->bytes = walk->unlinkable_bytes = 0;
	while (queue.next < queue.count && !limit && (walk->with_large || !is_large)) {
		if (read_next(walk, &queue, err) < 0)
			return -1;
		limit = exceeded_limit(walk, manifest->count - first);
		is_large =
			limit || manifest->count - first > LARGE_FILES || walk->bytes > LARGE_BYTES;
	}
	if (limit) {
		notice(walk->host_scan,
		       "the ignored directory %s is left out of the jail; raise snapshot.%s in a "
		       "profile to bring it in",
		       top.path, limit);
		manifest->entries[first].flags |= ENTRY_LEFT_OUT;
	}
	if (limit || (is_large && !walk->with_large)) {
		manifest->count = first + 1;
		while (walk->git_paths.count > first_git_path)
			free(walk->git_paths.items[--walk->git_paths.count]);
	}
	for (size_t i = first; is_large && i < manifest->count; i++)
		manifest->entries[i].flags |= ENTRY_LARGE;
	return 0;
}

/*
 * Sorts the manifest, marks racy entries, and lets git's files inherit ENTRY_IGNORED and
 * ENTRY_LARGE.
 */
static void finish_flags(struct host_scan *host_scan)
{
	struct manifest *manifest = &host_scan->manifest;

	manifest_sort(manifest);
	for (struct manifest_entry *entry = manifest->entries;
	     entry && entry < manifest->entries + manifest->count; entry++) {
		int64_t tick = entry->ctime % NS_PER_SECOND ? TICK_NS : COARSE_TICK_NS;

		if (entry->flags & ENTRY_GIT) {
			scoped_free char *above = path_parent(manifest_path(manifest, entry));
			const struct manifest_entry *parent = manifest_find(manifest, above);

			entry->flags |= parent ? parent->flags & (ENTRY_IGNORED | ENTRY_LARGE) : 0;
		}
		if (!(entry->flags & ENTRY_LARGE) && entry->ctime > host_scan->time - tick)
			entry->flags |= ENTRY_RACY;
	}
}

static int walk_all(struct scan_walk *walk, struct error *err)
{
	struct host_scan *host_scan = walk->host_scan;
	scoped_free char *state = directory_state(err);
	struct queued_dir top = { 0 };
	struct stat status;

	if (!state || host_scan_repo_add(&top.repo, host_scan, "", err) < 0)
		return -1;
	walk->state_device = stat(state, &status) == 0 ? status.st_dev : 0;
	top.path = xstrdup("");
	*array_push(walk->ordinary.items, walk->ordinary.count) = top;
	while (walk->ordinary.next < walk->ordinary.count)
		if (read_next(walk, &walk->ordinary, err) < 0)
			return -1;
	for (size_t i = 0; i < walk->ignored_tops.count; i++)
		if (walk_ignored(walk, walk->ignored_tops.items[i], err) < 0)
			return -1;
	if (host_scan_add_git_dirs(host_scan, &walk->git_paths, err) < 0)
		return -1;
	finish_flags(host_scan);
	return 0;
}

int host_scan_take(struct host_scan *host_scan, const char *workspace,
		   const struct snapshot_rules *rules, bool with_large, struct error *err)
{
	struct scan_walk walk = { host_scan, .with_large = with_large };
	int dir = open(workspace, O_PATH | O_DIRECTORY | O_CLOEXEC), result;

	*host_scan = (struct host_scan){ workspace, rules, .time = clock_now() };
	if (dir < 0)
		return error_errno(err, "open the workspace %s", workspace);
	*array_push(host_scan->sources, host_scan->source_count) =
		(struct host_scan_source){ dir, xstrdup("") };
	result = walk_all(&walk, err);
	dir_queue_free(&walk.ordinary);
	dir_queue_free(&walk.ignored_tops);
	strlist_free(&walk.git_paths);
	return result;
}

int host_scan_is_current(const struct host_scan *host_scan, struct error *err)
{
	for (size_t i = 0; i < host_scan->repo_count; i++) {
		const struct host_scan_repo *repo = host_scan->repos[i];
		scoped_repo_state now = { 0 };

		if (repo->is_plain)
			continue;
		if (repo_read_state(&now, &repo->host, err) < 0)
			return -1;
		if (!repo_state_equal(&now, &repo->state))
			return 0;
	}
	return 1;
}

void host_scan_list_watched(struct strlist *out, const struct host_scan *host_scan)
{
	strlist_add(out, host_scan->workspace);
	manifest_foreach(entry, &host_scan->manifest) {
		const char *path = manifest_path(&host_scan->manifest, entry);

		if (S_ISDIR(entry->mode) &&
		    !(entry->flags & (ENTRY_LARGE | ENTRY_LEFT_OUT | ENTRY_GIT)))
			strlist_adopt(out, path_join(host_scan->workspace, path));
	}
	/* Hidden directories are watched so that new secrets in them become known. */
	for (size_t i = 0; i < host_scan->hidden.count; i++)
		strlist_adopt(out, path_join(host_scan->workspace, host_scan->hidden.items[i]));
	for (size_t i = 0; i < host_scan->repo_count; i++)
		if (!host_scan->repos[i]->is_plain)
			host_scan_list_git_dirs(out, host_scan->repos[i]);
}

int host_scan_locate(const struct host_scan *host_scan, const struct manifest_entry *entry,
		     const char **path)
{
	const struct host_scan_source *source = &host_scan->sources[entry->source];

	*path = path_beneath(manifest_path(&host_scan->manifest, entry), source->prefix);
	return source->dir;
}

void host_scan_free(struct host_scan *host_scan)
{
	manifest_free(&host_scan->manifest);
	for (size_t i = 0; i < host_scan->source_count; i++) {
		close(host_scan->sources[i].dir);
		free(host_scan->sources[i].prefix);
	}
	for (size_t i = 0; i < host_scan->repo_count; i++)
		host_scan_repo_free(host_scan->repos[i]);
	free(host_scan->sources);
	free(host_scan->repos);
	git_settings_free(&host_scan->settings);
	strlist_free(&host_scan->hidden);
	strlist_free(&host_scan->shown);
	strlist_free(&host_scan->revealed);
	strlist_free(&host_scan->dotenvs);
	strlist_free(&host_scan->notices);
	*host_scan = (struct host_scan){ 0 };
}
