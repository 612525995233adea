#include "core/workspace/withhold.h"

#include <stdio.h>

#include "core/git/objects.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/progress.h"
#include "core/workspace/hidden_blobs.h"

/* In the cache. Each rewritten pack has a directory in PACKS, laid out like git's "objects". */
#define PACKS "packs"
#define DRAFT "draft"

/* Makes a directory of the cache a source for `prefix` in the common git directory. */
static int add_source(const struct hidden_blobs *self, const char *directory, const char *prefix,
		      struct error *err)
{
	const char *common = self->repo->git_common_dir;
	int dir = file_open_beneath(self->dir, directory, O_PATH | O_DIRECTORY, 0);

	if (dir < 0)
		return error_errno(err, "open %s/%s", self->cache, directory);
	*array_push(self->scan->sources, self->scan->source_count) =
		(struct host_scan_source){ dir,
					   *prefix ? path_join(common, prefix) : xstrdup(common) };
	return 0;
}

/* Gives the jail a file of the newest source, in place of any that the host has at its path. */
static int substitute(const struct hidden_blobs *self, const char *within, unsigned int flags,
		      struct error *err)
{
	struct host_scan *scan = self->scan;
	const struct host_scan_source *source = &scan->sources[scan->source_count - 1];
	scoped_free char *path = path_join(source->prefix, within);
	const struct manifest_entry *old = manifest_find(&scan->manifest, path);
	const ptrdiff_t position = old ? old - scan->manifest.entries : -1;
	struct manifest_entry *entry;
	struct stat status;

	if (file_stat_beneath(source->dir, within, &status) < 0)
		return error_errno(err, "stat the copy of %s", path);
	entry = manifest_add(&scan->manifest, path, &status, ENTRY_GIT | flags);
	entry->source = (uint16_t)(scan->source_count - 1);
	if (position < 0) {
		manifest_sort(&scan->manifest);
	} else {
		scan->manifest.entries[position] = *entry;
		scan->manifest.count--;
	}
	return 0;
}

static void leave_out(struct manifest_entry *entry)
{
	if (entry)
		entry->flags |= ENTRY_LEFT_OUT;
}

/* An unchanged copy keeps its timestamps, so that the last snapshot still matches. */
static int replace_text(const struct hidden_blobs *self, const char *path,
			const struct buffer *text, struct error *err)
{
	scoped_buffer old = { 0 };
	scoped_fd int parent = -1;

	if (!text->length) {
		leave_out(hidden_blobs_entry(self, path));
		return 0;
	}
	if ((parent = file_make_parent(self->dir, path, 0700)) < 0)
		return error_errno(err, "make a directory in %s", self->cache);
	if ((file_read_regular(self->dir, path, &old, text->length) < 0 ||
	     !buffer_equal(&old, text)) &&
	    file_replace(parent, path_base(path), text->data, text->length, err) < 0)
		return -1;
	return substitute(self, path, 0, err);
}

/* Each line of a reflog starts with the id of the line before it. */
static int drop_stashes(const struct hidden_blobs *self, struct error *err)
{
	scoped_buffer log = { 0 }, ref = { 0 }, packed = { 0 }, kept = { 0 };
	const size_t count = self->record.stashes.count;
	scoped_strlist lines = { 0 };
	size_t at = 0;

	strlist_split(&lines, buffer_text(&self->stash_log), "\n");
	for (size_t i = 0; i < lines.count; i++) {
		scoped_free char *id = stash_line_id(lines.items[i], self->digits);

		if (!id || strlist_has(&self->record.stashes, id))
			continue;
		if (ref.length)
			buffer_add(&log, ref.data, self->digits);
		else
			buffer_printf(&log, "%0*d", (int)self->digits, 0);
		buffer_printf(&log, "%s\n", lines.items[i] + self->digits);
		buffer_truncate(&ref, 0);
		buffer_printf(&ref, "%s\n", id);
	}
	if (hidden_blobs_read(self, "packed-refs", &packed, err) < 0)
		return -1;
	for (const char *line; (line = repo_next_field(&packed, &at, '\n'));)
		if (!text_ends(line, " refs/stash"))
			buffer_printf(&kept, "%s\n", line);
	strlist_adopt(&self->scan->notices,
		      xasprintf("the jail lacks %zu stash entr%s of %s with a hidden file", count,
				count == 1 ? "y" : "ies", self->repo->host.path));
	if (add_source(self, "", "", err) < 0 || replace_text(self, STASH_LOG, &log, err) < 0 ||
	    replace_text(self, "refs/stash", &ref, err) < 0)
		return -1;
	return replace_text(self, "packed-refs", &kept, err);
}

