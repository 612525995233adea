#include "core/review/review.h"

#include "core/review/flags.h"
#include "core/review/merge.h"
#include "core/review/renames.h"
#include "core/review/saved_changes.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/hidden.h"
#include "core/workspace/tree.h"

/*
 * A scan is repeated if a sync ran during it, up to this often. After that, review_inspect still
 * corrects each change that is not a rename.
 */
#define SCANS_MAX 3

static bool may_be_stale(const struct overlay *overlay, const char *path, const struct base *base)
{
	const struct manifest_entry *entry = snapshot_find(&overlay->snapshot, path);

	return base->source == BASE_IN_WORKSPACE ||
	       (base->source == BASE_IN_SNAPSHOT && entry && entry->flags & ENTRY_LINKED);
}

/* Where the base's content is no longer known, the workspace's file is shown in its place. */
static int set_old_side(const struct overlay *overlay, struct change *change, struct error *err)
{
	struct side *old = &change->old;
	const char *path = change->path;
	scoped_fd int fd = -1;

	overlay = overlay_holding(overlay, &path);
	if (!file_state_has_content(&change->base.state))
		return 0;
	*old = (struct side){ change->base.state, .source = side_source_of(&change->base) };
	if (!may_be_stale(overlay, path, &change->base))
		return 0;
	fd = overlay_open_base(overlay, path, &change->base, err);
	if (fd < 0 && err->code != ESTALE)
		return -1;
	change->guessed = fd < 0;
	if (fd >= 0 && old->source == IN_SNAPSHOT)
		return 0;
	old->source = IN_WORKSPACE;
	if (file_state_stat(&old->state, overlay->workspace, path, err) < 0)
		return -1;
	if (!file_state_has_content(&old->state))
		*old = (struct side){ 0 };
	return 0;
}

/* Returns the review of the directory that has this path, and makes the path relative to that. */
static struct review *review_locate(struct review *review, const char **path)
{
	size_t index = overlay_holding(&review->overlay, path)->session->index;

	return index == review->overlay.session->index ? review : review->parts[index - 1];
}

static int flag_if_reverting(struct review *review, struct change *change, struct error *err)
{
	const char *path = change->path;
	struct undone_edits *undone = &review_locate(review, &path)->undone;
	struct change inner = *change; /* It borrows everything. */
	int undoes;

	inner.path = (char *)path;
	undoes = change->ignored ? 0 : undone_edits_check(undone, &inner, err);
	change->base.host_changed |= undoes > 0;
	return MIN(undoes, 0);
}

