#include "core/workspace/frozen.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/xattr.h>

#include "core/store/directories.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/process.h"
#include "core/util/progress.h"
#include "core/util/table.h"

#define TREE "tree"
#define MANIFEST "manifest"
#define DRAFT "draft"
#define OPAQUE_ATTRIBUTE "user.overlay.opaque"
#define ENTRY_OPAQUE (1 << 15)
#define RACY_NS (20 * NS_PER_MS) /* Two ticks of the slowest clock that stamps files. */
#define ENTRY_COST_BYTES 4096
#define DELTA_SHARE_MAX 8 /* Each user of a layer copies up to an eighth of its size again. */

struct freezer {
	const struct freeze_spec *spec;
	int source;
	struct manifest now;
	struct table searched; /* The status of each directory that is not in `now` yet. */
	/* The newest layer of the cache, if there is one. */
	struct manifest then;
	int tree;
};

static void freezer_free(struct freezer *self)
{
	close_fd(&self->source);
	close_fd(&self->tree);
	manifest_free(&self->now);
	manifest_free(&self->then);
	table_free(&self->searched, free);
}

static void add_parents(struct freezer *self, const char *path)
{
	scoped_free char *above = xstrdup(path);

	while (tree_go_up(above)) {
		scoped_free struct stat *status = table_remove(&self->searched, above);

		if (!status)
			return;
		manifest_add(&self->now, above, status, 0);
	}
}

static int visit(void *context, const struct tree_entry *entry, struct error *err)
{
	struct freezer *self = context;
	const enum freeze_choice choice = self->spec->choose(self->spec->context, entry);
	const mode_t mode = entry->status.st_mode;
	unsigned int flags = 0;

	if (progress_is_cancelled())
		return error_set(err, "it was interrupted");
	if (choice == FREEZE_SEARCH && S_ISDIR(mode)) {
		struct stat *copy = xcalloc(1, sizeof(*copy));

		*copy = entry->status;
		free(table_put(&self->searched, entry->path, copy));
		return 1;
	}
	/* A socket is useless without the process that listens on it. */
	if (choice != FREEZE_TAKE || S_ISSOCK(mode))
		return 0;
	if (S_ISDIR(mode) && tree_is_opaque(entry->dir, entry->name))
		flags = ENTRY_OPAQUE;
	else if (S_ISREG(mode) &&
		 clock_now() - clock_from_timespec(entry->status.st_ctim) < RACY_NS)
		flags = ENTRY_RACY;
	add_parents(self, entry->path);
	manifest_add(&self->now, entry->path, &entry->status, flags);
	return 1;
}

/* Whether the newest layer has this entry as it is now. */
static bool is_frozen(const struct freezer *self, const struct manifest_entry *entry)
{
	const struct manifest_entry *old =
		manifest_find(&self->then, manifest_path(&self->now, entry));

	if (!old || old->mode != entry->mode || old->flags != entry->flags ||
	    old->flags & ENTRY_RACY)
		return false;
	/* An overlay's whiteouts are links to one inode, whose ctime changes with each new one. */
	return S_ISCHR(entry->mode) || (old->inode == entry->inode && old->size == entry->size &&
					old->mtime == entry->mtime && old->ctime == entry->ctime);
}

/* An upper layer can add and replace files. After any other change, a new layer is simpler. */
static bool is_reusable(const struct freezer *self)
{
	uint64_t all = 0, changed = 0;

	manifest_foreach(old, &self->then) {
		const struct manifest_entry *entry =
			manifest_find(&self->now, manifest_path(&self->then, old));

		if (!entry || (entry->mode ^ old->mode) & S_IFMT ||
		    (entry->flags ^ old->flags) & ENTRY_OPAQUE)
			return false;
	}
	manifest_foreach(entry, &self->now) {
		uint64_t cost = ENTRY_COST_BYTES + (uint64_t)entry->size;

		all += cost;
		changed += is_frozen(self, entry) ? 0 : cost;
	}
	return self->tree >= 0 && changed <= all / DELTA_SHARE_MAX;
}