/* Git stores an object whole if the base of its delta is left out. */
static int write_pack(const struct hidden_blobs *self, const struct pack_index *index,
		      const struct table *withheld, bool is_promisor, const char *directory,
		      struct error *err)
{
	scoped_free char *objects = path_join(self->repo->common, "objects");
	scoped_free char *draft = path_join(self->cache, DRAFT),
			 *base = path_join(draft, "pack/pack");
	scoped_free char *name = NULL, *promisor = NULL;
	scoped_buffer ids = { 0 };
	scoped_repo writer = { 0 };
	scoped_fd int made = -1;

	progress_report("copying a packfile without its hidden files", 0, 0);
	for (size_t i = 0; i < index->count; i++) {
		const struct digest id = pack_index_id(index, i);

		if (!table_has(withheld, id.hex))
			buffer_printf(&ids, "%s\n", id.hex);
	}
	if (file_remove_tree(self->dir, DRAFT, err) < 0)
		return -1;
	if ((made = file_make_dirs(self->dir, DRAFT "/pack", 0700)) < 0)
		return error_errno(err, "make %s", draft);
	repo_with_quarantine(&writer, &self->repo->host, draft, objects);
	if (!(name = repo_line(
		      &writer,
		      GIT("pack-objects", "--quiet", "--delta-base-offset", "--window=0", base),
		      &ids, err)))
		return -1;
	promisor = xasprintf("pack-%s.promisor", name);
	return (is_promisor && file_write(made, promisor, "", 0600) < 0) ||
			       renameat(self->dir, DRAFT, self->dir, directory) < 0
		       ? error_errno(err, "store a packfile in %s", self->cache)
		       : 0;
}

/* `stem` is a pack's path without its extension. An index of several packs goes with it. */
static void leave_out_pack(const struct hidden_blobs *self, const char *stem)
{
	scoped_free char *top = path_join(self->repo->git_common_dir, "objects/pack");
	struct manifest *manifest = &self->scan->manifest;

	for (const struct manifest_entry *end, *entry = manifest_beneath(manifest, top, &end);
	     entry < end; entry++) {
		const char *name = path_beneath(manifest_path(manifest, entry), top);

		if (text_starts(name, path_base(stem)) || text_starts(name, "multi-pack-index"))
			leave_out(&manifest->entries[entry - manifest->entries]);
	}
}

/* Adds the name of the pack's copy to `used`, if it needs one. */
static int replace_pack(const struct hidden_blobs *self, const char *path, struct strlist *used,
			struct error *err)
{
	scoped_free char *stem = xstrndup(path, strlen(path) - strlen(".idx"));
	scoped_free char *promisor = xasprintf("%s.promisor", stem), *directory = NULL;
	scoped_pack_index index = { 0 };
	scoped_table withheld = { 0 };
	scoped_strlist names = { 0 };
	scoped_buffer key = { 0 };
	struct digest name;

