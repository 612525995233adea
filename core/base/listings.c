/* The file is a digest, then for each folder a key, a NUL and its entries. */
#include "core/base/listings.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/hash.h"

#define FILE_BYTES_MAX (256 << 20)
#define SETTLE_S 2
#define NAMES_WORTH_SAVING 1000

static bool keeps_times(int top)
{
	static const unsigned long local[] = { EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
					       F2FS_SUPER_MAGIC, TMPFS_MAGIC };
	struct statfs system = { 0 };

	fstatfs(top, &system);
	for (size_t i = 0; i < ARRAY_SIZE(local); i++)
		if ((unsigned long)system.f_type == local[i])
			return true;
	return false;
}

/* Another build of the program may find other things of interest. */
static struct digest seal(const struct listings *self, const struct buffer *text)
{
	struct hasher *hasher = hasher_new();
	struct stat program = { 0 };

	stat("/proc/self/exe", &program);
	hasher_add(hasher, &program.st_ctim, sizeof(program.st_ctim));
	hasher_add_text(hasher, self->question);
	hasher_add(hasher, text->data + HASH_LENGTH, text->length - HASH_LENGTH);
	return hasher_finish(hasher);
}

static const char *after_entries(const char *at)
{
	while (*at)
		at += strlen(at) + 1;
	return at + 1;
}

bool listings_open(struct listings *self, int top, int dir, const char *file, const char *question)
{
	struct buffer *old = &self->old;
	struct stat status;

	if (!keeps_times(top) || fstat(top, &status) < 0)
		return false;
	*self = (struct listings){ dir, file, question, status.st_dev,
				   .settled = clock_now() - SETTLE_S * NS_PER_SECOND };
	buffer_printf(&self->fresh, "%*s", HASH_LENGTH, "");
	if (file_read(dir, file, old, FILE_BYTES_MAX) < 0 || old->length < HASH_LENGTH ||
	    memcmp(seal(self, old).hex, old->data, HASH_LENGTH) != 0)
		return true;
	for (const char *at = old->data + HASH_LENGTH; at < old->data + old->length;) {
		const char *entries = at + strlen(at) + 1;

		table_put(&self->index, at, (void *)entries);
		at = after_entries(entries);
	}
	return true;
}

const char *listings_find(struct listings *self, int folder, const char *path)
{
	struct buffer *fresh = &self->fresh;
	const char *entries;
	struct stat status;

	self->start = fresh->length;
	self->is_noting = fstat(folder, &status) == 0 && status.st_dev == self->device &&
			  clock_from_timespec(status.st_ctim) < self->settled;
	if (!self->is_noting)
		return NULL;
	buffer_printf(fresh, "%jx %jx %s", (uintmax_t)status.st_ino,
		      (uintmax_t)clock_from_timespec(status.st_ctim), path);
	buffer_add_byte(fresh, '\0');
	entries = table_get(&self->index, fresh->data + self->start);
	if (entries)
		buffer_add(fresh, entries, (size_t)(after_entries(entries) - entries));
	return entries;
}

void listings_note(struct listings *self, unsigned char type, const char *name)
{
	if (!self->is_noting)
		return;
	buffer_add_byte(&self->fresh, (char)type);
	buffer_add(&self->fresh, name, strlen(name) + 1);
}

void listings_end_folder(struct listings *self, bool is_whole, size_t names_read)
{
	if (!self->is_noting || !is_whole) {
		buffer_truncate(&self->fresh, self->start);
		return;
	}
	buffer_add_byte(&self->fresh, '\0');
	self->names_read += names_read;
}

void listings_close(struct listings *self)
{
	struct error ignored;

	if (self->names_read >= NAMES_WORTH_SAVING) {
		memcpy(self->fresh.data, seal(self, &self->fresh).hex, HASH_LENGTH);
		file_replace(self->dir, self->file, self->fresh.data, self->fresh.length, &ignored);
	}
	buffer_free(&self->old);
	buffer_free(&self->fresh);
	table_free(&self->index, NULL);
}
