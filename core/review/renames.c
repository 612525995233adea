#include "core/review/renames.h"

#include <git2/sys/hashsig.h>

#include "core/event/journal.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/progress.h"
#include "core/util/table.h"
#include "core/workspace/tree.h"

#define RENAME_MARK "\"op\":\"rename\""
#define SIMILAR_PERCENT 50
#define SIMILAR_FILES_MAX 500 /* On each side, since every pair is compared. */
#define SIMILAR_SIZE_MAX (1 << 20)
#define RENAMES_FOLLOWED_MAX 64 /* Of one file. */

struct rename {
	size_t number;
	char *to;
};

/*
 * The renames of one path, in order. A history is a table of them by old path. It shows where a
 * file went when its content cannot, because it is empty, was rewritten, or has copies. A recorded
 * call may have failed, so the renames are only hints.
 */
struct renames {
	struct rename *items;
	size_t count;
};

static void add_rename(struct table *history, const struct session *directory,
		       const struct write_action *write, size_t number)
{
	const char *from, *to;
	struct renames *renames;

	if (part_locate(session_whole(directory), write->path, &from) != directory)
		return;
	/* A file that has left the directory is followed no further. */
	if (part_locate(session_whole(directory), write->to, &to) != directory)
		to = "/";
	if (!(renames = table_get(history, from)))
		table_put(history, from, renames = xcalloc(1, sizeof(*renames)));
	*array_push(renames->items, renames->count) = (struct rename){ number, xstrdup(to) };
}

/*
 * For a missing or damaged journal, it reads as much as it can. Few events are renames, and
 * skipping the others by substring is 30 times faster than parsing them.
 */
static void rename_history_read(struct table *history, const struct session *directory)
{
	scoped_lines lines = { .fd = file_open_regular(session_whole(directory)->dir, JOURNAL_FILE),
			       .limit = JSON_FILE_MAX };
	const char *line;
	size_t length, number = 0;

	while (lines.fd >= 0 && lines_next(&lines, &line, &length) > 0) {
		scoped_event *event = memmem(line, length, RENAME_MARK, strlen(RENAME_MARK))
					      ? journal_event_parse(line, length)
					      : NULL;

		if (event && event->type == EVENT_WRITE && event->action.write.op == OP_RENAME &&
		    event->action.write.to && *event->action.write.path != '/' &&
		    journal_event_is_allowed(event))
			add_rename(history, directory, &event->action.write, ++number);
	}
}

/* Returns the number, from 1, of the last rename of the path or of a parent directory, or 0. */
static size_t rename_history_last(const struct table *history, const char *path)
{
	scoped_free char *prefix = xstrdup(path);
	size_t last = 0;

	do {
		const struct renames *renames = table_get(history, prefix);

		if (renames)
			last = MAX(last, renames->items[renames->count - 1].number);
	} while (tree_go_up(prefix));
	return last;
}

static const struct rename *first_from(const struct renames *renames, size_t number)
{
	size_t low = 0, high = renames->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (renames->items[middle].number < number)
			low = middle + 1;
		else
			high = middle;
	}
	return low < renames->count ? &renames->items[low] : NULL;
}

/*
 * Returns the new path after the first such rename from *number on, to free, or NULL. It sets
 * *number past that rename.
 */
static char *rename_history_follow(const struct table *history, const char *path, size_t *number)
{
	scoped_free char *prefix = xstrdup(path);
	const struct rename *first = NULL;
	const char *rest = NULL;

	do {
		const struct renames *renames = table_get(history, prefix);
		const struct rename *rename = renames ? first_from(renames, *number) : NULL;

		if (rename && (!first || rename->number < first->number)) {
			first = rename;
			rest = path + strlen(prefix);
		}
	} while (tree_go_up(prefix));
	if (!first)
		return NULL;
	*number = first->number + 1;
	return xasprintf("%s%s", first->to, rest);
}

static void renames_free(void *pointer)
{
	struct renames *renames = pointer;

	for (size_t i = 0; i < renames->count; i++)
		free(renames->items[i].to);
	free(renames->items);
	free(renames);
}

struct candidate {
	struct change *change;
	git_hashsig *signature;
	struct candidate *same_content; /* The next deleted file with this digest. */
};

struct candidates {
	struct candidate *items;
	size_t count;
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

	return change_status(target) == CHANGE_ADDED && is_plain(source) && is_plain(target) &&
	       !(source->ignored && target->ignored) && file_state_is_file(old) &&
	       file_state_is_file(new);
}

/* Follows a file's renames to the first path that still has a change with content. */
static struct change *find_target(const struct review *review, const struct table *history,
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
		deleted += change_status(&review->changes[i]) == CHANGE_DELETED;
	return deleted && deleted < review->count;
}

/* If two files were renamed to the same path, the later rename wins. */
static void pair_recorded(struct review *review)
{
	struct table history = { 0 };
	scoped_free struct recorded_rename *renames = NULL;
	size_t count = 0;

	rename_history_read(&history, review->overlay.session);
	for (size_t i = 0; i < review->count; i++) {
		struct change *change = &review->changes[i];
		size_t number = change_status(change) == CHANGE_DELETED
					? rename_history_last(&history, change->path)
					: 0;

		if (number)
			*array_push(renames, count) = (struct recorded_rename){ change, number };
	}
	array_sort(renames, count, sizeof(*renames), latest_first);
	for (size_t i = 0; i < count; i++) {
		struct change *source = renames[i].change;
		struct change *target = find_target(review, &history, &renames[i]);

		if (target && can_join(source, target)) {
			join_changes(source, target);
		} else if (target) {
			combine_ignored(source, target);
			source->other_half = target->path;
			target->other_half = source->path;
		}
	}
	table_free(&history, renames_free);
}

