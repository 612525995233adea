#include "core/review/review.h"

#include "core/review/flags.h"
#include "core/review/merge.h"
#include "core/review/renames.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/checkpoints.h"
#include "core/workspace/hidden.h"
#include "core/workspace/tree.h"

#define WARNINGS_MAX 100

/*
 * A scan is repeated if a sync ran during it, up to this often. After that, review_inspect still
 * corrects each change that is not a rename.
 */
#define SCANS_MAX 3

static void warn(struct review *review, const char *path, const char *what)
{
	struct strlist *warnings = &review->warnings;

	if (warnings->count < WARNINGS_MAX)
		strlist_adopt(warnings, xasprintf("%s%s%s", path, *path ? " " : "", what));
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
	struct side *old = &change->old;
	scoped_fd int fd = -1;

	if (!file_state_has_content(&change->base.state))
		return 0;
	*old = (struct side){ change->base.state, .source = side_source_of(&change->base) };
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

static int flag_if_reverting(struct review *review, struct change *change, struct error *err)
{
	int undoes = change->ignored ? 0 : undone_edits_check(&review->undone, change, err);

	change->base.host_changed |= undoes > 0;
	return MIN(undoes, 0);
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

static int add_if_changed(struct review *review, const char *path, struct file_state jail,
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
		warn(review, path, "is a pipe, a socket or a device, which is never applied");
	if (file_state_is_file(jail) && (jail->mode & (S_ISUID | S_ISGID)))
		warn(review, path, "has a set-id bit, which is never applied");
	return add_if_changed(review, path, *jail, err) < 0 ? -1 : 1;
}

void review_load_committed(struct review *review, struct undone_edits *undone,
			   const struct strlist *paths)
{
	struct error err;

	if (undone_edits_load(undone, &review->overlay, paths, &err) < 0)
		warn(review, "git could not check which changes revert your work:", err.message);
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
	review_load_committed(review, &review->undone, &paths);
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

struct pack_reader {
	struct review *review;
	struct table seen;
};

static bool is_usable(const struct file_state *state)
{
	return state->kind == KIND_ABSENT || (file_state_has_content(state) && *state->digest.hex);
}

static void add_change(struct review *review, const char *path, const struct base *base,
		       const struct file_state *new, bool guessed)
{
	if (!file_state_same(&base->state, new))
		*array_push(review->changes, review->count) = (struct change){
			.path = xstrdup(path),
			.old.state = base->state,
			.new.state = *new,
			.guessed = guessed,
			.base = *base,
		};
}

static int read_change(void *context, const json_t *record, struct error *err)
{
	struct pack_reader *reader = context;
	scoped_free char *path = field_bytes(record, "path");
	const struct base_history *known =
		path ? bases_get(&reader->review->overlay.bases, path) : NULL;
	const struct file_state new = file_state_from_json(record);
	struct base base;

	if (!path) {
		warn(reader->review, "", field_text(record, "warning"));
		return 0;
	}
	if (!path_is_plain(path) || tree_is_reserved(path))
		return error_set(err, "%.200s is not a valid path for a change", path);
	if (!known || !is_usable(&known->now.state) || !is_usable(&new) ||
	    table_put(&reader->seen, path, reader))
		return error_set(err, "the change of %.200s is damaged", path);
	base = known->now;
	/* Another machine's times must never pass for those of a file here. */
	base.state.mtime = base.state.ctime = 0;
	add_change(reader->review, path, &base, &new,
		   field_flag(record, "guessed") && !base.exported);
	return 0;
}

static int scan_pack(struct review *review, struct error *err)
{
	struct pack_reader reader = { .review = review };
	int result = json_log_read(review->overlay.session->dir, SAVED_CHANGES_LOG, NULL,
				   read_change, &reader, err);

	table_free(&reader.seen, NULL);
	return result < 0 ? error_wrap(err, "the pack's changes are refused") : 0;
}

static int scan_past(struct review *review, const struct review_moment *moment, struct error *err)
{
	scoped_checkpoints checkpoints = { 0 };

	if (checkpoints_read(&checkpoints, review->overlay.session, err) < 0)
		return -1;
	table_foreach(entry, &checkpoints.latest) {
		int64_t limit = table_has(&moment->early, entry->key)
					? MAX(moment->next_checkpoint, moment->checkpoint)
					: moment->checkpoint;
		const struct saved_file *file = entry->value, *first = NULL;
		struct base base = { 0 };

		while (file && file->checkpoint > limit)
			file = file->previous;
		/* A sync has made the user's file the base. */
		for (first = file; first && first->previous && !first->move;)
			first = first->previous;
		if (!first)
			continue;
		base.state = first->move && first->move->after.source == BASE_IN_BLOBS
				     ? first->move->after.state
				     : first->before;
		if (!file_state_has_content(&base.state))
			base.state = (struct file_state){ 0 };
		if (is_usable(&base.state) && is_usable(&file->after) && *entry->key)
			add_change(review, entry->key, &base, &file->after, false);
		else
			warn(review, entry->key, "has changed, but no checkpoint has its content");
	}
	strlist_sort(&review->warnings);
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
	if ((moment	     ? scan_past(review, moment, err)
	     : session->pack ? scan_pack(review, err)
			     : scan_changes(review, "", err)) < 0)
		return -1;
	changes_sort(review->changes, review->count);
	if (renames_find(review, err) < 0)
		return -1;
	if (!can_be_synced(review))
		return 0;
	return check_removals(review, err) < 0 ? -1 : bases_catch_up(&review->overlay.bases, err);
}

int review_open_past(struct review **out, const struct session *session,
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
	const struct overlay *overlay = &review->overlay;
	struct file_state jail = change->new.state, host;
	struct error ignored;

	if (file_state_stat(&host, overlay->workspace, change->path, &ignored) < 0 ||
	    host.kind != jail.kind || host.size != jail.size)
		return false;
	return host.kind == KIND_ABSENT ||
	       (file_state_hash(&host, overlay->workspace, change->path, &ignored) == 0 &&
		file_state_hash(&jail, overlay->upper, change->path, &ignored) == 0 &&
		file_state_same(&host, &jail));
}

int review_inspect(struct review *review, struct change *change, struct error *err)
{
	bool can_conflict = !review->is_past && !review->overlay.session->lacks_workspace;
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
