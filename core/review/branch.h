/*
 * Brings the commits behind the jail's HEAD over as a new branch. No file of the workspace changes.
 */
#ifndef CORE_REVIEW_BRANCH_H
#define CORE_REVIEW_BRANCH_H

#include "core/review/rewrite.h"

struct branch_result {
	char tip[41];
	size_t commits;
	struct strlist
		held; /* "PATH (flags) in COMMIT", not escaped. With any, nothing is written. */
};

/* `released` has the exact paths that may come although they are held. Free result->held. */
int branch_export(const struct rewriter *, const char *name, const struct strlist *released,
		  struct branch_result *, struct error *);

#endif
