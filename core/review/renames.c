#include "core/review/renames.h"

#include "core/base/path.h"
#include "core/base/progress.h"
#include "core/git/libgit2_init.h"

#define SIMILAR_PERCENT 50
#define SIMILAR_FILES_MAX 500 /* On each side, since every pair is compared. */
#define SIMILAR_SIZE_MAX (1 << 20)

struct candidate {
	struct change *change;
	git_hashsig *signature;
	struct candidate *same_content; /* The next deleted file with this digest. */
	bool taken;
};

struct candidates {
	struct candidate *items;
	size_t count, left;
};

/* What held a change before must hold the pair too, and an empty file resembles anything. */
static void collect(struct candidates *out, const struct review *review, enum status status)
{
	for (size_t i = 0; i < review->count; i++) {
		struct change *change = &review->changes[i];
		const struct side *side = status == STATUS_ADDED ? &change->new : &change->old;

		if (change_status(change) == status && !change->ignored && !change->guessed &&
		    !change->base.host_changed && side->state.size > 0 &&
		    file_state_is_file(&side->state) && side->source != IN_WORKSPACE)
			array_push(out->items, out->count)->change = change;
	}
	out->left = out->count;
}

static void join(struct candidate *deleted, struct candidate *added)
{
	added->change->from = deleted->change->path;
	added->change->old = deleted->change->old;
	added->change->base = deleted->change->base;
	deleted->change->path = NULL;
	deleted->taken = added->taken = true;
}

static struct candidate *best_twin(struct candidate *first, const struct change *added)
{
	struct candidate *best = NULL;
	size_t tried = 0;

	for (struct candidate *twin = first; twin && tried++ < SIMILAR_FILES_MAX;
	     twin = twin->same_content) {
		if (twin->taken)
			continue;
		if (text_equal(path_base(twin->change->path), path_base(added->path)))
			return twin;
		best = best ? best : twin;
	}
	return best;
}

static int join_identical(struct candidates *deleted, struct candidates *added,
			  const struct overlay *overlay, struct error *err)
{
	struct table by_digest = { 0 }, sizes = { 0 };
	int result = 0;

	for (size_t i = deleted->count; i--;) {
		const struct file_state *old = &deleted->items[i].change->old.state;

		deleted->items[i].same_content =
			table_put(&by_digest, old->digest.hex, &deleted->items[i]);
		table_put(&sizes, NUMBER_KEY(old->size), NULL);
	}
	for (size_t i = 0; result == 0 && i < added->count; i++) {
		const struct change *change = added->items[i].change;
		struct candidate *twin;
		struct file_state new = change->new.state;

		progress_report("looking for renames", i, added->count);
		if (!table_has(&sizes, NUMBER_KEY(change->new.state.size)) ||
		    (change->new.source == IN_UPPER &&
		     (result = file_state_hash(&new, overlay->upper, change->path, err)) < 0) ||
		    !(twin = best_twin(table_get(&by_digest, new.digest.hex), change)))
			continue;
		join(twin, &added->items[i]);
		deleted->left--;
		added->left--;
	}
	table_free(&by_digest, NULL);
	table_free(&sizes, NULL);
	return result;
}

static void sign(struct candidates *list, const struct overlay *overlay, bool added)
{
	for (struct candidate *item = list->items; item < list->items + list->count; item++) {
		struct side side = added ? item->change->new : item->change->old;
		scoped_text text = { 0 };
		scoped_fd int fd = -1;
		struct error unused;

		/* A file that cannot be read stays unpaired, and fails aloud when it is opened. */
		if (!item->taken && side.state.size <= SIMILAR_SIZE_MAX &&
		    side_open(&side, &fd, overlay, item->change->path, &unused) == 0 &&
		    text_read(&text, fd, &unused) > 0)
			git_hashsig_create(&item->signature, buffer_text(&text.bytes),
					   text.bytes.length, GIT_HASHSIG_SMART_WHITESPACE);
	}
}

static void join_similar(struct candidates *deleted, struct candidates *added,
			 const struct overlay *overlay)
{
	libgit2_start();
	sign(deleted, overlay, false);
	sign(added, overlay, true);
	for (struct candidate *new = added->items; new < added->items + added->count; new ++) {
		struct candidate *best = NULL;
		int best_score = SIMILAR_PERCENT - 1;

		for (size_t i = 0; new->signature &&i < deleted->count; i++) {
			struct candidate *old = &deleted->items[i];
			int score = old->signature && !old->taken
					    ? git_hashsig_compare(old->signature, new->signature)
					    : 0;

			if (score > best_score) {
				best = old;
				best_score = score;
			}
		}
		if (best)
			join(best, new);
	}
}

static void free_candidates(struct candidates *list)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i].signature)
			git_hashsig_free(list->items[i].signature);
	free(list->items);
}

int renames_find(struct review *review, struct error *err)
{
	struct candidates deleted = { 0 }, added = { 0 };
	size_t kept = 0;
	int result;

	collect(&deleted, review, STATUS_DELETED);
	collect(&added, review, STATUS_ADDED);
	result = join_identical(&deleted, &added, &review->overlay, err);
	if (result == 0 && deleted.left && added.left &&
	    MAX(deleted.left, added.left) <= SIMILAR_FILES_MAX)
		join_similar(&deleted, &added, &review->overlay);
	free_candidates(&deleted);
	free_candidates(&added);
	for (size_t i = 0; i < review->count; i++)
		if (review->changes[i].path)
			review->changes[kept++] = review->changes[i];
	review->count = kept;
	return result;
}
