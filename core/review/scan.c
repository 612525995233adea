#include "core/review/scan.h"

#include "core/base/file.h"
#include "core/base/path.h"
#include "core/review/tracked.h"
#include "core/workspace/tree.h"

#define WARNINGS_MAX 100

struct scan {
	struct review *review;
	struct overlay *overlay;
	struct table seen;   /* Paths that have been considered. */
	struct table covers; /* Paths beneath which the workspace's own files are hidden. */
	struct tracked tracked;
};

static void warn(struct scan *scan, const char *path, const char *what)
{
	struct strlist *warnings = &scan->review->warnings;

	if (warnings->count < WARNINGS_MAX)
		strlist_adopt(warnings, xasprintf("%s %s", path, what));
	else if (warnings->count == WARNINGS_MAX)
		strlist_add(warnings, "more warnings are left out");
}

/* Without a recorded content, the workspace's file serves, if it provably is the same file. */
static int find_base(struct scan *scan, struct change *change, struct error *err)
{
	const struct base_history *known = bases_get(&scan->overlay->bases, change->path);
	struct file_state *host = &change->old.state;

	if (known)
		change->base = known->now;
	if (known && (!file_state_has_content(&known->now.state) || *known->now.state.digest.hex)) {
		change->old.state = known->now.state;
		return 0;
	}
	if (file_state_look(host, scan->overlay->workspace, change->path, err) < 0)
		return -1;
	if (file_state_has_content(host))
		change->old.source = IN_WORKSPACE;
	else
		*host = (struct file_state){ 0 };
	change->guessed = known ? !file_state_untouched(&known->now.state, host)
				: host->ctime > scan->overlay->session->created;
	if (!known && change->guessed)
		change->base.state = (struct file_state){ .kind = KIND_FILE };
	else if (!known)
		change->base.state = *host;
	return 0;
}

static int differs(const struct overlay *overlay, struct change *change, struct error *err)
{
	struct file_state old = change->old.state, *new = &change->new.state;

	if (old.kind != new->kind || old.size != new->size)
		return 1;
	if (new->kind == KIND_ABSENT)
		return 0;
	if (file_state_hash(new, overlay->upper, change->path, err) < 0 ||
	    (!*old.digest.hex && file_state_hash(&old, overlay->workspace, change->path, err) < 0))
		return -1;
	return !file_state_same(&old, new);
}

static int consider(struct scan *scan, const char *path, struct file_state jail, struct error *err)
{
	struct change change = { .path = (char *)path };
	int changed;

	table_put(&scan->seen, path, NULL);
	if (hidden_covers(&scan->overlay->hidden, path)) {
		if (file_state_has_content(&jail))
			warn(scan, path,
			     "is hidden from the jail, so what was written there is never applied");
		return 0;
	}
	if (file_state_has_content(&jail))
		change.new = (struct side){ .state = jail, .source = IN_UPPER };
	if (find_base(scan, &change, err) < 0 ||
	    (changed = differs(scan->overlay, &change, err)) < 0)
		return -1;
	if (!changed)
		return 0;
	change.path = xstrdup(path);
	change.ignored =
		ignore_matches(&scan->overlay->ignore, path) &&
		(change.old.state.kind == KIND_ABSENT || !tracked_has(&scan->tracked, path, false));
	*array_push(scan->review->changes, scan->review->count) = change;
	return 0;
}

static bool differs_from_host(const struct overlay *overlay, const char *path)
{
	scoped_free char *in_middle = path_join(SESSION_MIDDLE, path);
	struct file_state jail, host;
	struct error unused;

	if (file_state_hash(&jail, overlay->upper, path, &unused) == 0 &&
	    file_state_hash(&host, overlay->session->dir, in_middle, &unused) == 0 &&
	    file_state_has_content(&host))
		return !file_state_same(&jail, &host);

	return file_state_hash(&jail, overlay->upper, path, &unused) < 0 ||
	       file_state_hash(&host, overlay->workspace, path, &unused) < 0 ||
	       !file_state_same(&jail, &host);
}

static int visit_reserved(struct scan *scan, const struct tree_entry *entry)
{
	const char *path = entry->path;
	bool is_folder = S_ISDIR(entry->status.st_mode);

	if (is_folder && (text_equal(path, ".git") || text_equal(path, ".git/hooks")))
		return 1;
	if (text_equal(path, ".git/config") || text_equal(path, ".git") ||
	    path_beneath(path, ".git/hooks")) {
		if (!text_ends(path, ".sample") && differs_from_host(scan->overlay, path))
			warn(scan, path,
			     "was changed in the jail; git would obey it, so it is never applied");
	} else if (!path_beneath(path, ".git") && !text_starts(path, STAGING_PREFIX)) {
		warn(scan, path, "is a nested repository's own data, which is never applied");
	}
	return 0;
}

static int visit_upper(void *context, const struct tree_entry *entry, struct error *err)
{
	struct scan *scan = context;
	const struct file_state state = file_state_from_status(&entry->status);

	if (tree_is_reserved(entry->path))
		return visit_reserved(scan, entry);
	if (state.kind == KIND_SPECIAL)
		warn(scan, entry->path, "is a pipe, a socket or a device, which is never applied");
	if (file_state_is_file(&state) && (state.mode & (S_ISUID | S_ISGID)))
		warn(scan, entry->path, "has a set-id bit, which is never applied");
	if (state.kind != KIND_DIRECTORY || entry->opaque)
		table_put(&scan->covers, entry->path, NULL);
	return consider(scan, entry->path, state, err) < 0 ? -1 : 1;
}

static bool is_covered(const struct scan *scan, const char *path)
{
	scoped_free char *folder = xstrdup(path);

	for (char *slash; (slash = strrchr(folder, '/'));) {
		*slash = '\0';
		if (table_has(&scan->covers, folder))
			return true;
	}
	return false;
}

/* A file that the user made later, beneath a folder that the jail deleted, is theirs to keep. */
static int visit_hidden(void *context, const struct tree_entry *entry, struct error *err)
{
	struct scan *scan = context;
	const struct file_state state = file_state_from_status(&entry->status);

	if (tree_is_reserved(entry->path))
		return 0;
	if (!file_state_has_content(&state) || table_has(&scan->seen, entry->path) ||
	    state.ctime > scan->overlay->session->created)
		return 1;
	return consider(scan, entry->path, (struct file_state){ 0 }, err);
}

/* Deleting a folder leaves one whiteout for all that was in it. */
static int find_hidden(struct scan *scan, struct error *err)
{
	table_foreach(entry, &scan->overlay->bases.paths) {
		const struct base *base = &((const struct base_history *)entry->value)->now;

		if (file_state_has_content(&base->state) && !table_has(&scan->seen, entry->key) &&
		    (base->exported || is_covered(scan, entry->key)) &&
		    consider(scan, entry->key, (struct file_state){ 0 }, err) < 0)
			return -1;
	}
	table_foreach(entry, &scan->covers)
		if (!is_covered(scan, entry->key) &&
		    tree_walk(scan->overlay->workspace, entry->key, visit_hidden, scan, err) < 0)
			return -1;
	return 0;
}

int scan_changes(struct review *review, struct error *err)
{
	struct scan scan = { .review = review,
			     .overlay = &review->overlay,
			     .tracked.workspace = review->overlay.session->workspace };
	int result = tree_walk(review->overlay.upper, "", visit_upper, &scan, err);

	if (result == 0)
		result = find_hidden(&scan, err);
	strlist_sort(&review->warnings);
	table_free(&scan.seen, NULL);
	table_free(&scan.covers, NULL);
	tracked_free(&scan.tracked);
	return result;
}