static void candidates_free(struct candidates *list)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i].signature)
			git_hashsig_free(list->items[i].signature);
	free(list->items);
}

#define scoped_candidates scoped(candidates_free) struct candidates

/*
 * Collects the unpaired files that are not ignored or, with `names`, the ignored files that have
 * one of those names. Empty files are left out, because they resemble anything.
 */
static struct candidates collect(const struct review *review, enum change_status status,
				 const struct table *names)
{
	struct candidates list = { 0 };

	array_foreach(struct change, change, review->changes, review->count) {
		const struct side *side = status == CHANGE_ADDED ? &change->new : &change->old;

		if (!is_paired(change) && change_status(change) == status && is_plain(change) &&
		    side->state.size > 0 && file_state_is_file(&side->state) &&
		    side->source != IN_WORKSPACE &&
		    (names ? change->ignored && table_has(names, path_base(change->path))
			   : !change->ignored))
			array_push(list.items, list.count)->change = change;
	}
	return list;
}

static struct change *best_identical(const struct candidate *item, const struct change *added)
{
	struct change *best = NULL;

	for (size_t tried = 0; item && tried < SIMILAR_FILES_MAX;
	     item = item->same_content, tried++) {
		if (is_paired(item->change))
			continue;
		if (text_equal(path_base(item->change->path), path_base(added->path)))
			return item->change;
		best = best ? best : item->change;
	}
	return best;
}

static int join_identical(struct review *review, const struct table *names, struct error *err)
{
	scoped_candidates deleted = collect(review, CHANGE_DELETED, NULL);
	scoped_candidates added = collect(review, CHANGE_ADDED, names);
	scoped_table by_digest = { 0 }, sizes = { 0 };

	for (size_t i = deleted.count; added.count && i--;) {
		struct change *change = deleted.items[i].change;
		struct file_state *old = &change->old.state;

		if (!*old->digest.hex) {
			if (overlay_hash_base(&review->overlay, change->path, &change->base, err) <
			    0)
				return -1;
			old->digest = change->base.state.digest;
		}
		deleted.items[i].same_content =
			table_put(&by_digest, old->digest.hex, &deleted.items[i]);
		table_put(&sizes, NUMBER_KEY(old->size), NULL);
	}
	for (size_t i = 0, joined = 0; joined < deleted.count && i < added.count; i++) {
		struct change *change = added.items[i].change, *source;
		struct file_state new = change->new.state;

		progress_report("looking for renames", i, added.count);
		if (!table_has(&sizes, NUMBER_KEY(new.size)))
			continue;
		if (change->new.source == IN_UPPER &&
		    file_state_hash(&new, review->overlay.upper, change->path, err) < 0)
			return -1;
		if ((source = best_identical(table_get(&by_digest, new.digest.hex), change))) {
			join_changes(source, change);
			joined++;
		}
	}
	return 0;
}

/* An unreadable file stays unpaired. The error is reported when its change is opened. */
static void make_signature(struct candidate *item, struct side side, const struct overlay *overlay)
{
	scoped_text text = { 0 };
	scoped_fd int fd = -1;
	struct error unused;

	if (side.state.size <= SIMILAR_SIZE_MAX &&
	    side_open(&side, &fd, overlay, item->change->path, &unused) == 0 &&
	    text_read(&text, fd, &unused) > 0)
		git_hashsig_create(&item->signature, buffer_text(&text.bytes), text.bytes.length,
				   GIT_HASHSIG_SMART_WHITESPACE);
}

static void join_similar(struct review *review)
{
	scoped_candidates deleted = collect(review, CHANGE_DELETED, NULL);
	scoped_candidates added = collect(review, CHANGE_ADDED, NULL);

	if (!deleted.count || !added.count || MAX(deleted.count, added.count) > SIMILAR_FILES_MAX)
		return;
	libgit2_start();
	array_foreach(struct candidate, source, deleted.items, deleted.count)
		make_signature(source, source->change->old, &review->overlay);
	array_foreach(struct candidate, target, added.items, added.count) {
		struct change *best = NULL;
		int best_score = SIMILAR_PERCENT - 1;

		make_signature(target, target->change->new, &review->overlay);
		array_foreach(const struct candidate, source, deleted.items, deleted.count) {
			int score =
				source->signature && target->signature && !is_paired(source->change)
					? git_hashsig_compare(source->signature, target->signature)
					: 0;

			if (score > best_score) {
				best = source->change;
				best_score = score;
			}
		}
		if (best)
			join_changes(best, target->change);
	}
}

/*
 * Ignored files come last, so that a build's copy cannot take the place of a renamed file. Only
 * those named like a deleted file are compared, because a build can create any number.
 */
static int join_ignored(struct review *review, struct error *err)
{
	scoped_candidates deleted = collect(review, CHANGE_DELETED, NULL);
	scoped_table names = { 0 };

	for (size_t i = 0; i < deleted.count; i++)
		table_put(&names, path_base(deleted.items[i].change->path), NULL);
	return join_identical(review, &names, err);
}

int renames_find(struct review *review, struct error *err)
{
	int result;

	if (!may_have_moves(review))
		return 0;
	/* A review of an earlier moment skips the journal, which also has the later renames. */
	if (!review->is_past)
		pair_recorded(review);
	if ((result = join_identical(review, NULL, err)) == 0) {
		join_similar(review);
		result = join_ignored(review, err);
	}
	drop_sources(review);
	return result;
}
