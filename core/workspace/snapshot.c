#include "core/workspace/snapshot.h"

#include "core/store/directories.h"
#include "core/util/clock.h"
#include "core/util/file.h"

static int add_layer(struct snapshot *self, const char *state, const char *id, struct error *err)
{
	scoped_free char *path = xasprintf("%s/" SNAPSHOTS "/%s/" SNAPSHOT_TREE, state, id);
	int tree = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (tree < 0)
		return error_errno(err, "open " SNAPSHOT_TREE);
	self->trees[self->layers.count] = tree;
	strlist_add(&self->layers, path);
	return 0;
}

int snapshot_open(struct snapshot *self, const char *id, struct error *err)
{
	scoped_free char *state = directory_state(err);
	scoped_free char *path = state ? xasprintf("%s/" SNAPSHOTS "/%s", state, id) : NULL;
	scoped_fd int dir = path ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	scoped_json *description = NULL;

	*self = (struct snapshot){ .id = xstrdup(id) };
	if (!path)
		return -1;
	if (dir < 0)
		return error_errno(err, "open the snapshot %s", path);
	description = json_read(dir, SNAPSHOT_DESCRIPTION, err);
	self->full = field_bytes(description, "full");
	if (!description || manifest_load(&self->manifest, dir, SNAPSHOT_MANIFEST, err) < 0 ||
	    add_layer(self, state, id, err) < 0 ||
	    (self->full && add_layer(self, state, self->full, err) < 0))
		return error_wrap(err, "the snapshot %s", path);
	return 0;
}

void snapshot_close(struct snapshot *self)
{
	for (size_t i = 0; i < self->layers.count; i++)
		close(self->trees[i]);
	free(self->id);
	free(self->full);
	manifest_free(&self->manifest);
	strlist_free(&self->layers);
	*self = (struct snapshot){ 0 };
}

const struct manifest_entry *snapshot_find(const struct snapshot *self, const char *path)
{
	const struct manifest_entry *entry = manifest_find(&self->manifest, path);

	return entry && !(entry->flags & ENTRY_LEFT_OUT) ? entry : NULL;
}

int snapshot_tree(const struct snapshot *self, const struct manifest_entry *entry)
{
	return self->trees[self->full && !(entry->flags & ENTRY_IN_DELTA)];
}

/* Git's own files may have been rewritten, so they only have to be non-empty. */
static bool has_its_size(const struct manifest_entry *entry, const struct stat *status)
{
	return (entry->flags & (ENTRY_GIT | ENTRY_GIT_OBJECT)) == ENTRY_GIT
		       ? status->st_size || !entry->size
		       : status->st_size == entry->size;
}

int snapshot_open_file(const struct snapshot *self, const char *path, struct error *err)
{
	const struct manifest_entry *entry = snapshot_find(self, path);
	scoped_fd int fd = -1;
	struct stat status;

	if (!entry)
		return error_set(err, "the snapshot has no %s", path);
	fd = file_open_content(snapshot_tree(self, entry), path, S_ISLNK(entry->mode));
	if (fd < 0 || fstat(fd, &status) < 0)
		return error_errno(err, "read %s from the snapshot %s", path, self->id);
	if ((entry->flags & (ENTRY_LINKED | ENTRY_GIT_OBJECT)) == ENTRY_LINKED &&
	    (status.st_size != entry->size ||
	     clock_from_timespec(status.st_mtim) != entry->mtime)) {
		error_describe(err, ESTALE,
			       "the snapshot's %s is a hard link to your file, which has changed",
			       path);
		return -1;
	}
	return has_its_size(entry, &status)
		       ? take_fd(&fd)
		       : error_set(err, "the copy of %s in the snapshot %s is damaged", path,
				   self->id);
}

bool snapshot_is_intact(const struct snapshot *self)
{
	struct stat status;

	manifest_foreach(entry, &self->manifest)
		if (!(entry->flags & ENTRY_LEFT_OUT) &&
		    (file_stat_beneath(snapshot_tree(self, entry),
				       manifest_path(&self->manifest, entry), &status) < 0 ||
		     (S_ISREG(entry->mode) && !(entry->flags & ENTRY_LINKED) &&
		      !has_its_size(entry, &status))))
			return false;
	return true;
}
