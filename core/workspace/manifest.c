#include "core/workspace/manifest.h"

#include <sys/mman.h>

#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define MAGIC "fumehood list 1"

/* The entries follow, and then their paths. Numbers are in the machine's byte order. */
struct header {
	char magic[sizeof(MAGIC)];
	uint64_t count, path_bytes;
};

struct manifest_entry *manifest_add(struct manifest *self, const char *path,
				    const struct stat *status, unsigned int flags)
{
	struct manifest_entry *entry = array_push(self->entries, self->count);

	*entry = (struct manifest_entry){
		.inode = status->st_ino,
		.size = S_ISDIR(status->st_mode) ? 0 : status->st_size,
		.mtime = clock_from_timespec(status->st_mtim),
		.ctime = clock_from_timespec(status->st_ctim),
		.path_offset = self->paths.length,
		.mode = status->st_mode,
		.flags = (uint16_t)flags,
	};
	buffer_add(&self->paths, path, strlen(path) + 1);
	return entry;
}

const char *manifest_path(const struct manifest *self, const struct manifest_entry *entry)
{
	return self->paths.data + MIN(entry->path_offset, self->paths.length - 1);
}

static int by_path(const void *a, const void *b, void *manifest)
{
	return strcmp(manifest_path(manifest, a), manifest_path(manifest, b));
}

void manifest_sort(struct manifest *self)
{
	if (self->count)
		qsort_r(self->entries, self->count, sizeof(*self->entries), by_path, self);
}

int manifest_save(const struct manifest *self, int dir, const char *name, struct error *err)
{
	const struct header header = { MAGIC, self->count, self->paths.length };
	scoped_fd int fd = file_open_beneath(dir, name, O_WRONLY | O_CREAT | O_EXCL, 0600);

	if (fd < 0 || file_write_all(fd, &header, sizeof(header)) < 0 ||
	    file_write_all(fd, self->entries, self->count * sizeof(*self->entries)) < 0 ||
	    file_write_all(fd, self->paths.data, self->paths.length) < 0 || close(take_fd(&fd)) < 0)
		return error_errno(err, "write the list of its files");
	return 0;
}

int manifest_load(struct manifest *self, int dir, const char *name, struct error *err)
{
	scoped_fd int fd = file_open_regular(dir, name);
	struct header header;
	struct stat status;
	char *bytes;

	if (fd < 0 || fstat(fd, &status) < 0)
		return error_errno(err, "open %s", name);
	if (read(fd, &header, sizeof(header)) != sizeof(header) ||
	    memcmp(header.magic, MAGIC, sizeof(MAGIC)) != 0 || header.count > header.path_bytes ||
	    header.path_bytes > (uint64_t)status.st_size ||
	    sizeof(header) + header.count * sizeof(struct manifest_entry) + header.path_bytes !=
		    (uint64_t)status.st_size)
		return error_set(err, "%s is damaged", name);
	bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED)
		return error_errno(err, "read %s", name);
	*self = (struct manifest){
		(void *)(bytes + sizeof(header)),
		header.count,
		{ bytes + status.st_size - header.path_bytes, .length = header.path_bytes },
		bytes,
		(size_t)status.st_size,
	};
	return header.count && bytes[status.st_size - 1] ? error_set(err, "%s is damaged", name)
							 : 0;
}

void manifest_free(struct manifest *self)
{
	if (self->mapping) {
		munmap(self->mapping, self->mapped_bytes);
	} else {
		free(self->entries);
		buffer_free(&self->paths);
	}
	*self = (struct manifest){ 0 };
}

static const struct manifest_entry *first_from(const struct manifest *self, const char *path)
{
	size_t low = 0;

	for (size_t high = self->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(manifest_path(self, &self->entries[middle]), path) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return self->count ? self->entries + low : NULL;
}

const struct manifest_entry *manifest_find(const struct manifest *self, const char *path)
{
	const struct manifest_entry *entry = first_from(self, path);

	return entry && entry < self->entries + self->count &&
			       text_equal(manifest_path(self, entry), path)
		       ? entry
		       : NULL;
}

const struct manifest_entry *manifest_beneath(const struct manifest *self, const char *directory,
					      const struct manifest_entry **end)
{
	scoped_free char *first = xasprintf("%s/", directory);
	scoped_free char *past = xasprintf("%s%c", directory, '/' + 1);

	*end = first_from(self, past);
	return first_from(self, first);
}

bool entry_is_in_large_directory(const struct manifest *self, const struct manifest_entry *entry)
{
	scoped_free char *above = path_parent(manifest_path(self, entry));
	const struct manifest_entry *parent = manifest_find(self, above);

	return parent && parent->flags & ENTRY_LARGE;
}

bool entry_is_unchanged(const struct manifest_entry *older, const struct manifest_entry *newer)
{
	const unsigned int kept = ENTRY_IGNORED | ENTRY_LARGE | ENTRY_LEFT_OUT | ENTRY_RELOCATED;

	if (older->mode != newer->mode || older->size != newer->size ||
	    (older->flags & kept) != (newer->flags & kept))
		return false;
	if (S_ISDIR(newer->mode) || newer->flags & (ENTRY_GIT_OBJECT | ENTRY_LEFT_OUT))
		return true;
	/* Creating a hard link changes the ctime, so it is not compared for large entries. */
	return !(older->flags & ENTRY_RACY) && older->inode == newer->inode &&
	       older->mtime == newer->mtime &&
	       (older->ctime == newer->ctime || newer->flags & ENTRY_LARGE);
}

struct file_state entry_state(const struct manifest_entry *entry)
{
	struct file_state state = { 0 };

	if (!entry || entry->flags & ENTRY_LEFT_OUT)
		return state;
	state = file_state_from_status(&(struct stat){ .st_mode = entry->mode });
	state.size = entry->size;
	state.mtime = entry->mtime;
	state.ctime = entry->flags & ENTRY_RACY ? 0 : entry->ctime;
	return state;
}