	if (hidden_blobs_open_index(self, path, &index, err) < 0)
		return -1;
	buffer_add_text(&key, path);
	for (size_t i = 0; i < self->record.withheld.count; i++) {
		const char *id = self->record.withheld.items[i];

		if (!pack_index_has(&index, id))
			continue;
		table_put(&withheld, id, NULL);
		buffer_add_text(&key, id);
	}
	if (withheld.count)
		leave_out_pack(self, stem);
	if (!withheld.count || withheld.count == index.count)
		return 0;
	name = hash_bytes(key.data, key.length);
	strlist_add(used, name.hex);
	directory = path_join(PACKS, name.hex);
	if ((!file_exists(self->dir, directory) &&
	     write_pack(self, &index, &withheld, hidden_blobs_entry(self, promisor) != NULL,
			directory, err) < 0) ||
	    add_source(self, directory, "objects", err) < 0)
		return -1;
	if (file_list(self->scan->sources[self->scan->source_count - 1].dir, "pack", &names) < 0)
		return error_errno(err, "list %s/%s", self->cache, directory);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *within = path_join("pack", names.items[i]);

		if (substitute(self, within, ENTRY_GIT_OBJECT, err) < 0)
			return -1;
	}
	return 0;
}

static int replace_packs(const struct hidden_blobs *self, struct error *err)
{
	scoped_fd int copies = file_make_dirs(self->dir, PACKS, 0700);
	scoped_strlist used = { 0 }, names = { 0 };

	if (copies < 0 || file_list(copies, "", &names) < 0)
		return error_errno(err, "open %s/" PACKS, self->cache);
	for (size_t i = 0; self->record.withheld.count && i < self->packs.count; i++)
		if (replace_pack(self, self->packs.items[i], &used, err) < 0)
			return -1;
	/* The rename means that a kill leaves no half of a copy. */
	for (size_t i = 0; i < names.count; i++)
		if (!strlist_has(&used, names.items[i]) &&
		    (file_remove_tree(self->dir, DRAFT, err) < 0 ||
		     (renameat(copies, names.items[i], self->dir, DRAFT) == 0 &&
		      file_remove_tree(self->dir, DRAFT, err) < 0)))
			return -1;
	return 0;
}

/* Git has not finished writing a packfile that has no index, and it could not be searched. */
static void leave_out_unindexed(const struct hidden_blobs *self)
{
	scoped_free char *top = path_join(self->repo->git_common_dir, "objects/pack");
	struct manifest *manifest = &self->scan->manifest;

	for (const struct manifest_entry *end, *entry = manifest_beneath(manifest, top, &end);
	     entry < end; entry++) {
		scoped_free char *index = xstrdup(manifest_path(manifest, entry));

		if (!text_ends(index, ".pack"))
			continue;
		memcpy(strrchr(index, '.'), ".idx", sizeof(".idx"));
		if (!manifest_find(manifest, index))
			leave_out(&manifest->entries[entry - manifest->entries]);
	}
}

static int withhold(const struct hidden_blobs *self, struct error *err)
{
	if (self->dir < 0)
		return 0;
	leave_out_unindexed(self);
	for (size_t i = 0; i < self->record.withheld.count; i++)
		leave_out(hidden_blobs_loose(self, self->record.withheld.items[i]));
	if (self->record.stashes.count && drop_stashes(self, err) < 0)
		return -1;
	return replace_packs(self, err);
}

static int withhold_in(struct host_scan *scan, const struct host_scan_repo *repo, struct error *err)
{
	scoped(hidden_blobs_free) struct hidden_blobs blobs = { .dir = -1 };

	if (repo->is_plain || !repo->state.head ||
	    (hidden_blobs_find(&blobs, scan, repo, err) == 0 && withhold(&blobs, err) == 0))
		return 0;
	error_wrap(err, "keep hidden files out of the jail's copy of %s", repo->host.path);
	return error_hint(err, "see that 'git fsck' works there");
}

int withhold_hidden_blobs(struct host_scan *scan, const struct sync_state *followed,
			  struct error *err)
{
	for (size_t i = 0; i < scan->repo_count; i++)
		if (!(followed && sync_state_find(followed, scan->repos[i]->path)) &&
		    withhold_in(scan, scan->repos[i], err) < 0)
			return -1;
	return 0;
}
