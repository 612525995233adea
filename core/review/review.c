#include "core/review/review.h"

#include "core/review/flags.h"
#include "core/review/merge.h"
#include "core/review/renames.h"
#include "core/review/saved.h"
#include "core/review/scan.h"

/*
 * Limits the rescans after concurrent syncs. review_inspect still corrects every change but a
 * rename.
 */
#define SCANS_MAX 3

static int find_changes(struct review *review, const struct session *session,
			const struct review_moment *moment, struct error *err)
{
	review->is_past = moment != NULL;
	if (moment) {
		review->overlay =
			(struct overlay){ .session = session, .workspace = -1, .upper = -1 };
		return saved_scan_past(review, moment, err);
	}
	if (overlay_open(&review->overlay, session, err) < 0)
		return -1;
	return session->pack ? saved_scan_pack(review, err) : scan_changes(review, "", err);
}

static bool can_be_synced(const struct review *review)
{
	return !review->is_past && !review->overlay.session->pack && !review->overlay.is_beside;
}

/* Returns 1 if a sync has run during the scan. */
static int fill(struct review *review, const struct session *session,
		const struct review_moment *moment, struct error *err)
{
	if (find_changes(review, session, moment, err) < 0)
		return -1;
	changes_sort(review->changes, review->count);
	if (renames_find(review, err) < 0)
		return -1;
	if (!can_be_synced(review))
		return 0;
	return scan_check_removals(review, err) < 0 ? -1
						    : bases_catch_up(&review->overlay.bases, err);
}

int review_open_past(struct review **out, const struct session *session,
		     const struct review_moment *moment, struct error *err)
{
	for (int scans = 1;; scans++) {
		struct review *review = xcalloc(1, sizeof(*review));
		int result = fill(review, session, moment, err);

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

/* A file that a sync has just written must not be compared with its old base. */
static int open_with_current_base(struct review *review, struct change *change, struct error *err)
{
	int has_moved;

	do {
		if (change_open(change, &review->overlay, err) < 0)
			return -1;
		has_moved = can_be_synced(review) ? scan_refresh(review, change, err) : 0;
	} while (has_moved > 0);
	return has_moved;
}

int review_inspect(struct review *review, struct change *change, struct error *err)
{
	bool can_conflict = !review->is_past && !review->overlay.session->lacks_workspace;
	int clean = 1;

	if ((!review->flagger &&
	     flagger_load(&review->flagger, review->overlay.session, err) < 0) ||
	    open_with_current_base(review, change, err) < 0 ||
	    flagger_check(review->flagger, change, &review->overlay, err) < 0 ||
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
	for (size_t i = 0; i < review->count; i++)
		change_free(&review->changes[i]);
	free(review->changes);
	strlist_free(&review->warnings);
	strlist_free(&review->nested);
	strlist_free(&review->worktrees);
	flagger_free(review->flagger);
	reverts_free(&review->reverts);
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
