#include "core/review/scan.h"

#include "core/review/committed.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/hidden.h"
#include "core/workspace/tree.h"

#define WARNINGS_MAX 100

static void warn(struct review *review, const char *path, const char *what)
{
	struct strlist *warnings = &review->warnings;

	if (warnings->count < WARNINGS_MAX)
		strlist_adopt(warnings, xasprintf("%s %s", path, what));
	else if (warnings->count == WARNINGS_MAX)
		strlist_add(warnings, "more warnings are left out");
}

static bool may_be_stale(const struct overlay *overlay, const struct change *change)
{
	const struct manifest_entry *entry = snapshot_find(&overlay->snapshot, change->path);

	return change->base.source == BASE_IN_WORKSPACE ||
	       (change->base.source == BASE_IN_SNAPSHOT && entry && entry->flags & ENTRY_LINKED);
}

/* Where the base's content is no longer known, the workspace's file is shown in its place. */
static int set_old_side(const struct overlay *overlay, struct change *change, struct error *err)
{
	static const enum source sources[] = { [BASE_IN_BLOBS] = IN_BLOBS,
					       [BASE_IN_SNAPSHOT] = IN_SNAPSHOT,
					       [BASE_IN_WORKSPACE] = IN_WORKSPACE };
	struct side *old = &change->old;
	scoped_fd int fd = -1;

	if (!file_state_has_content(&change->base.state))
		return 0;
	*old = (struct side){ change->base.state, .source = sources[change->base.source] };
	if (!may_be_stale(overlay, change))
		return 0;
	fd = overlay_open_base(overlay, change->path, &change->base, err);
	if (fd < 0 && err->code != ESTALE)
		return -1;
	change->guessed = fd < 0;
	if (fd >= 0 && old->source == IN_SNAPSHOT)
		return 0;
	old->source = IN_WORKSPACE;
	if (file_state_stat(&old->state, overlay->workspace, change->path, err) < 0)
		return -1;
	if (!file_state_has_content(&old->state))
		*old = (struct side){ 0 };
	return 0;
}

static int check_reverting(struct review *review, struct change *change, struct error *err)
{
	int reverts = change->ignored ? 0 : reverts_check(&review->reverts, change, err);

	change->base.host_changed |= reverts > 0;
	return MIN(reverts, 0);
}

static size_t count_records(const struct overlay *overlay, const char *path)
{
	const struct base_history *history = bases_get(&overlay->bases, path);

	return history ? history->record_count : 0;
}

static void set_base(const struct overlay *overlay, struct change *change)
{
	change->base = overlay_base(overlay, change->path);
	change->base_record = count_records(overlay, change->path);
	if (!file_state_has_content(&change->base.state)) {
		change->base.state = (struct file_state){ 0 };
		change->base.source = BASE_IN_BLOBS;
	}
}

static int consider(struct review *review, const char *path, struct file_state jail,
		    struct error *err)
{
	struct overlay *overlay = &review->overlay;
	struct change change = { .path = (char *)path };
	int result;

	set_base(overlay, &change);
	if (hidden_covers(&overlay->hidden, path)) {
		if (file_state_has_content(&jail))
			warn(review, path,
			     "is hidden from the jail, so what was written there is never applied");
		return 0;
	}
	if ((result = overlay_differs(overlay, path, &change.base, &jail, err)) <= 0)
		return result;
	if (file_state_has_content(&jail))
		change.new = (struct side){ .state = jail, .source = IN_UPPER };
	change.ignored = ignore_matches(&overlay->ignore, path, false);
	if (set_old_side(overlay, &change, err) < 0)
		return -1;
	change.path = xstrdup(path);
	*array_push(review->changes, review->count) = change;
	return 0;
}

/* A sync rewrites some of git's files, so their sizes are not those on the host. */
static bool differs_in_content(const struct overlay *overlay, const char *path)
{
	struct base base = overlay_base(overlay, path);
	struct file_state jail;
	struct error unused;

	return file_state_hash(&jail, overlay->upper, path, &unused) < 0 ||
	       overlay_hash_base(overlay, path, &base, &unused) < 0 ||
	       !file_state_same(&base.state, &jail);
}

