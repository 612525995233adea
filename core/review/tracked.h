/* Which paths a workspace's git index has. Zero, with the workspace set, is one not yet read. */
#ifndef CORE_REVIEW_TRACKED_H
#define CORE_REVIEW_TRACKED_H

#include "core/base/text.h"
#include "core/review/index.h"

struct tracked {
	const char *workspace; /* Borrowed. */
	bool is_read;
	struct index own, shared;
	struct strlist copies; /* Of the names, where libgit2 had to read them. */
	const char **names;    /* Sorted. */
	size_t count;
};

bool tracked_has(struct tracked *, const char *path, bool is_folder); /* A folder: a file in it. */
void tracked_free(struct tracked *);

#endif
