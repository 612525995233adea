/*
 * Unpacks packages into a layer for the system's directories. The work is done by children that
 * have no network and no capability, see none of the user's files, and can write only the draft.
 */
#ifndef CORE_PACKAGES_UNPACK_H
#define CORE_PACKAGES_UNPACK_H

#include "core/util/text.h"

#define UNPACKED_TREE "out/tree" /* The layer, in the cache's draft directory. */

/* `files` are in the archives of the cache at this path. No maintainer script runs. */
int unpack_packages(const char *cache_path, const struct strlist *files, struct error *);

#endif
