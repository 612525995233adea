/* Separates an export's changes from the user's uncommitted work, and applies them to HEAD. */
#ifndef CORE_REVIEW_COMMIT_TREE_H
#define CORE_REVIEW_COMMIT_TREE_H

#include "core/review/commit_attempt.h"

struct commit_tree {
	const struct session *session;
	const struct repo *repo;
	const struct transaction *steps;
	struct commit_record *record;
	const char *head;
};

/*
 * Call this before the export of these paths. It fills in the record's paths, and fails, naming the
 * fix, if a change cannot be committed by itself.
 */
int commit_tree_plan(const struct commit_tree *, const struct strlist *paths, struct error *);
/*
 * Call this after the export. It lists the entries that differ from HEAD, whose values the caller
 * frees, and the files that are `untouched` since the export. Only `with_edits` includes the later
 * edits of the others.
 */
int commit_tree_build(const struct commit_tree *, bool with_edits, struct table *entries,
		      struct strlist *untouched, struct error *);
/* Whether the file at a path of the repository is still as the export left it. */
bool commit_tree_is_untouched(const struct commit_tree *, const char *path);

#endif
