#include "core/workspace/overlay.h"

#include "core/store/blob.h"
#include "core/store/parts.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/hidden.h"
#include "core/workspace/tree.h"

int overlay_open(struct overlay *overlay, const struct session *session, struct error *err)
{
	*overlay = (struct overlay){ session, -1, -1, .bases.session_dir = session->dir };
	if (session_check_workspace(session, err) < 0)
		return -1;
	/* A pack without a clone uses its empty upper layer as the workspace. */
	overlay->workspace =
		session->lacks_workspace
			? file_open_beneath(session->dir, SESSION_UPPER, O_RDONLY | O_DIRECTORY, 0)
			: open(session->workspace, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (overlay->workspace < 0)
		return error_errno(err, "open the workspace %s", session->workspace);
	overlay->upper = file_open_beneath(session->dir, SESSION_UPPER, O_PATH | O_DIRECTORY, 0);
	if (overlay->upper < 0)
		return error_errno(err, "open the upper layer of session %s", session->id);
	if (!session->pack)
		return setup_record_load(&overlay->setup, session, err) < 0 ||
				       snapshot_open(&overlay->snapshot, overlay->setup.snapshot,
						     err) < 0
			       ? -1
			       : overlay_reload(overlay, err);
	if (bases_read(&overlay->bases, err) < 0)
		return -1;
	if (session->exports == session->dir)
		return 0;
	overlay->bases.session_dir = session->exports;
	overlay->bases.offset = 0;
	return bases_read(&overlay->bases, err);
}

int overlay_open_beside(struct overlay *overlay, const struct session *session, const char *name,
			struct error *err)
{
	scoped_free char *parent = path_parent(session->workspace);

	*overlay = (struct overlay){ session, open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC), -1,
				     true, .bases.session_dir = session->dir };
	if (overlay->workspace < 0)
		return error_errno(err, "open %s", parent);
	if (setup_record_load(&overlay->setup, session, err) < 0)
		return -1;
	for (size_t i = overlay->setup.beside.count; i-- && overlay->upper < 0;) {
		scoped_free char *path = path_join(overlay->setup.beside.items[i], name);
		scoped_fd int found = tree_find(session->dir, path);

		if (found >= 0)
			overlay->upper = tree_find(session->dir, overlay->setup.beside.items[i]);
	}
	/* Dotfiles in the jail's HOME are never exported, because the host would obey them. */
	if (overlay->upper < 0 || *name == '.' || text_equal(name, path_base(session->workspace)))
		return error_set(err, "the jail did not create " BESIDE_PREFIX "%s", name);
	return bases_read(&overlay->bases, err);
}

int overlay_reload(struct overlay *overlay, struct error *err)
{
	table_free(&overlay->hidden, NULL);
	if (hidden_read(&overlay->hidden, overlay->session, err) < 0 ||
	    bases_read(&overlay->bases, err) < 0)
		return -1;
	return ignore_load(&overlay->ignore, overlay->session, err);
}

void overlay_close(struct overlay *overlay)
{
	setup_record_free(&overlay->setup);
	snapshot_close(&overlay->snapshot);
	bases_free(&overlay->bases);
	ignore_free(&overlay->ignore);
	table_free(&overlay->hidden, NULL);
	close_fd(&overlay->workspace);
	close_fd(&overlay->upper);
}

const struct overlay *overlay_holding(const struct overlay *overlay, const char **path)
{
	const char *inner;
	const struct session *part =
		*overlay->parts ? part_locate(overlay->session, *path, &inner) : overlay->session;

	if (part == overlay->session)
		return overlay;
	*path = inner;
	return overlay->parts[part->index - 1];
}

int overlay_blob_store(const struct overlay *overlay, const char *path, const struct digest *digest)
{
	const struct session *part = part_locate(overlay->session, path, &path);

	return part->parent && !blob_is_listed(part->dir, digest) ? part->parent->dir : part->dir;
}

const struct base_history *overlay_history(const struct overlay *overlay, const char *path)
{
	overlay = overlay_holding(overlay, &path);
	return bases_get(&overlay->bases, path);
}

struct overlay *overlay_locate(struct overlay *all, const char *path, const char **inner)
{
	return &all[part_locate(all->session, path, inner)->index];
}

