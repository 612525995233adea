/*
 * What is new in a change, compared with a look at an earlier version of it. A look has both sides
 * of the file as they were, and the numbers of the changed lines that the user saw. Lines are
 * followed from there by diffs, so they stay seen when their offsets or their hunk's id change.
 */
#ifndef CORE_REVIEW_NEWS_H
#define CORE_REVIEW_NEWS_H

#include "core/review/notes.h"

/* Something that the user saw, and that the jail has taken back. */
struct withdrawal {
	char sign;   /* '+' or '-' for a line that was added or removed, or '!' for a remark. */
	size_t line; /* Its place in the jail's file. */
	char *text;
};

struct hunk_news {
	size_t first; /* The index of its first line in `is_new`. */
	bool is_new;  /* It has a new line or a withdrawal. */
};

struct news {
	/* For each line of each hunk, in the order of the marks. A hunk without lines has one. */
	bool *is_new;
	size_t line_count;
	struct hunk_news *hunks;
	struct withdrawal *withdrawals; /* Sorted by line. */
	size_t withdrawal_count;
	struct digest seen_whole; /* A version that was seen whole against this base, or empty. */
};

/*
 * Takes a known change, and a look or NULL. It cannot fail: what cannot be compared is new. Files
 * are read only if they have changed since the look.
 */
void news_find(struct news *, const json_t *look, const struct change *, const struct overlay *);
/* Returns a look that has everything but these news, or NULL. Both sides are stored as blobs. */
json_t *news_to_look(const struct news *, const struct change *, const struct overlay *,
		     struct error *);
/* Opens the difference between what was seen and an open change's new side. Always free `out`. */
int news_open_difference(struct change *out, const struct news *, const struct change *,
			 const struct overlay *, struct error *);
/* Whether a view of the news has this hunk. It does if the hunk is new, or replaces a noted one. */
bool news_include(const struct news *, const struct notes *, const struct change *,
		  const struct hunk *);
/* Whether a hunk's line is near anything new. `place` is its line in the jail's file, or SIZE_MAX.
 */
bool news_are_near(const struct news *, size_t hunk, size_t line, size_t place);
bool news_have_line(const struct news *,
		    bool is_new); /* Whether any line is new, or any is seen. */
void news_free(struct news *);

#define scoped_news scoped(news_free) struct news

#endif
