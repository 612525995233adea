/*
 * The usual index is read here, since a start would otherwise wait for libgit2 to load and to make
 * an object of each entry. That also serves for SHA-256 repositories, which libgit2 refuses.
 */
#include "core/review/tracked.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "core/base/file.h"
#include "core/base/path.h"
#include "core/review/git.h"
#include "core/review/git_folder.h"

#define INDEX_BYTES_MAX (1 << 30)
#define HEADER_BYTES 12
#define STATUS_BYTES 40
#define FLAG_EXTENDED 0x4000
#define NAME_LENGTH_MASK 0xfff

static uint32_t number_at(const char *bytes)
{
	uint32_t number;

	memcpy(&number, bytes, sizeof(number));
	return ntohl(number);
}

/* Versions 2 and 3 of gitformat-index(5). The lengths of the names tell a wrong size of hash. */
static bool list_entries(struct tracked *self, size_t hash_bytes)
{
	const char *text = self->mapped;
	const size_t size = self->mapped_size;
	size_t at = HEADER_BYTES, fixed = STATUS_BYTES + hash_bytes + 2;

	if (size < HEADER_BYTES || memcmp(text, "DIRC", 4) != 0 || (number_at(text + 4) | 1) != 3)
		return false;
	for (self->count = 0; self->count < number_at(text + 8);) {
		size_t flags = at + fixed + 2 < size ? number_at(text + at + fixed - 4) : 0;
		size_t name = at + fixed + (flags & FLAG_EXTENDED ? 2 : 0);
		size_t length = flags ? strnlen(text + name, size - name) : 0;

		if (!length || name + length == size ||
		    MIN(length, NAME_LENGTH_MASK) != (flags & NAME_LENGTH_MASK))
			return false;
		*array_push(self->names, self->count) = text + name;
		at += (name - at + length + 8) & ~7UL;
	}
	return true;
}

static void ask_libgit2(struct tracked *self, const char *file)
{
	git_index *index = NULL;

	self->count = 0;

	git_start();
	if (git_index_open(&index, file) < 0)
		return;
	for (size_t i = 0; i < git_index_entrycount(index); i++) {
		strlist_add(&self->copies, git_index_get_byindex(index, i)->path);
		*array_push(self->names, self->count) = self->copies.items[i];
	}
	git_index_free(index);
}

/* git replaces its index by renaming, so what is mapped stays whole. */
static bool map_index(struct tracked *self, const char *file)
{
	scoped_fd int fd = open(file, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat status;
	void *mapped = fd < 0 || fstat(fd, &status) < 0 || status.st_size > INDEX_BYTES_MAX
			       ? MAP_FAILED
			       : mmap(NULL, (size_t)status.st_size, PROT_READ,
				      MAP_PRIVATE | MAP_POPULATE, fd, 0);

	if (mapped == MAP_FAILED)
		return false;
	self->mapped = mapped;
	self->mapped_size = (size_t)status.st_size;
	return true;
}

static void read_index(struct tracked *self)
{
	scoped_git_folder git = { 0 };
	scoped_free char *file = NULL;
	struct error unused;

	git_folder_find(&git, self->workspace, &unused);
	self->is_read = true;
	file = git.own ? path_join(git.own, "index") : NULL;
	if (file && map_index(self, file) && !list_entries(self, 20) && !list_entries(self, 32))
		ask_libgit2(self, file);
}

bool tracked_has(struct tracked *self, const char *path, bool is_folder)
{
	scoped_free char *key = xasprintf("%s%s", path, is_folder ? "/" : "");
	size_t low = 0;

	if (!self->is_read)
		read_index(self);
	for (size_t high = self->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(self->names[middle], key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low < self->count &&
	       (is_folder ? text_starts(self->names[low], key) : text_equal(self->names[low], key));
}

void tracked_free(struct tracked *self)
{
	if (self->mapped)
		munmap(self->mapped, self->mapped_size);
	strlist_free(&self->copies);
	free(self->names);
}