struct base overlay_snapshot_base(const struct overlay *overlay, const char *path)
{
	overlay = overlay_holding(overlay, &path);
	return (struct base){ entry_state(snapshot_find(&overlay->snapshot, path)),
			      .source = BASE_IN_SNAPSHOT };
}

struct base overlay_base(const struct overlay *overlay, const char *path)
{
	scoped_free char *key = overlay->is_beside ? xasprintf(BESIDE_PREFIX "%s", path) : NULL;
	const struct base_history *known = overlay_history(overlay, key ? key : path);

	return known ? known->now : overlay_snapshot_base(overlay, path);
}

static int open_in_workspace(const struct overlay *overlay, const char *path,
			     const struct base *base, struct error *err)
{
	struct file_state host;
	scoped_fd int fd = -1;

	if (file_state_open(&host, &fd, overlay->workspace, path, err) < 0)
		return -1;
	if (fd >= 0 &&
	    (file_state_untouched(&host, &base->state) ||
	     (host.size == base->state.size && blob_stream(fd, -1, &host.digest, &host.size) == 0 &&
	      file_state_same(&base->state, &host))))
		return take_fd(&fd);
	error_describe(err, ESTALE, "%s has changed in the workspace, and no copy was kept", path);
	return -1;
}

int overlay_open_base(const struct overlay *overlay, const char *path, const struct base *base,
		      struct error *err)
{
	int fd;

	overlay = overlay_holding(overlay, &path);
	if (base->source == BASE_IN_SNAPSHOT)
		return snapshot_open_file(&overlay->snapshot, path, err);
	if (base->source == BASE_IN_WORKSPACE)
		return open_in_workspace(overlay, path, base, err);
	fd = blob_open(overlay_blob_store(overlay, path, &base->state.digest), &base->state.digest,
		       err);
	return fd < 0 ? error_wrap(err, "%s", path) : fd;
}

int overlay_read_base(struct text *text, const struct overlay *overlay, const char *path,
		      const struct base *base, struct error *err)
{
	scoped_fd int fd = -1;

	if (file_state_has_content(&base->state) &&
	    (fd = overlay_open_base(overlay, path, base, err)) < 0)
		return err->code == ESTALE ? 0 : -1;
	return text_read(text, fd, err);
}

int overlay_hash_base(const struct overlay *overlay, const char *path, struct base *base,
		      struct error *err)
{
	scoped_fd int fd = -1;
	off_t size;

	if (!file_state_has_content(&base->state) || *base->state.digest.hex)
		return 0;
	if ((fd = overlay_open_base(overlay, path, base, err)) < 0)
		return -1;
	return blob_stream(fd, -1, &base->state.digest, &size) < 0
		       ? error_errno(err, "read the base of %s", path)
		       : 0;
}

int overlay_stat(const struct overlay *overlay, const char *path, struct file_state *state,
		 struct error *err)
{
	scoped_fd int found = tree_find(overlay->upper, path);
	bool is_missing = found < 0 && errno == ENOENT;

	if (!is_missing || tree_is_opaque_above(overlay->upper, path))
		return file_state_stat(state, overlay->upper, path, err);
	*state = entry_state(snapshot_find(&overlay->snapshot, path));
	return 1;
}

