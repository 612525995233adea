/* Moves objects between repositories as a pack, so that no file of one is opened by the other. */
#ifndef CORE_GIT_TRANSFER_H
#define CORE_GIT_TRANSFER_H

#include "core/git/repo.h"

/*
 * Copies what lies behind `wanted` and not behind `known`, of which `from` may lack some. With
 * `is_checked`, git checks each object as fsck does. The pack waits in the directory `scratch`.
 */
int transfer_objects(const struct repo *to, const struct repo *from, const struct strlist *wanted,
		     const struct strlist *known, bool is_checked, int scratch, struct error *);

#endif
