/*
 * Finds changes that put back what the user edited during the session. An assistant makes one when
 * it stashes, or writes back a file that it read before the user saved it.
 */
#ifndef CORE_REVIEW_REVERTS_H
#define CORE_REVIEW_REVERTS_H

#include "core/review/change.h"

/* Takes an open change. Returns 1 or 0. */
int change_reverts_user_edit(const struct change *, const struct overlay *, struct error *);

#endif
