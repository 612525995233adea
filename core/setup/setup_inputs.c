#include "core/setup/setup_inputs.h"

#include "core/policy/glob.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/tree.h"

SCHEMA_DEFINE(setup_inputs, SETUP_INPUTS_FIELDS)

/* An ignored directory counts as a whole, because installers only look at a part to trust it. */
void input_watch_add(struct input_watch *self, const char *path)
{
	scoped_free char *above = xstrdup(path), *top = xstrdup(path);

	while (tree_go_up(above)) {
		const struct manifest_entry *entry = snapshot_find(&self->overlay->snapshot, above);

		if (entry && entry->flags & ENTRY_IGNORED)
			top[strlen(above)] = '\0';
	}
	table_put(&self->paths, top, NULL);
}

static void watch(struct input_watch *self, int view, const char *path)
{
	scoped_fd int dir = file_open_beneath(view, path, O_PATH | O_DIRECTORY, 0);

	if (self->watcher.paths.count >= INOTIFY_WATCHER_WATCHES_MAX ||
	    inotify_watcher_add(&self->watcher, dir, path, IN_OPEN | IN_ACCESS) < 0)
		input_watch_add(self, path);
}

/* In a large ignored directory, the top two levels are enough to tell that it was used. */
static bool is_watched(const struct snapshot *snapshot, const struct manifest_entry *entry)
{
	const char *path = manifest_path(&snapshot->manifest, entry);
	scoped_free char *above = S_ISDIR(entry->mode) ? xstrdup(path) : NULL;

	if (!above || (entry->flags & ENTRY_GIT && strstr(path, "/objects/")))
		return false;
	if (!(entry->flags & ENTRY_LARGE) || !tree_go_up(above) || !tree_go_up(above))
		return true;
	entry = snapshot_find(snapshot, above);
	return !entry || !(entry->flags & ENTRY_LARGE);
}

void input_watch_open(struct input_watch *self, const struct overlay *overlay, int view)
{
	const struct manifest *manifest = &overlay->snapshot.manifest;

	*self = (struct input_watch){ .overlay = overlay };
	inotify_watcher_open(&self->watcher);
	watch(self, view, "");
	manifest_foreach(entry, manifest)
		if (is_watched(&overlay->snapshot, entry))
			watch(self, view, manifest_path(manifest, entry));
}

/* Git's objects never change, and its index changes whenever git looks at the files. */
static bool counts(const struct manifest_entry *entry, const char *path)
{
	return !(entry->flags & (ENTRY_GIT_OBJECT | ENTRY_LEFT_OUT)) &&
	       !(entry->flags & ENTRY_GIT && (S_ISDIR(entry->mode) || text_ends(path, "/index")));
}

static void on_read(void *context, const char *path, uint32_t mask)
{
	struct input_watch *self = context;
	const struct manifest_entry *entry =
		path ? snapshot_find(&self->overlay->snapshot, path) : NULL;

	if (!path) {
		input_watch_add(self, "");
		return;
	}
	/* A sync has added it. What is in such a directory is not watched. */
	if (!entry && table_has(&self->overlay->bases.paths, path))
		input_watch_add(self, path);
	if ((*path && (!entry || !counts(entry, path))) || (mask & IN_ISDIR && mask & IN_OPEN))
		return;
	if (mask & IN_ISDIR && !(entry && entry->flags & ENTRY_IGNORED))
		table_put(&self->listings, path, NULL);
	else
		input_watch_add(self, path);
}

void input_watch_read(struct input_watch *self)
{
	inotify_watcher_read(&self->watcher, INOTIFY_WATCHER_QUEUE_BYTES, on_read, self);
}

static void hash_unknown(struct hasher *hasher)
{
	char random[HASH_LENGTH + 1];

	hash_random(random, HASH_LENGTH);
	hasher_add_text(hasher, random);
}

static void hash_content(struct hasher *hasher, const struct overlay *overlay, const char *path)
{
	struct base base = overlay_base(overlay, path);
	struct error ignored;

	if (overlay_hash_base(overlay, path, &base, &ignored) < 0)
		hash_unknown(hasher);
	hasher_add(hasher, &base.state.kind, sizeof(base.state.kind));
	hasher_add_text(hasher, base.state.digest.hex);
}

/* Large ignored files are never read, and a snapshot changes their ctime when it links them. */
static void hash_entry(struct hasher *hasher, const struct overlay *overlay,
		       const struct manifest_entry *entry, bool by_content)
{
	const char *path = manifest_path(&overlay->snapshot.manifest, entry);
	const bool is_large = entry->flags & ENTRY_LARGE;
	const int64_t status[] = { entry->mode, entry->size, entry->mtime,
				   is_large ? 0 : entry->ctime };

	if (!counts(entry, path))
		return;
	hasher_add_text(hasher, path);
	if (S_ISDIR(entry->mode))
		return;
	if (by_content && !is_large)
		hash_content(hasher, overlay, path);
	else if (entry->flags & ENTRY_RACY && !is_large)
		hash_unknown(hasher);
	else
		hasher_add(hasher, status, sizeof(status));
}

