/*
 * The host's ignore rules as a session found them. Each file is read from the host once, before
 * any export could change it, and kept in the session folder. The jail's copies are never read.
 */
#ifndef CORE_WORKSPACE_IGNORE_H
#define CORE_WORKSPACE_IGNORE_H

#include "core/base/table.h"
#include "core/review/git_facts.h"
#include "core/store/session.h"

#define IGNORE_LOG "ignores.jsonl"

struct ignore {
	const struct session *session;
	int workspace;	      /* Borrowed. */
	struct table files;   /* Lists of patterns, by folder. */
	struct table folders; /* Whether each folder met so far is ignored. */
};

int ignore_snapshot(const struct session *, const struct git_facts *,
		    struct error *); /* For a new session. */
int ignore_load(struct ignore *, const struct session *, int workspace, struct error *);
bool ignore_matches(struct ignore *, const char *path); /* For anything but a folder. */
void ignore_free(struct ignore *);

#endif
