/*
 * Keeps the host's own files out of every mount, where the jail gets a copy without secrets or
 * nothing at all. Such a file is often a symlink into a directory of dotfiles, which the user may
 * grant at any time.
 */
#ifndef CORE_SETUP_ORIGINALS_H
#define CORE_SETUP_ORIGINALS_H

#include "core/setup/layout.h"

/* Call it when the plan has all of its mounts. */
void originals_withhold(struct layout *, const struct policy *);

#endif