/* Keeps the holes, because a sparse file may be larger than the disk. */
static int copy_sparse(int from, int to, off_t size)
{
	off_t at = 0, end;

	while ((at = lseek(from, at, SEEK_DATA)) >= 0 && at < size) {
		if ((end = lseek(from, at, SEEK_HOLE)) < 0 || lseek(to, at, SEEK_SET) < 0)
			break;
		for (ssize_t sent = 1; sent && at < end;)
			if ((sent = sendfile(to, from, &at, (size_t)(end - at))) < 0)
				return -1;
	}
	return at < size && errno != ENXIO ? -1 : ftruncate(to, size);
}

static int copy_content(int from, int to, const struct stat *status)
{
	if (status->st_blocks * 512 >= status->st_size)
		return copy_bytes(from, to);
	return copy_reflink(from, to) == 0 ? 0 : copy_sparse(from, to, status->st_size);
}

/* The jail may have removed or replaced the file since the walk, and it is then left out. */
static int copy_file(int source, const char *path, int parent, struct manifest_entry *entry)
{
	const struct timespec time = clock_to_timespec(entry->mtime);
	const struct timespec times[] = { time, time };
	scoped_fd int handle = tree_find(source, path);
	scoped_fd int from = -1, to = -1;
	scoped_free char *target = NULL;
	const char *name = path_base(path);
	struct stat status;

	if (handle < 0 && !file_is_missing(errno))
		return -1;
	if (handle < 0 || fstat(handle, &status) < 0 || (status.st_mode ^ entry->mode) & S_IFMT) {
		entry->flags |= ENTRY_RACY;
		return 0;
	}
	if (S_ISLNK(entry->mode)) {
		target = file_read_link(handle, "");
		if (!target || symlinkat(target, parent, name) < 0)
			return -1;
		return utimensat(parent, name, times, AT_SYMLINK_NOFOLLOW);
	}
	if (S_ISFIFO(entry->mode))
		return mkfifoat(parent, name, 0) < 0 ||
				       fchmodat(parent, name, entry->mode & 0777, 0) < 0
			       ? -1
			       : utimensat(parent, name, times, 0);
	from = tree_read(handle);
	to = file_open_beneath(parent, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
	if (from < 0 || to < 0 || copy_content(from, to, &status) < 0 ||
	    fchmod(to, entry->mode & 0777) < 0 || futimens(to, times) < 0)
		return -1;
	return close(take_fd(&to));
}

/* A hard link is safe only between layers, because nothing writes to those. Sets errno. */
static int put_entry(const struct freezer *self, struct manifest_entry *entry, int to,
		     bool is_layer)
{
	const char *path = manifest_path(&self->now, entry), *name = path_base(path);
	scoped_fd int parent = file_make_parent(to, path, 0700);
	scoped_fd int other = -1;

	if (parent < 0)
		return -1;
	/* The only device that a jail can make is a whiteout. */
	if (S_ISCHR(entry->mode))
		return mknodat(parent, name, S_IFCHR, 0);
	if (S_ISDIR(entry->mode)) {
		other = file_make_dirs(parent, name, 0700);
		/* An opaque directory in the upper layer would hide the frozen one too. */
		if (other >= 0 && entry->flags & ENTRY_OPAQUE &&
		    (is_layer || !manifest_find(&self->then, path)))
			return setxattr(FD_PATH(other), OPAQUE_ATTRIBUTE, "y", 1, 0);
		return MIN(other, 0);
	}
	if (is_layer && is_frozen(self, entry))
		other = file_open_parent(self->tree, path);
	if (other >= 0 && linkat(other, name, parent, name, 0) == 0)
		return 0;
	return copy_file(self->source, path, parent, entry);
}

/* Fills a new layer with every entry, or an upper layer with those that the newest one lacks. */
static int put_entries(struct freezer *self, int to, bool is_layer, struct error *err)
{
	struct manifest *now = &self->now;

	for (size_t i = 0; i < now->count; i++) {
		progress_report("copying what the session installed", i, now->count);
		if (progress_is_cancelled())
			return error_set(err, "it was interrupted");
		if ((is_layer || !is_frozen(self, &now->entries[i])) &&
		    put_entry(self, &now->entries[i], to, is_layer) < 0)
			return error_errno(err, "copy %s", manifest_path(now, &now->entries[i]));
	}
	return 0;
}

/* Children come first, because a parent may lose its owner's permissions. */
static int finish_directories(const struct manifest *all, int to, mode_t added, struct error *err)
{
	for (size_t i = all->count; i--;) {
		const struct manifest_entry *entry = &all->entries[i];
		const struct timespec time = clock_to_timespec(entry->mtime);
		const struct timespec times[] = { time, time };
		const char *path = manifest_path(all, entry);
		scoped_fd int dir = -1;

		if (!S_ISDIR(entry->mode))
			continue;
		dir = file_open_beneath(to, path, O_RDONLY | O_DIRECTORY, 0);
		if (dir < 0 ? errno != ENOENT
			    : fchmod(dir, (entry->mode & 03777) | added) < 0 ||
				      futimens(dir, times) < 0)
			return error_errno(err, "copy %s", path);
	}
	return 0;
}

static int fill(struct freezer *self, int to, bool is_layer, struct error *err)
{
	return put_entries(self, to, is_layer, err) < 0
		       ? -1
		       : finish_directories(&self->now, to, S_IRWXU, err);
}

/* Layers are not flushed to disk, so their names start with the boot's id. Returns one, or NULL. */
static char *open_newest(struct freezer *self, int cache, const char *boot)
{
	scoped_strlist names = { 0 };
	struct error unused;

	file_list(cache, "", &names);
	for (size_t i = names.count; i--;) {
		scoped_fd int dir = file_open_beneath(cache, names.items[i], O_PATH, 0);

		if (!text_starts(names.items[i], boot) ||
		    manifest_load(&self->then, dir, MANIFEST, &unused) < 0)
			continue;
		self->tree = file_open_beneath(dir, TREE, O_PATH | O_DIRECTORY, 0);
		return xstrdup(names.items[i]);
	}
	return NULL;
}

static int add_layer(struct freezer *self, int cache, const char *name, struct error *err)
{
	scoped_fd int tree = -1;
	struct error later;

	if (file_remove_tree(cache, DRAFT, err) < 0)
		return -1;
	tree = file_make_dirs(cache, DRAFT "/" TREE, 0700);
	if (tree < 0)
		return error_errno(err, "make a directory");
	if (fill(self, tree, true, err) < 0 ||
	    manifest_save(&self->now, cache, DRAFT "/" MANIFEST, err) < 0) {
		file_remove_tree(cache, DRAFT, &later);
		return -1;
	}
	return renameat(cache, DRAFT, cache, name) < 0 ? error_errno(err, "rename the copy") : 0;
}

/* The caller has locked the cache. A layer is renamed first, so none is found half deleted. */
static void remove_unused(int cache)
{
	scoped_strlist names = { 0 };
	struct error ignored;

	file_remove_tree(cache, DRAFT, &ignored);
	file_list(cache, "", &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_fd int lock = directory_lock(cache, names.items[i], LOCK_EX | LOCK_NB);

		if (lock >= 0 && renameat(cache, names.items[i], cache, DRAFT) == 0)
			file_remove_tree(cache, DRAFT, &ignored);
	}
}

static int take_from_cache(struct frozen *out, struct freezer *self, struct error *err)
{
	const struct freeze_spec *spec = self->spec;
	scoped_free char *key =
		xasprintf("%s.%zu.%s", spec->session->id, spec->session->index, spec->name);
	scoped_free char *state = directory_state(err), *boot = process_boot_id(), *name = NULL;
	scoped_fd int all = state ? directory_open_state(FROZEN_LAYERS, err) : -1;
	scoped_fd int cache = -1;

	if (all < 0)
		return -1;
	if (mkdirat(all, key, 0700) == 0 || errno == EEXIST)
		cache = directory_lock(all, key, LOCK_EX);
	if (cache < 0)
		return error_errno(err, "lock " FROZEN_LAYERS "/%s", key);
	name = open_newest(self, cache, boot);
	if (is_reusable(self)) {
		if (fill(self, spec->upper, false, err) < 0)
			return -1;
	} else {
		free(name);
		name = xasprintf("%s.%016" PRIx64, boot, (uint64_t)clock_now());
		if (add_layer(self, cache, name, err) < 0)
			return -1;
	}
	if ((out->lock = directory_lock(cache, name, LOCK_SH)) < 0)
		return error_errno(err, "lock the copy");
	out->path = xasprintf("%s/" FROZEN_LAYERS "/%s/%s/" TREE, state, key, name);
	remove_unused(cache);
	return 0;
}

static int scan(struct freezer *self, int dir, struct error *err)
{
	self->source = tree_find(dir, self->spec->name);
	if (self->source < 0)
		return errno == ENOENT ? 0 : error_errno(err, "open %s", self->spec->name);
	if (tree_walk(self->source, "", visit, self, err) < 0)
		return -1;
	manifest_sort(&self->now);
	return 0;
}

int frozen_take(struct frozen *out, const struct freeze_spec *spec, struct error *err)
{
	scoped(freezer_free) struct freezer self = { spec, .source = -1, .tree = -1 };

	if (scan(&self, spec->session->dir, err) < 0)
		return -1;
	return self.now.count ? take_from_cache(out, &self, err) : 0;
}

int frozen_copy(int dir, const struct freeze_spec *spec, struct error *err)
{
	scoped(freezer_free) struct freezer self = { spec, .source = -1, .tree = -1 };

	return scan(&self, dir, err) < 0 ? -1 : fill(&self, spec->upper, false, err);
}

/* Takes an entry out of the copy unless it is up to date. Returns whether the jail changed it. */
static int drop_if_stale(const struct freezer *self, const struct manifest_entry *old,
			 struct error *err)
{
	const char *path = manifest_path(&self->then, old);
	const struct manifest_entry *entry = manifest_find(&self->now, path);
	const bool stays = entry && S_ISDIR(old->mode) && S_ISDIR(entry->mode);
	scoped_fd int dir = -1;

	if (entry && is_frozen(self, entry))
		return 0;
	if (!stays) {
		dir = file_open_parent(self->spec->upper, path);
		if (dir >= 0 && file_remove_tree(dir, path_base(path), err) < 0)
			return -1;
	} else if ((entry->flags ^ old->flags) & ENTRY_OPAQUE) {
		dir = file_open_beneath(self->spec->upper, path, O_RDONLY | O_DIRECTORY, 0);
		if ((old->flags & ENTRY_OPAQUE ? fremovexattr(dir, OPAQUE_ATTRIBUTE)
					       : fsetxattr(dir, OPAQUE_ATTRIBUTE, "y", 1, 0)) < 0)
			return error_errno(err, "copy %s", path);
	}
	/* The ctime says nothing here, because reading an unreadable file changes it. */
	return !entry || entry->inode != old->inode || entry->size != old->size ||
	       entry->mtime != old->mtime;
}

int frozen_mirror(struct manifest *copied, int dir, const struct freeze_spec *spec,
		  struct error *err)
{
	scoped(freezer_free) struct freezer self = { spec, .source = -1, .then = *copied,
						     .tree = -1 };
	bool has_changed;

	*copied = (struct manifest){ 0 };
	if (scan(&self, dir, err) < 0)
		return -1;
	has_changed = self.now.count != self.then.count;
	manifest_foreach(old, &self.then) {
		int result = drop_if_stale(&self, old, err);

		if (result < 0)
			return -1;
		has_changed |= result;
	}
	if (put_entries(&self, spec->upper, false, err) < 0)
		return -1;
	*copied = self.now;
	self.now = (struct manifest){ 0 };
	return has_changed;
}

int frozen_finish_mirror(const struct manifest *copied, int copy, struct error *err)
{
	return finish_directories(copied, copy, 0, err);
}

void frozen_release(struct frozen *self)
{
	free(self->path);
	self->path = NULL;
	close_fd(&self->lock);
}

void frozen_collect(void)
{
	struct error ignored;
	scoped_fd int state = directory_open_state("", &ignored);
	scoped_strlist keys = { 0 };

	file_list(state, FROZEN_LAYERS, &keys);
	for (size_t i = 0; i < keys.count; i++) {
		scoped_free char *session =
			xasprintf(SESSION_ALL "/%.*s", SESSION_ID_LENGTH, keys.items[i]);
		scoped_free char *path = path_join(FROZEN_LAYERS, keys.items[i]);
		scoped_fd int cache = file_exists(state, session)
					      ? -1
					      : directory_lock(state, path, LOCK_EX | LOCK_NB);

		if (cache < 0)
			continue;
		remove_unused(cache);
		unlinkat(state, path, AT_REMOVEDIR);
	}
}
