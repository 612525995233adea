/*
 * A session's rejections, and the search for them in a change. A rejection is tracked in its own
 * file, across renames. Other files are searched for its lines, in case they were moved there.
 *
 * A change with a new copy of a rejected line is suspect, and needs separate approval.
 */
#ifndef CORE_REVIEW_REJECTIONS_H
#define CORE_REVIEW_REJECTIONS_H

#include "core/review/rejection_match.h"
#include "core/review/review.h"

/* Where a change comes from. */
enum change_origin { OF_REVIEW, OF_COMMIT, OF_BESIDE };

struct rejections {
	struct review *review; /* Borrowed. */
	struct rejection **items;
	size_t count;
	/*
	 * By the hash of a path and then by key: how many copies of a line a file already had when
	 * that line was rejected elsewhere. Those copies are not suspect.
	 */
	json_t *old_copies;
	struct table by_path, by_key; /* Rejections by old and new path, and their lines by key. */
	struct table chosen; /* The keys of the lines and contents that the user rejected. */
	/* The keys whose rejected lines were all still in their files when last checked. */
	struct table in_place;
	struct table suspects; /* For a pack, the paths that were suspect when it was made. */
	struct table renames;  /* The review's renames, by old path. */
};

int rejections_read(struct rejections *, const json_t *file, struct error *);
void rejections_write(const struct rejections *, json_t *file);
void rejections_add_suspect(json_t *list, const char *path); /* Adds to a pack's list. */
void rejections_use(struct rejections *, struct review *);   /* Call this first. */

/*
 * Drops each part that was found in one of the `hunks`, by id, or that is beneath one of the
 * `paths`. Then takes the rejections out of `added`, and each replaces any with the same old and
 * new content. The review's changes must have their marks attached.
 */
void rejections_update(struct rejections *, const struct table *hunks, const struct strlist *paths,
		       struct table *added);

bool rejections_are_beneath(const struct rejections *, const char *path);
/* Whether a hunk with its marks has rejected text that the user did not reject in this form. */
bool rejections_are_inherited(const struct rejections *, const struct match *, const struct hunk *);
/* Returns the rejection that has exactly this change's paths and contents, or NULL. */
struct rejection *rejections_find_same(const struct rejections *, const struct change *);

/* Applies the rejections to a match. Returns 0, or 1 if the change has to be opened first. */
int rejections_find(struct rejections *, struct match *, enum change_origin, struct error *);
/* Fails if the jail has changed a file since its rejected lines were located in it. */
int rejections_check_current(const struct rejections *, struct error *);
void rejections_free(struct rejections *);

#endif
