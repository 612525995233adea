#include "core/review/renames.h"

#include <git2.h>
#include <git2/sys/hashsig.h>

#include "core/review/rename_history.h"
#include "core/util/path.h"
#include "core/util/progress.h"

#define SIMILAR_PERCENT 50
#define SIMILAR_FILES_MAX 500 /* On each side, since every pair is compared. */
#define SIMILAR_SIZE_MAX (1 << 20)
#define RENAMES_FOLLOWED_MAX 64 /* Of one file. */

struct rename_candidate {
	struct change *change;
	git_hashsig *signature;
	struct rename_candidate *same_content; /* The next deleted file with this digest. */
	bool taken;
};

struct rename_candidates {
	struct rename_candidate *items;
	size_t count, left;
};

/* A deleted file that the journal shows being renamed. */
struct recorded_rename {
	struct change *change;
	size_t number;
};

static bool is_paired(const struct change *change)
{
	return change->from || change->other_half;
}

static void combine_ignored(struct change *source, struct change *target)
{
	source->path_is_ignored = target->other_path_is_ignored = source->ignored;
	target->path_is_ignored = source->other_path_is_ignored = target->ignored;
	source->ignored = target->ignored = source->ignored && target->ignored;
}

static void link_halves(struct change *source, struct change *target)
{
	combine_ignored(source, target);
	source->other_half = target->path;
	target->other_half = source->path;
}

/* The source stays in its place, so that it can be searched for, until drop_sources. */
static void join_changes(struct change *source, struct change *target)
{
	combine_ignored(source, target);
	target->from = source->path;
	target->old = source->old;
	target->base = source->base;
	source->from = source->path;
}

static void drop_sources(struct review *review)
{
	size_t kept = 0;

	for (size_t i = 0; i < review->count; i++)
		if (review->changes[i].from != review->changes[i].path)
			review->changes[kept++] = review->changes[i];
	review->count = kept;
}

/* Joining such changes would lose the flag that holds one of them back. */
static bool is_plain(const struct change *change)
{
	return !change->guessed && !change->base.host_changed;
}

/* Two ignored paths stay two changes, since a rewind puts a rename in a checkpoint. */
static bool can_join(const struct change *source, const struct change *target)
{
	const struct file_state *old = &source->old.state, *new = &target->new.state;

	return change_status(target) == STATUS_ADDED && is_plain(source) && is_plain(target) &&
	       !(source->ignored && target->ignored) && file_state_is_file(old) &&
	       file_state_is_file(new);
}

/* Follows a file's renames to the first path that still has a change with content. */
static struct change *find_target(const struct review *review, const struct rename_history *history,
				  const struct recorded_rename *recorded)
{
	scoped_free char *path = xstrdup(recorded->change->path);
	size_t number = recorded->number;

	for (int i = 0; i < RENAMES_FOLLOWED_MAX; i++) {
		char *next = rename_history_follow(history, path, &number);
		struct change *target =
			next ? changes_find(review->changes, review->count, next) : NULL;

		free(path);
		path = next;
		if (!next)
			break;
		if (target && !is_paired(target) && target->new.state.kind != KIND_ABSENT)
			return target;
	}
	return NULL;
}

static int latest_first(const void *a, const void *b)
{
	const struct recorded_rename *left = a, *right = b;

	return (left->number < right->number) - (left->number > right->number);
}

static bool may_have_moves(const struct review *review)
{
	size_t deleted = 0;

	for (size_t i = 0; i < review->count; i++)
		deleted += change_status(&review->changes[i]) == STATUS_DELETED;
	return deleted && deleted < review->count;
}

/* If two files were renamed to the same path, the later rename wins. */
static void pair_recorded(struct review *review)
{
	scoped_rename_history history = { 0 };
	scoped_free struct recorded_rename *renames = NULL;
	size_t count = 0;

	rename_history_read(&history, review->overlay.session->dir);
	for (size_t i = 0; i < review->count; i++) {
		struct change *change = &review->changes[i];
		size_t number = change_status(change) == STATUS_DELETED
					? rename_history_last(&history, change->path)
					: 0;

		if (number)
			*array_push(renames, count) = (struct recorded_rename){ change, number };
	}
	array_sort(renames, count, sizeof(*renames), latest_first);
	for (size_t i = 0; i < count; i++) {
		struct change *source = renames[i].change;
		struct change *target = find_target(review, &history, &renames[i]);

		if (target)
			(can_join(source, target) ? join_changes : link_halves)(source, target);
	}
}

/* An empty file resembles anything. */
static bool is_candidate(const struct change *change, enum status status)
{
	const struct side *side = status == STATUS_ADDED ? &change->new : &change->old;

	return !is_paired(change) && change_status(change) == status && is_plain(change) &&
	       side->state.size > 0 && file_state_is_file(&side->state) &&
	       side->source != IN_WORKSPACE;
}

static void collect(struct rename_candidates *out, const struct review *review, enum status status)
{
	for (size_t i = 0; i < review->count; i++)
		if (!review->changes[i].ignored && is_candidate(&review->changes[i], status))
			array_push(out->items, out->count)->change = &review->changes[i];
	out->left = out->count;
}

