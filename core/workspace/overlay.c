#include "core/workspace/overlay.h"

#include "core/base/file.h"
#include "core/base/path.h"
#include "core/workspace/tree.h"

int overlay_open(struct overlay *overlay, const struct session *session, struct error *err)
{
	*overlay = (struct overlay){ .session = session,
				     .upper = -1,
				     .bases.session_dir = session->dir };
	/* A pack's upper layer is empty, and so it can stand in for a clone that is not there. */
	overlay->workspace =
		session->lacks_workspace
			? file_open_beneath(session->dir, SESSION_UPPER, O_RDONLY | O_DIRECTORY, 0)
			: open(session->workspace, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (overlay->workspace < 0) {
		error_errno(err, "open the workspace %s", session->workspace);
		return error_hint(
			err, "put it back there; the jail's files are safe in %s/" SESSION_UPPER,
			session->path);
	}
	overlay->upper = file_open_beneath(session->dir, SESSION_UPPER, O_PATH | O_DIRECTORY, 0);
	if (overlay->upper < 0)
		return error_errno(err, "open the upper layer of session %s", session->id);
	if (bases_read(&overlay->bases, err) < 0 || hidden_read(&overlay->hidden, session, err) < 0)
		return -1;
	if (session->exports != session->dir) {
		overlay->bases.session_dir = session->exports;
		overlay->bases.offset = 0;
		return bases_read(&overlay->bases, err);
	}
	return ignore_load(&overlay->ignore, session, overlay->workspace, err);
}

void overlay_close(struct overlay *overlay)
{
	bases_free(&overlay->bases);
	ignore_free(&overlay->ignore);
	table_free(&overlay->hidden, NULL);
	close_fd(&overlay->workspace);
	close_fd(&overlay->upper);
}

static void drop_folder(struct file_state *state)
{
	if (!file_state_has_content(state))
		*state = (struct file_state){ 0 };
}

int overlay_sight(struct overlay *overlay, struct sighting *sighting, int view, const char *path,
		  struct error *err)
{
	const struct base_history *known = bases_get(&overlay->bases, path);
	scoped_fd int in_upper = tree_is_reserved(path) ? -1 : tree_find(overlay->upper, path);
	struct file_state seen, host;

	if (tree_is_reserved(path) || hidden_covers(&overlay->hidden, path) ||
	    (known && in_upper >= 0))
		return 0;
	if (file_state_look(&host, overlay->workspace, path, err) < 0)
		return -1;
	drop_folder(&host);
	seen = host;
	/*
	 * Something changed it without a trap. The host still has the base, if it has not moved on.
	 */
	if (in_upper >= 0 && host.ctime > overlay->session->created)
		return 0;
	if (in_upper < 0 && file_state_look(&seen, view, path, err) < 0)
		return -1;
	drop_folder(&seen);
	/* A record of a file that is now absent is that of its deletion. */
	if (known && (seen.kind == KIND_ABSENT || file_state_untouched(&known->now.state, &seen)))
		return 0;
	*sighting = (struct sighting){
		.path = xstrdup(path),
		.from = in_upper >= 0 ? overlay->workspace : view,
		.wants_content =
			!ignore_matches(&overlay->ignore, path) && seen.kind != KIND_ABSENT,
		.base = { seen, .host_changed = host.ctime > overlay->session->created },
	};
	return 1;
}

int overlay_sight_new(struct overlay *overlay, struct sighting *sighting, int view,
		      const char *path, struct error *err)
{
	struct file_state host;

	if (tree_is_reserved(path) || hidden_covers(&overlay->hidden, path))
		return 0;
	if (file_state_look(&host, overlay->workspace, path, err) < 0)
		return -1;
	if (host.kind != KIND_ABSENT)
		return overlay_sight(overlay, sighting, view, path, err);
	if (bases_get(&overlay->bases, path))
		return 0;
	*sighting = (struct sighting){ .path = xstrdup(path), .from = view };
	return 1;
}

int sighting_copy(struct sighting *sighting, int session_dir, struct error *err)
{
	if (!sighting->wants_content)
		return 0;
	if (file_state_store(&sighting->base.state, sighting->from, sighting->path, session_dir,
			     err) < 0)
		return -1;
	drop_folder(&sighting->base.state);
	return 0;
}

int overlay_record(struct overlay *overlay, const struct sighting *sighting, struct error *err)
{
	scoped_fd int in_upper = bases_get(&overlay->bases, sighting->path)
					 ? tree_find(overlay->upper, sighting->path)
					 : -1;

	/* Another writer was let through during the copy, which may hold its bytes. */
	if (in_upper >= 0)
		return 0;
	return bases_add_seen(&overlay->bases, sighting->path, &sighting->base, err);
}

int overlay_mend(struct overlay *overlay, struct error *err)
{
	table_foreach(entry, &overlay->bases.paths) {
		const struct base_history *history = entry->value;
		scoped_free char *folder = NULL;
		scoped_fd int fd = -1;

		if (!history->now.exported || !file_state_has_content(&history->now.state))
			continue;
		fd = tree_find(overlay->upper, entry->key);
		if (fd >= 0 || errno != ENOENT)
			continue;
		folder = path_parent(entry->key);
		fd = file_make_dirs(overlay->upper, folder, 0755);
		if (fd < 0 || mknodat(fd, path_base(entry->key), S_IFCHR, 0) < 0)
			return error_errno(err, "keep %s deleted", entry->key);
	}
	return 0;
}
