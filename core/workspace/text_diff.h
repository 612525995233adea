/* Line diffs and three-way merges of texts in memory, by libgit2. */
#ifndef CORE_WORKSPACE_TEXT_DIFF_H
#define CORE_WORKSPACE_TEXT_DIFF_H

#include "core/workspace/text_file.h"

#define TEXT_OUR_LABEL "workspace"
#define TEXT_MARKER "<<<<<<< " TEXT_OUR_LABEL /* Starts each conflict that text_merge leaves. */

/* A range of old lines that is replaced by a range of new lines. Lines count from 0. */
struct edit {
	size_t old_start, old_count, new_start, new_count;
};

struct edits {
	struct edit *items;
	size_t count;
};

enum favour { FAVOUR_NONE, FAVOUR_OURS, FAVOUR_THEIRS };

int text_diff(struct edits *, const struct text *old, const struct text *new, struct error *);
/* Returns 1 if `other` contains every edit from `base` to `edited`. It may have more. */
int text_contains_edits(const struct text *base, const struct text *edited,
			const struct text *other, struct error *);
/* Returns 1 if `later` has restored any lines of `earlier` that `edited` changed. */
int text_reverts_edit(const struct text *earlier, const struct text *edited,
		      const struct text *later, struct error *);

/* Returns 1 for a clean merge, or 0 with conflict markers in `out`. */
int text_merge(struct buffer *out, const struct buffer *base, const struct buffer *ours,
	       const struct buffer *theirs, enum favour, struct error *);
void edits_free(struct edits *);

/* For all callers of libgit2. Any thread may call libgit2_start, any number of times. */
void libgit2_start(void);
void libgit2_describe_error(struct error *, const char *what);
#define error_libgit2(err, what) (libgit2_describe_error(err, what), error_failed())

#define scoped_edits scoped(edits_free) struct edits

#endif
