/*
 * The difference between the files of two sessions of one workspace, as changes from A to B. Where
 * the two have different bases, each is first merged with the workspace's file, so that an edit of
 * the user's is on both sides. Ignored files are left out, and a rename is two changes.
 */
#ifndef CORE_REVIEW_COMPARISON_H
#define CORE_REVIEW_COMPARISON_H

#include "core/review/review.h"

/* These letters are also the marks of a hunk's lines: they say which side they are taken from. */
#define SIDE_LETTERS "AB"

/* A directory that both sessions have. */
struct compared_directory {
	const struct session *sides[2];
	struct review *reviews[2];
};

struct comparison {
	struct session *sessions[2];
	struct compared_directory *directories;
	size_t directory_count;
	/* Sorted, and known but closed. Any overlay opens them. Paths are as part_path gives them.
	 */
	struct change *changes;
	size_t count;
	struct strlist notices; /* Not escaped. */
	struct side_origin **origins;
	size_t origin_count;
};

/* Opens two sessions by id, if they can be compared. Start zeroed, and always free it. */
int comparison_open(struct comparison *, const char *a, const char *b, struct error *);
int comparison_scan(struct comparison *, struct error *);	     /* Finds the changes, once. */
const struct overlay *comparison_overlay(const struct comparison *); /* After the scan. */
const char *comparison_name(const struct comparison *, int side);    /* A name, or else an id. */
void comparison_free(struct comparison *);

#define scoped_comparison scoped(comparison_free) struct comparison

#endif