static size_t count_records(const struct overlay *overlay, const char *path)
{
	const struct base_history *history = overlay_history(overlay, path);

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

static int add_if_changed(struct review *review, const char *path, struct file_state jail,
			  struct error *err)
{
	struct overlay *overlay = &review->overlay;
	struct change change = { .path = (char *)path };
	int result;

	set_base(overlay, &change);
	if (hidden_covers(&overlay->hidden, path)) {
		if (file_state_has_content(&jail))
			review_warn(review, path,
				    "is hidden from the jail, so what was written there is never "
				    "applied");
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
		review_warn(review, path,
			    "was deleted in the jail; 'fumehood rewind' brings it back");
	} else if (text_equal(path, ".git/config") || text_equal(path, ".git") ||
		   path_beneath(path, ".git/hooks")) {
		if (jail->kind && !text_ends(path, ".sample") &&
		    differs_in_content(&review->overlay, path))
			review_warn(review, path,
				    "was changed in the jail; git would obey it, so it is never "
				    "applied");
	} else if (strcasecmp(path_base(path), ".git") == 0 && jail->kind &&
		   !overlay_base(&review->overlay, path).state.kind) {
		review_warn(review, path,
			    "is a nested repository's own data, which is never applied");
		strlist_add(&review->nested, path);
	}
	return 0;
}

/* A worktree that the jail added is listed as other work, and its files are not changes. */
static bool is_new_worktree(const struct overlay *overlay, const char *directory)
{
	scoped_free char *path = path_join(directory, ".git");
	scoped_buffer text = { 0 };

	return !overlay->is_beside &&
	       file_read_regular(overlay->upper, path, &text, PATH_MAX) == 0 &&
	       text_starts(buffer_text(&text), "gitdir: ") &&
	       strstr(text.data, ".git/worktrees/") && !overlay_base(overlay, directory).state.kind;
}

static int visit(void *context, const char *path, const struct file_state *jail, struct error *err)
{
	struct review *review = context;

	if (tree_is_reserved(path))
		return visit_reserved(review, path, jail);
	if (review->is_brief &&
	    ignore_matches(&review->overlay.ignore, path, jail->kind == KIND_DIRECTORY))
		return 0;
	if (jail->kind == KIND_DIRECTORY && is_new_worktree(&review->overlay, path)) {
		strlist_add(&review->worktrees, path);
		return 0;
	}
	if (jail->kind == KIND_SPECIAL)
		review_warn(review, path,
			    "is a pipe, a socket or a device, which is never applied");
	if (file_state_is_file(jail) && (jail->mode & (S_ISUID | S_ISGID)))
		review_warn(review, path, "has a set-id bit, which is never applied");
	return add_if_changed(review, path, *jail, err) < 0 ? -1 : 1;
}

void review_load_committed(struct review *review, const char *place, struct undone_edits *undone,
			   const struct strlist *paths)
{
	struct error err;

	if (undone_edits_load(undone, overlay_holding(&review->overlay, &place), paths, &err) < 0)
		strlist_adopt(&review->warnings,
			      xasprintf("git could not check which changes revert your work: %s",
					err.message));
}

/* Adds the changes at and beneath `top`, unsorted, and warnings. */
static int scan_changes(struct review *review, const char *top, struct error *err)
{
	scoped_strlist paths = { 0 };

	if (overlay_walk(&review->overlay, top, visit, review, err) < 0)
		return -1;
	strlist_sort(&review->warnings);
	for (size_t i = 0; i < review->count; i++)
		if (!review->changes[i].ignored)
			strlist_add(&paths, review->changes[i].path);
	review_load_committed(review, "", &review->undone, &paths);
	for (size_t i = 0; i < review->count; i++)
		if (review->changes[i].new.state.kind &&
		    flag_if_reverting(review, &review->changes[i], err) < 0)
			return -1;
	return 0;
}

/*
 * If a sync has updated the change's base since the scan, switches to the new base and returns 1.
 */
static int refresh_base(struct review *review, struct change *change, struct error *err)
{
	const struct overlay *overlay = &review->overlay;
	const char *inner = change->path;

	if (bases_catch_up(&review_locate(review, &inner)->overlay.bases, err) < 0)
		return -1;
	if (change->from || change->base_record == count_records(overlay, change->path))
		return 0;
	change_close(change);
	change->old = (struct side){ 0 };
	change->new = (struct side){ .source = IN_UPPER };
	change->guessed = false;
	set_base(overlay, change);
	return set_old_side(overlay, change, err) < 0 || flag_if_reverting(review, change, err) < 0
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

/* Flags the deletions and renames that revert an edit of the user's. Call it after renames_find. */
static int check_removals(struct review *review, struct error *err)
{
	array_foreach(struct change, change, review->changes, review->count) {
		int is_kept = change->new.state.kind ? !change->from
						     : has_moved_whole(review, change, err);

		if (is_kept < 0 || (!is_kept && flag_if_reverting(review, change, err) < 0))
			return -1;
	}
	return 0;
}

static bool can_be_synced(const struct review *review)
{
	return !review->is_past && !review->overlay.session->pack && !review->overlay.is_beside;
}

/* Returns 1 if a sync has run during the scan. */
static int scan(struct review *review, const struct session *session,
		const struct review_moment *moment, struct error *err)
{
	review->is_past = moment != NULL;
	review->overlay = (struct overlay){ .session = session, .workspace = -1, .upper = -1 };
	if (!moment && overlay_open(&review->overlay, session, err) < 0)
		return -1;
	if ((moment	     ? saved_changes_of_moment(review, moment, err)
	     : session->pack ? saved_changes_of_pack(review, err)
			     : scan_changes(review, "", err)) < 0)
		return -1;
	changes_sort(review->changes, review->count);
	if (renames_find(review, err) < 0)
		return -1;
	if (!can_be_synced(review))
		return 0;
	return check_removals(review, err) < 0 ? -1 : bases_catch_up(&review->overlay.bases, err);
}

int review_open_directory(struct review **out, const struct session *session,
			  const struct review_moment *moment, struct error *err)
{
	for (int scans = 1;; scans++) {
		struct review *review = xcalloc(1, sizeof(*review));
		int result = scan(review, session, moment, err);

		if (result == 0 || (result > 0 && scans == SCANS_MAX)) {
			*out = review;
			return 0;
		}
		review_free(review);
		if (result < 0)
			return -1;
	}
}

/* Moves a part's changes and warnings to the session's review, under the paths that users see. */
static void adopt_changes(struct review *review, struct review *part)
{
	const struct session *directory = part->overlay.session;
	size_t first = review->count;

	array_foreach(const struct change, change, part->changes, part->count) {
		struct change *moved = array_push(review->changes, review->count);

		*moved = *change;
		moved->path = part_path(directory, change->path);
		moved->from = change->from ? part_path(directory, change->from) : NULL;
	}
	for (size_t i = first; i < review->count; i++) {
		struct change *moved = &review->changes[i];
		const struct change *other =
			moved->other_half ? review_find(part, moved->other_half) : NULL;

		moved->other_half =
			other ? review->changes[first + (size_t)(other - part->changes)].path
			      : NULL;
	}
	for (; part->count; part->count--) {
		free(part->changes[part->count - 1].path);
		free(part->changes[part->count - 1].from);
	}
	strlist_extend(&review->warnings, &part->warnings);
}

int review_open_past(struct review **out, const struct session *session,
		     const struct review_moment *moment, struct error *err)
{
	struct review *review;

	if (review_open_directory(&review, session, moment, err) < 0)
		return -1;
	for (size_t i = 0; i < session->part_count; i++) {
		if (review_open_directory(&review->parts[i], session->parts[i], moment, err) < 0) {
			review_free(review);
			return -1;
		}
		review->overlay.parts[i] = &review->parts[i]->overlay;
		adopt_changes(review, review->parts[i]);
	}
	changes_sort(review->changes, review->count);
	*out = review;
	return 0;
}

int review_open(struct review **out, const struct session *session, struct error *err)
{
	return review_open_past(out, session, NULL, err);
}

int review_open_brief(struct review **out, const struct session *session, struct error *err)
{
	scoped_review *review = xcalloc(1, sizeof(*review));

	review->is_brief = true;
	if (overlay_open(&review->overlay, session, err) < 0 ||
	    overlay_walk(&review->overlay, "", visit, review, err) < 0)
		return -1;
	changes_sort(review->changes, review->count);
	if (renames_find(review, err) < 0)
		return -1;
	*out = review;
	review = NULL;
	return 0;
}

int review_open_beside(struct review **out, const struct session *session, const char *name,
		       struct error *err)
{
	struct review *review = xcalloc(1, sizeof(*review));

	if (overlay_open_beside(&review->overlay, session, name, err) < 0 ||
	    scan_changes(review, name, err) < 0) {
		review_free(review);
		return -1;
	}
	changes_sort(review->changes, review->count);
	*out = review;
	return 0;
}

bool review_is_in_workspace(const struct review *review, const struct change *change)
{
	const char *path = change->path;
	const struct overlay *overlay = overlay_holding(&review->overlay, &path);
	struct file_state jail = change->new.state, host;
	struct error ignored;

	if (file_state_stat(&host, overlay->workspace, path, &ignored) < 0 ||
	    host.kind != jail.kind || host.size != jail.size)
		return false;
	return host.kind == KIND_ABSENT ||
	       (file_state_hash(&host, overlay->workspace, path, &ignored) == 0 &&
		file_state_hash(&jail, overlay->upper, path, &ignored) == 0 &&
		file_state_same(&host, &jail));
}

int review_inspect(struct review *review, struct change *change, struct error *err)
{
	const char *inner;
	bool can_conflict =
		!review->is_past &&
		!part_locate(review->overlay.session, change->path, &inner)->lacks_workspace;
	int clean = 1, has_new_base;

	/* A file that a sync has just written must not be compared with its old base. */
	do {
		if (change_open(change, &review->overlay, err) < 0)
			return -1;
		has_new_base = can_be_synced(review) ? refresh_base(review, change, err) : 0;
	} while (has_new_base > 0);
	if (has_new_base < 0 ||
	    flagger_check(&review->flagger, change, &review->overlay, err) < 0 ||
	    (can_conflict && (clean = merge_would_succeed(change, &review->overlay, err)) < 0))
		return -1;
	change->flags |= clean ? 0 : FLAG_CONFLICT;
	return 0;
}

struct change *review_find(const struct review *review, const char *path)
{
	return changes_find(review->changes, review->count, path);
}

void review_free(struct review *review)
{
	if (!review)
		return;
	for (size_t i = 0; i < PARTS_MAX; i++)
		review_free(review->parts[i]);
	changes_free(review->changes, review->count);
	strlist_free(&review->warnings);
	strlist_free(&review->nested);
	strlist_free(&review->worktrees);
	flagger_free(&review->flagger);
	undone_edits_free(&review->undone);
	overlay_close(&review->overlay);
	free(review);
}

void review_digest_add(struct hasher *hasher, const struct change *change)
{
	const struct file_state *new = &change->new.state;
	const char kind = (char)new->kind;

	if (!change->hunk_count)
		return;
	hasher_add_text(hasher, change->path);
	hasher_add_field(hasher, &kind, 1);
	hasher_add_text(hasher, new->digest.hex);
	for (size_t i = 0; i < change->hunk_count; i++)
		hasher_add_field(hasher, change->hunks[i].id, HUNK_ID_LENGTH);
}
