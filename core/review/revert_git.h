/* What a revert does about the jail's index and commits. */
#ifndef CORE_REVIEW_REVERT_GIT_H
#define CORE_REVIEW_REVERT_GIT_H

#include "core/workspace/jail_edit.h"

/*
 * Unstages what the jail staged of these files, so that its next commit cannot bring a change back.
 * Commits stay. Both facts, and any failure, become notices. Returns whether an index has changed.
 */
bool revert_update_git(const struct jail_fs *, const struct strlist *paths,
		       struct strlist *notices);

#endif
