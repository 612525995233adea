/*
 * The usual index is read here, since a start would otherwise wait for libgit2 to load and to make
 * an object of each entry. That also serves for SHA-256 repositories, which libgit2 refuses.
 */
#include "core/review/tracked.h"

#include "core/base/path.h"
#include "core/git/libgit2_init.h"
#include "core/review/git_folder.h"

static void ask_libgit2(struct tracked *self, const char *file)
{
	git_index *index = NULL;

	libgit2_start();
	if (git_index_open(&index, file) < 0)
		return;
	for (size_t i = 0; i < git_index_entrycount(index); i++) {
		strlist_add(&self->copies, git_index_get_byindex(index, i)->path);
		*array_push(self->names, self->count) = self->copies.items[i];
	}
	git_index_free(index);
}

static void take_names(struct tracked *self, const struct index *index)
{
	for (size_t i = 0; i < index->count; i++)
		if (*index->names[i])
			*array_push(self->names, self->count) = index->names[i];
}

static int by_name(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* What cannot be read counts as untracked, and so stays hidden. */
static void join_shared(struct tracked *self, const char *folder, const char *name)
{
	scoped_free char *file = path_join(folder, name);

	take_names(self, &self->own);
	if (index_read(&self->shared, file) && index_drop_deleted(&self->shared, &self->own))
		take_names(self, &self->shared);
	array_sort(self->names, self->count, sizeof(*self->names), by_name);
}

static void read_index(struct tracked *self)
{
	scoped_git_folder git = { 0 };
	scoped_free char *file = NULL, *shared = NULL;
	struct error unused;

	git_folder_find(&git, self->workspace, &unused);
	self->is_read = true;
	file = git.own ? path_join(git.own, "index") : NULL;
	if (!file || !index_read(&self->own, file)) {
		if (self->own.text)
			ask_libgit2(self, file);
	} else if ((shared = index_shared_name(&self->own))) {
		join_shared(self, git.own, shared);
	} else {
		self->names = self->own.names;
		self->count = self->own.count;
		self->own.names = NULL;
	}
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
	index_free(&self->own);
	index_free(&self->shared);
	strlist_free(&self->copies);
	free(self->names);
}