static int visit_reserved(struct review *review, const char *path, const struct file_state *jail)
{
	if (jail->kind == KIND_DIRECTORY &&
	    (text_equal(path, ".git") || text_equal(path, ".git/hooks")))
		return 1;
	if (text_equal(path, ".git") && jail->kind == KIND_ABSENT) {
		warn(review, path, "was deleted in the jail; 'fumehood rewind' brings it back");
	} else if (text_equal(path, ".git/config") || text_equal(path, ".git") ||
		   path_beneath(path, ".git/hooks")) {
		if (jail->kind && !text_ends(path, ".sample") &&
		    differs_in_content(&review->overlay, path))
			warn(review, path,
			     "was changed in the jail; git would obey it, so it is never applied");
	} else if (strcasecmp(path_base(path), ".git") == 0 && jail->kind &&
		   !overlay_base(&review->overlay, path).state.kind) {
		warn(review, path, "is a nested repository's own data, which is never applied");
		strlist_add(&review->nested, path);
	}
	return 0;
}

/* A worktree that the jail added is listed as other work, and its files are not changes. */
static bool is_new_worktree(const struct overlay *overlay, const char *directory)
{
	scoped_free char *path = path_join(directory, ".git");
	scoped_fd int fd = file_open_regular(overlay->upper, path);
	scoped_buffer text = { 0 };

	return fd >= 0 && !overlay->is_beside && file_read_all(fd, &text, PATH_MAX) == 0 &&
	       text_starts(buffer_text(&text), "gitdir: ") &&
	       strstr(text.data, ".git/worktrees/") && !overlay_base(overlay, directory).state.kind;
}

static int visit(void *context, const char *path, const struct file_state *jail, struct error *err)
{
	struct review *review = context;

	if (tree_is_reserved(path))
		return visit_reserved(review, path, jail);
	if (jail->kind == KIND_DIRECTORY && is_new_worktree(&review->overlay, path)) {
		strlist_add(&review->worktrees, path);
		return 0;
	}
	if (jail->kind == KIND_SPECIAL)
		warn(review, path, "is a pipe, a socket or a device, which is never applied");
	if (file_state_is_file(jail) && (jail->mode & (S_ISUID | S_ISGID)))
		warn(review, path, "has a set-id bit, which is never applied");
	return consider(review, path, *jail, err) < 0 ? -1 : 1;
}

void scan_load_committed(struct review *review, struct reverts *reverts,
			 const struct strlist *paths)
{
	struct error err;

	reverts->overlay = &review->overlay;
	if (committed_load(&reverts->committed, &review->overlay, paths, &err) < 0)
		warn(review, "git could not check which changes revert your work:", err.message);
}

int scan_changes(struct review *review, const char *top, struct error *err)
{
	scoped_strlist paths = { 0 };

	if (overlay_walk(&review->overlay, top, visit, review, err) < 0)
		return -1;
	strlist_sort(&review->warnings);
	for (size_t i = 0; i < review->count; i++)
		if (!review->changes[i].ignored)
			strlist_add(&paths, review->changes[i].path);
	scan_load_committed(review, &review->reverts, &paths);
	for (size_t i = 0; i < review->count; i++)
		if (review->changes[i].new.state.kind &&
		    check_reverting(review, &review->changes[i], err) < 0)
			return -1;
	return 0;
}

int scan_refresh(struct review *review, struct change *change, struct error *err)
{
	struct overlay *overlay = &review->overlay;

	if (bases_catch_up(&overlay->bases, err) < 0)
		return -1;
	if (change->from || change->base_record == count_records(overlay, change->path))
		return 0;
	change_close(change);
	change->old = (struct side){ 0 };
	change->new = (struct side){ .source = IN_UPPER };
	change->guessed = false;
	set_base(overlay, change);
	return set_old_side(overlay, change, err) < 0 || check_reverting(review, change, err) < 0
		       ? -1
		       : 1;
}

/* Returns 1 for the deletion in a rename whose target has exactly the same content. */
static int has_moved_whole(const struct review *review, const struct change *change,
			   struct error *err)
{
	struct base base = change->base;
	struct file_state moved;

	if (!change->other_half || change->guessed)
		return 0;
	return overlay_hash_base(&review->overlay, change->path, &base, err) < 0 ||
			       file_state_hash(&moved, review->overlay.upper, change->other_half,
					       err) < 0
		       ? -1
		       : file_state_same(&base.state, &moved);
}

int scan_check_removals(struct review *review, struct error *err)
{
	for (struct change *change = review->changes; change < review->changes + review->count;
	     change++) {
		int is_kept = change->new.state.kind ? !change->from
						     : has_moved_whole(review, change, err);

		if (is_kept < 0 || (!is_kept && check_reverting(review, change, err) < 0))
			return -1;
	}
	return 0;
}