static const struct manifest_entry *beneath(const struct manifest *manifest, const char *path,
					    const struct manifest_entry **end)
{
	*end = manifest->entries + manifest->count;
	return *path ? manifest_beneath(manifest, path, end) : manifest->entries;
}

static struct digest hash_inputs(const struct setup_inputs *inputs, const struct overlay *overlay,
				 bool by_content)
{
	const struct manifest *manifest = &overlay->snapshot.manifest;
	const struct manifest_entry *entry, *end;
	struct hasher *hasher = hasher_new();

	for (size_t i = 0; i < inputs->paths.count; i++) {
		if ((entry = manifest_find(manifest, inputs->paths.items[i])))
			hash_entry(hasher, overlay, entry, by_content);
		for (entry = beneath(manifest, inputs->paths.items[i], &end); entry < end; entry++)
			hash_entry(hasher, overlay, entry, by_content);
	}
	for (size_t i = 0; i < inputs->listings.count; i++) {
		const char *directory = inputs->listings.items[i];

		for (entry = beneath(manifest, directory, &end); entry < end; entry++)
			if (!(entry->flags & ENTRY_IGNORED) &&
			    !strchr(path_beneath(manifest_path(manifest, entry), directory), '/'))
				hasher_add_text(hasher, manifest_path(manifest, entry));
	}
	return hasher_finish(hasher);
}

void input_watch_list(const struct input_watch *self, struct setup_inputs *out)
{
	table_foreach(entry, &self->paths)
		strlist_add(&out->paths, entry->key);
	table_foreach(entry, &self->listings)
		strlist_add(&out->listings, entry->key);
}

void input_watch_finish(struct input_watch *self, struct setup_inputs *out)
{
	struct digest digest;

	input_watch_list(self, out);
	digest = hash_inputs(out, self->overlay, false);
	schema_set_text(&out->by_status, digest.hex);
	digest = hash_inputs(out, self->overlay, true);
	schema_set_text(&out->by_content, digest.hex);
}

bool setup_inputs_hold(const struct setup_inputs *inputs, const struct overlay *overlay)
{
	struct digest digest = hash_inputs(inputs, overlay, false);

	if (text_equal(digest.hex, inputs->by_status))
		return true;
	digest = hash_inputs(inputs, overlay, true);
	return text_equal(digest.hex, inputs->by_content);
}

static bool is_covered(const struct table *paths, const char *path)
{
	scoped_free char *above = xstrdup(path);

	do {
		if (table_has(paths, above))
			return true;
	} while (tree_go_up(above));
	return table_has(paths, "");
}

/* A session has its own ignored files and its own repository, so the host's do not count. */
struct digest setup_inputs_hash_synced(const struct setup_inputs *inputs,
				       const struct overlay *overlay)
{
	scoped_table paths = { 0 }, listings = { 0 };
	scoped_strlist lines = { 0 };
	struct hasher *hasher;

	for (size_t i = 0; i < inputs->paths.count; i++)
		table_put(&paths, inputs->paths.items[i], NULL);
	for (size_t i = 0; i < inputs->listings.count; i++)
		table_put(&listings, inputs->listings.items[i], NULL);
	table_foreach(entry, &overlay->bases.paths) {
		const struct base *base = &((const struct base_history *)entry->value)->now;
		const struct file_state *state = &base->state;
		const bool existed = snapshot_find(&overlay->snapshot, entry->key);
		scoped_free char *parent = path_parent(entry->key);

		if (base->source == BASE_IN_SNAPSHOT || (!state->kind && !existed) ||
		    text_starts(entry->key, BESIDE_PREFIX) || git_path_is_inside(entry->key) ||
		    ignore_matches(&overlay->ignore, entry->key, state->kind == KIND_DIRECTORY))
			continue;
		if (is_covered(&paths, entry->key))
			strlist_adopt(&lines, xasprintf("%d %s %s", state->kind, state->digest.hex,
							entry->key));
		else if ((!existed || !state->kind) && table_has(&listings, parent))
			strlist_add(&lines, entry->key);
	}
	if (!lines.count)
		return (struct digest){ 0 };
	strlist_sort(&lines);
	hasher = hasher_new();
	for (size_t i = 0; i < lines.count; i++)
		hasher_add_text(hasher, lines.items[i]);
	return hasher_finish(hasher);
}

void setup_inputs_hash_named(struct hasher *hasher, const struct overlay *overlay,
			     const struct strlist *globs)
{
	const struct manifest *manifest = &overlay->snapshot.manifest;
	scoped_strlist patterns = { 0 };
	scoped_table names = { 0 };

	for (size_t i = 0; i < globs->count; i++) {
		if (strpbrk(globs->items[i], "*?[\\"))
			strlist_add(&patterns, globs->items[i]);
		else
			table_put(&names, globs->items[i], NULL);
	}
	manifest_foreach(entry, manifest) {
		const char *path = manifest_path(manifest, entry);

		if (entry->flags & (ENTRY_LARGE | ENTRY_GIT | ENTRY_LEFT_OUT) ||
		    S_ISDIR(entry->mode) ||
		    !(table_has(&names, path_base(path)) ||
		      globs_match(&patterns, path_base(path))))
			continue;
		hasher_add_text(hasher, path);
		hash_content(hasher, overlay, path);
	}
}
