/*
 * A session's rejections, and the search for them in a change. A rejection is followed in its own
 * file, under any name. In other places it is looked for as lines that were moved there.
 *
 * A change that has a new copy of a rejected line is suspect, and is held for separate approval.
 */
#ifndef CORE_REVIEW_REJECTIONS_H
#define CORE_REVIEW_REJECTIONS_H

#include "core/review/rejection_match.h"
#include "core/review/review.h"

/* Where a change comes from. */
enum origin { OF_REVIEW, OF_COMMIT, OF_BESIDE };

struct rejections {
	struct review *review; /* Borrowed. */
	struct rejection **items;
	size_t count;
	/* By "KEY PATH": how often a change had a line when its like was rejected elsewhere. */
	json_t *twins;
	struct table by_path, by_key; /* Rejections by either name, and their lines by key. */
	struct table looked_at;	      /* What the jail had when a rejection's file was read. */
	struct table in_place;	      /* The keys whose rejected lines were then all still there. */
	struct table suspects;	      /* Of a pack: the paths that were suspect when it was made. */
	struct table renames;	      /* The review's, by their old path. */
};

int rejections_read(struct rejections *, const json_t *file, struct error *);
void rejections_write(const struct rejections *, json_t *file);
void rejections_add_suspect(json_t *list, const char *path); /* To a pack's list of rejections. */
void rejections_use(struct rejections *, struct review *);   /* Before anything else. */

/* Takes over new rejections, each in place of one of the same versions. Changes need their marks.
 */
void rejections_add(struct rejections *, struct rejection **, size_t count);
/* Drops each part that was found in one of these hunks, by id, or that is beneath these paths. */
void rejections_drop(struct rejections *, const struct table *hunks, const struct strlist *paths);

bool rejections_have_path(const struct rejections *, const char *path);
bool rejections_are_beneath(const struct rejections *, const char *path);
bool rejections_cover(const struct rejections *, const struct change *); /* In these versions. */

/* Returns 0; or 1 if the change is closed, and has to be opened first. */
int rejections_find(struct rejections *, struct match *, enum origin, struct error *);
/* Fails if the jail has changed a file since it was found to have its rejected lines still. */
int rejections_check_current(const struct rejections *, struct error *);
void rejections_free(struct rejections *);

#endif