bool overlay_is_from_setup(const struct overlay *overlay, const char *path)
{
	const char *result = overlay->setup.result;
	scoped_free char *files = result ? path_join(result, SETUP_FILES) : NULL;
	scoped_fd int layer = files ? open(files, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	scoped_fd int found = layer < 0 ? -1 : tree_find(layer, path);

	/* Any other error means that a whiteout or a file has replaced one of its parents. */
	return layer >= 0 && (found >= 0 || errno != ENOENT || tree_is_opaque_above(layer, path));
}

int overlay_differs(const struct overlay *overlay, const char *path, struct base *base,
		    struct file_state *jail, struct error *err)
{
	if (!file_state_has_content(&base->state) || !file_state_has_content(jail))
		return file_state_has_content(&base->state) || file_state_has_content(jail);
	if (base->state.kind != jail->kind || base->state.size != jail->size)
		return 1;
	if (base->source == BASE_IN_WORKSPACE && base->written == jail->ctime)
		return 0;
	if (overlay_hash_base(overlay, path, base, err) < 0)
		return err->code == ESTALE ? 1 : -1;
	if (!*jail->digest.hex && file_state_hash(jail, overlay->upper, path, err) < 0)
		return -1;
	return !file_state_same(&base->state, jail);
}

struct overlay_visitor {
	const struct overlay *overlay;
	overlay_visit_fn *visit;
	void *context;
	struct table seen;    /* Visited paths that the snapshot or a recorded base also has. */
	struct table skipped; /* Directories that the visitor did not want. */
	/* Whiteouts and opaque directories, which hide the snapshot's files. */
	struct strlist covers;
};

static int visit_upper(void *context, const struct tree_entry *entry, struct error *err)
{
	struct overlay_visitor *walk = context;
	const struct file_state state = file_state_from_status(&entry->status);
	const struct manifest_entry *lower = snapshot_find(&walk->overlay->snapshot, entry->path);
	int result = walk->visit(walk->context, entry->path, &state, err);

	if (lower || bases_get(&walk->overlay->bases, entry->path))
		table_put(&walk->seen, entry->path, NULL);
	if (state.kind == KIND_DIRECTORY && !result)
		table_put(&walk->skipped, entry->path, NULL);
	else if (lower && S_ISDIR(lower->mode) &&
		 (state.kind != KIND_DIRECTORY || tree_is_opaque(entry->dir, entry->name)))
		strlist_add(&walk->covers, entry->path);
	return result;
}

static int visit_missing(struct overlay_visitor *walk, const char *path, struct error *err)
{
	struct file_state state;
	int in_snapshot;

	if (table_has(&walk->seen, path) || hidden_covers(&walk->skipped, path))
		return 0;
	table_put(&walk->seen, path, NULL);
	if ((in_snapshot = overlay_stat(walk->overlay, path, &state, err)) < 0)
		return -1;
	return in_snapshot && state.kind != KIND_ABSENT
		       ? 0
		       : MIN(walk->visit(walk->context, path, &state, err), 0);
}

/* Deleting a directory leaves one whiteout for all that was in it. */
static int visit_all_missing(struct overlay_visitor *walk, const char *top, struct error *err)
{
	const struct manifest *manifest = &walk->overlay->snapshot.manifest;
	const char *prefix = walk->overlay->is_beside ? BESIDE_PREFIX : "";

	for (size_t i = 0; i < walk->covers.count; i++)
		for (const struct manifest_entry *end,
		     *entry = manifest_beneath(manifest, walk->covers.items[i], &end);
		     entry < end; entry++)
			if (!S_ISDIR(entry->mode) &&
			    visit_missing(walk, manifest_path(manifest, entry), err) < 0)
				return -1;
	table_foreach(entry, &walk->overlay->bases.paths) {
		const struct base *base = &((const struct base_history *)entry->value)->now;
		const char *path = entry->key + strlen(prefix);

		if (text_starts(entry->key, BESIDE_PREFIX) != walk->overlay->is_beside ||
		    !file_state_has_content(&base->state) || !path_beneath(path, top))
			continue;
		/* There is no lower layer beside the workspace, so the walk saw every file. */
		if (walk->overlay->is_beside &&
		    file_stat_beneath(walk->overlay->upper, path, &(struct stat){ 0 }) == 0)
			continue;
		if (visit_missing(walk, path, err) < 0)
			return -1;
	}
	return 0;
}

int overlay_walk(const struct overlay *overlay, const char *top, overlay_visit_fn *visit,
		 void *context, struct error *err)
{
	struct overlay_visitor walk = { overlay, .visit = visit, .context = context };
	struct tree_entry first = { .path = top, .dir = overlay->upper, .name = top };
	scoped_fd int handle = *top ? tree_find(overlay->upper, top) : -1;
	int result = handle >= 0 && fstat(handle, &first.status) == 0
			     ? visit_upper(&walk, &first, err)
			     : 1;

	if (result > 0)
		result = tree_walk(overlay->upper, top, visit_upper, &walk, err);
	if (result == 0)
		result = visit_all_missing(&walk, top, err);
	table_free(&walk.seen, NULL);
	table_free(&walk.skipped, NULL);
	strlist_free(&walk.covers);
	return result;
}
