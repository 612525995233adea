/*
 * The usual index is read here, since a start would otherwise wait for libgit2 to load and to make
 * an object of each entry. That also serves for SHA-256 repositories, which libgit2 refuses.
 */
#include "core/review/tracked.h"

#include <arpa/inet.h>
#include <fcntl.h>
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
	const struct buffer *text = &self->text;
	size_t at = HEADER_BYTES, fixed = STATUS_BYTES + hash_bytes + 2;

	if (text->length < HEADER_BYTES || !text_starts(text->data, "DIRC") ||
	    (number_at(text->data + 4) | 1) != 3)
		return false;
	for (self->count = 0; self->count < number_at(text->data + 8);) {
		size_t flags =
			at + fixed + 2 < text->length ? number_at(text->data + at + fixed - 4) : 0;
		size_t name = at + fixed + (flags & FLAG_EXTENDED ? 2 : 0);
		size_t length = flags ? strlen(text->data + name) : 0;

		if (!length || MIN(length, NAME_LENGTH_MASK) != (flags & NAME_LENGTH_MASK))
			return false;
		*array_push(self->names, self->count) = name;
		at += (name - at + length + 8) & ~7UL;
	}
	return true;
}

static void ask_libgit2(struct tracked *self, const char *file)
{
	git_index *index = NULL;

	self->count = 0;
	buffer_truncate(&self->text, 0);
	git_start();
	if (git_index_open(&index, file) < 0)
		return;
	for (size_t i = 0; i < git_index_entrycount(index); i++) {
		const char *path = git_index_get_byindex(index, i)->path;

		*array_push(self->names, self->count) = self->text.length;
		buffer_add(&self->text, path, strlen(path) + 1);
	}
	git_index_free(index);
}

static void read_index(struct tracked *self)
{
	scoped_git_folder git = { 0 };
	scoped_free char *file = NULL;
	struct error unused;

	git_folder_find(&git, self->workspace, &unused);
	self->is_read = true;
	file = git.own ? path_join(git.own, "index") : NULL;
	if (file && file_read(AT_FDCWD, file, &self->text, INDEX_BYTES_MAX) == 0 &&
	    !list_entries(self, 20) && !list_entries(self, 32))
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

		if (strcmp(self->text.data + self->names[middle], key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low < self->count &&
	       (is_folder ? text_starts(self->text.data + self->names[low], key)
			  : text_equal(self->text.data + self->names[low], key));
}

void tracked_free(struct tracked *self)
{
	buffer_free(&self->text);
	free(self->names);
}
