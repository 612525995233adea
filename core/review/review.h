/*
 * A session's changes, found by walking the upper layers of its workspace and its parts. One thread
 * uses a review at a time.
 */
#ifndef CORE_REVIEW_REVIEW_H
#define CORE_REVIEW_REVIEW_H

#include "core/review/flags.h"
#include "core/review/undone_edits.h"

#define SAVED_CHANGES_LOG "changes.jsonl" /* The changes of a pack. */

struct review {
	struct overlay overlay;
	struct change *changes; /* Sorted by path. */
	size_t count;
	struct strlist warnings; /* Unescaped messages about changes that are never applied. */
	struct strlist nested, worktrees; /* The jail's new .git directories, and its worktrees. */
	struct flagger flagger;
	struct undone_edits undone;
	bool is_past; /* It shows an earlier moment, so there is nothing to apply. */
	/* Each part is scanned by itself. Its changes and warnings are then moved to this review.
	 */
	struct review *parts[PARTS_MAX];
	bool is_brief;
};

/* The files as of `checkpoint`, except that the paths in `early` are as of `next_checkpoint`. */
struct review_moment {
	int64_t checkpoint, next_checkpoint;
	struct table early;
};

int review_open(struct review **out, const struct session *, struct error *);
int review_open_past(struct review **out, const struct session *, const struct review_moment *,
		     struct error *);
/* Skips ignored files, runs no git, and never waits for a sync. It is not for review_inspect. */
int review_open_brief(struct review **out, const struct session *, struct error *);
/* Reviews only the workspace or one part, with paths relative to it. The moment may be NULL. */
int review_open_directory(struct review **out, const struct session *, const struct review_moment *,
			  struct error *);
/* Reviews what the jail created as `name` next to the workspace. Paths start with that name. */
int review_open_beside(struct review **out, const struct session *, const char *name,
		       struct error *);
/* Whether the workspace already has the jail's file, for example after a git merge. */
bool review_is_in_workspace(const struct review *, const struct change *);
/* Opens a change, and sets its flags. Close it with change_close. */
int review_inspect(struct review *, struct change *, struct error *);
struct change *review_find(const struct review *, const char *path); /* Or NULL. */
void review_free(struct review *);				     /* Accepts NULL. */

/*
 * Asks git for the user's edits of these paths, which are within the directory that has `place`. A
 * failure becomes a warning of the review.
 */
void review_load_committed(struct review *, const char *place, struct undone_edits *,
			   const struct strlist *paths);

/* Folds an inspected change into the digest that `apply --expect` checks. */
void review_digest_add(struct hasher *, const struct change *);

static inline void review_release(struct review **review)
{
	review_free(*review);
}

#define scoped_review scoped(review_release) struct review

#endif
