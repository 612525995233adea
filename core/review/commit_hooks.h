/* Finds the exported files that decide what `git commit` runs on the host. */
#ifndef CORE_REVIEW_COMMIT_HOOKS_H
#define CORE_REVIEW_COMMIT_HOOKS_H

#include "core/store/session.h"
#include "core/workspace/transaction.h"

struct hook_changes {
	struct strlist lines;	 /* Each is an unescaped "PATH: what it is". */
	bool runs_without_hooks; /* One of them takes effect even if hooks are skipped. */
};

/*
 * Checks the steps of an export, and what earlier exports to the workspace have left uncommitted.
 * It runs no hook and no filter. `top` is the repository's working tree, and `head` its commit.
 */
int hook_changes_find(struct hook_changes *, const struct session *, const char *top,
		      const char *head, const struct transaction *, struct error *);

#endif