/* Collects only ignored files named like a deleted file, because a build can create any number. */
static void collect_ignored(struct rename_candidates *out, const struct review *review,
			    const struct rename_candidates *deleted)
{
	scoped_table names = { 0 };

	for (size_t i = 0; i < deleted->count; i++)
		if (!deleted->items[i].taken)
			table_put(&names, path_base(deleted->items[i].change->path), NULL);
	for (size_t i = 0; names.count && i < review->count; i++) {
		struct change *change = &review->changes[i];

		if (change->ignored && is_candidate(change, STATUS_ADDED) &&
		    table_has(&names, path_base(change->path)))
			array_push(out->items, out->count)->change = change;
	}
	out->left = out->count;
}

static void join(struct rename_candidate *deleted, struct rename_candidate *added)
{
	join_changes(deleted->change, added->change);
	deleted->taken = added->taken = true;
}

static struct rename_candidate *best_identical(struct rename_candidate *first,
					       const struct change *added)
{
	struct rename_candidate *best = NULL;
	size_t tried = 0;

	for (struct rename_candidate *identical = first; identical && tried++ < SIMILAR_FILES_MAX;
	     identical = identical->same_content) {
		if (identical->taken)
			continue;
		if (text_equal(path_base(identical->change->path), path_base(added->path)))
			return identical;
		best = best ? best : identical;
	}
	return best;
}

static int join_identical(struct rename_candidates *deleted, struct rename_candidates *added,
			  const struct overlay *overlay, struct error *err)
{
	scoped_table by_digest = { 0 }, sizes = { 0 };
	int result = 0;

	for (size_t i = deleted->count; i--;) {
		struct change *change = deleted->items[i].change;
		const struct file_state *old = &change->old.state;

		if (deleted->items[i].taken || !added->count || result < 0)
			continue;
		if (!*old->digest.hex) {
			result = overlay_hash_base(overlay, change->path, &change->base, err);
			change->old.state.digest = change->base.state.digest;
		}
		deleted->items[i].same_content =
			table_put(&by_digest, old->digest.hex, &deleted->items[i]);
		table_put(&sizes, NUMBER_KEY(old->size), NULL);
	}
	for (size_t i = 0; result == 0 && deleted->left && i < added->count; i++) {
		const struct change *change = added->items[i].change;
		struct rename_candidate *identical;
		struct file_state new = change->new.state;

		progress_report("looking for renames", i, added->count);
		if (!table_has(&sizes, NUMBER_KEY(change->new.state.size)) ||
		    (change->new.source == IN_UPPER &&
		     (result = file_state_hash(&new, overlay->upper, change->path, err)) < 0) ||
		    !(identical = best_identical(table_get(&by_digest, new.digest.hex), change)))
			continue;
		join(identical, &added->items[i]);
		deleted->left--;
		added->left--;
	}
	return result;
}

static void make_signatures(struct rename_candidates *list, const struct overlay *overlay,
			    bool added)
{
	for (struct rename_candidate *item = list->items; item < list->items + list->count;
	     item++) {
		struct side side = added ? item->change->new : item->change->old;
		scoped_text text = { 0 };
		scoped_fd int fd = -1;
		struct error unused;

		/*
		 * An unreadable file stays unpaired. The error is reported when its change is
		 * opened.
		 */
		if (!item->taken && side.state.size <= SIMILAR_SIZE_MAX &&
		    side_open(&side, &fd, overlay, item->change->path, &unused) == 0 &&
		    text_read(&text, fd, &unused) > 0)
			git_hashsig_create(&item->signature, buffer_text(&text.bytes),
					   text.bytes.length, GIT_HASHSIG_SMART_WHITESPACE);
	}
}

static void join_similar(struct rename_candidates *deleted, struct rename_candidates *added,
			 const struct overlay *overlay)
{
	libgit2_start();
	make_signatures(deleted, overlay, false);
	make_signatures(added, overlay, true);
	for (struct rename_candidate *new = added->items; new < added->items + added->count;
	     new ++) {
		struct rename_candidate *best = NULL;
		int best_score = SIMILAR_PERCENT - 1;

		for (size_t i = 0; new->signature &&i < deleted->count; i++) {
			struct rename_candidate *old = &deleted->items[i];
			int score = old->signature && !old->taken
					    ? git_hashsig_compare(old->signature, new->signature)
					    : 0;

			if (score > best_score) {
				best = old;
				best_score = score;
			}
		}
		if (best) {
			join(best, new);
			deleted->left--;
		}
	}
}

static void free_candidates(struct rename_candidates *list)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i].signature)
			git_hashsig_free(list->items[i].signature);
	free(list->items);
}

/* Ignored files come last, so that a build's copy cannot take the place of a renamed file. */
static int join_by_content(struct review *review, struct error *err)
{
	struct rename_candidates deleted = { 0 }, added = { 0 }, ignored = { 0 };
	int result;

	collect(&deleted, review, STATUS_DELETED);
	collect(&added, review, STATUS_ADDED);
	result = join_identical(&deleted, &added, &review->overlay, err);
	if (result == 0 && deleted.left && added.left &&
	    MAX(deleted.left, added.left) <= SIMILAR_FILES_MAX)
		join_similar(&deleted, &added, &review->overlay);
	collect_ignored(&ignored, review, &deleted);
	if (result == 0)
		result = join_identical(&deleted, &ignored, &review->overlay, err);
	free_candidates(&deleted);
	free_candidates(&added);
	free_candidates(&ignored);
	return result;
}

int renames_find(struct review *review, struct error *err)
{
	int result;

	if (!may_have_moves(review))
		return 0;
	/* A review of an earlier moment skips the journal, which also has the later renames. */
	if (!review->is_past)
		pair_recorded(review);
	result = join_by_content(review, err);
	drop_sources(review);
	return result;
}
